"""Scorers: equation (7) for each kind of family."""
