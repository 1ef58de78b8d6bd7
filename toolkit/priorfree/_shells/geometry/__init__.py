"""The set of distances from y to the points of a hypothesis.

`bands` represents that set. `affine`, `boxes`, `ellipsoids`, `orderings` and `polyhedra` compute it
for convex sets. `formulas` and `decomposition` reduce a Boolean combination of linear constraints
to a union of those.
"""
