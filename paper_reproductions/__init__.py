"""The figures, tables and claims of both papers, rebuilt from the public library."""
