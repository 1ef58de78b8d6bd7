"""Special functions of the built-in families."""
