"""Batched maximisation and root finding."""
