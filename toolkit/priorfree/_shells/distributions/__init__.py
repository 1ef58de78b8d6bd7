"""The distributions of the shell's radius ρ, one for each error model."""
