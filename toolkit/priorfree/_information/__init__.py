"""Discrimination information (Bickel 2010)."""
