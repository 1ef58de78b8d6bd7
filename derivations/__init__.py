"""SymPy derivations of the formulas that the library evaluates.

Each public module derives one result. Its `derive()` returns a `Derivation`, which holds the
expressions and their page. `weighted_likelihood`, `fisher_information`, `rissanen` and
`rissanen_next_term` also have `for_family(family)`, which does the same for a family with a SymPy
density.
"""

from ._derivation import Derivation
from ._latex import format_display
from ._pages import titles, write_pages

__all__ = ["Derivation", "format_display", "titles", "write_pages"]
