"""Chebyshev interpolation with error estimates."""
