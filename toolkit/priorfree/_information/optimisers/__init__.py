"""Methods of maximising equation (5). `scorers.scalar.select_optimiser` selects one."""
