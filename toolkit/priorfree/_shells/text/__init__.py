"""Hypotheses and contrasts written as text."""
