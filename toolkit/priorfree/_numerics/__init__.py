"""Batched numerical routines, independent of the statistical methods."""
