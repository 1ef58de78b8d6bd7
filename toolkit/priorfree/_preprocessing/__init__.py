"""Transforms, normalisation and detection limits of a measurement matrix."""
