"""Example 3 applied to steps in order: e-processes, and the intervals that invert e-values."""
