"""Read a table of measurements and its sample sheet as a `Study`."""
