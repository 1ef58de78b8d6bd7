"""The only parser of statistics, weights and hypotheses.

The engine, `certified` and `reference` all read their arguments here. A number keeps the type that
the caller used until `ar.array` converts it, so one parser gives float64, mpmath or exact values.
"""
