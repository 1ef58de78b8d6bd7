"""Read and write table formats, without interpreting the columns."""
