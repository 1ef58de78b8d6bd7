"""Quadrature and summation in log space."""
