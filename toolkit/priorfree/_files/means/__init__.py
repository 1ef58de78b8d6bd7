"""Read a table of means, or of grouped observations, as a `VacuousOrientation`."""
