"""Families defined by a user's formula."""
