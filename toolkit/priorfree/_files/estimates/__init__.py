"""Read a table of estimates or t statistics as `Estimates`."""
