"""The Derivation result class and its builder."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ._latex import format_display, format_paragraph, format_table
from ._values import Expr, bind_symbols, evaluate_exact


class Derivation(Mapping[str, Expr]):
    """SymPy expressions by name, with the page that shows where they come from.

    Parameters
    ----------
    title
        The page's heading.
    results
        The expressions, which `derivation[name]` gives.
    markdown
        The page, with its formulas in LaTeX. A notebook displays it.
    """

    def __init__(self, title: str, results: Mapping[str, Expr], markdown: str) -> None:
        self.title, self._results, self.markdown = title, dict(results), markdown

    def __getitem__(self, name: str) -> Expr:
        if name not in self._results:
            raise KeyError(f"there is no result {name!r}; choose from {', '.join(self)}")
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        return f"<Derivation {self.title!r}: {', '.join(self)}>"

    def _repr_markdown_(self) -> str:
        return self.markdown

    def evaluate(self, name: str, /, *, dps: int = 15, **values: Any) -> Expr:
        """Evaluate a result numerically.

        Parameters
        ----------
        name
            The result's name.
        dps
            The number of correct digits. In a matrix of integrals, relative to the largest entry.
        **values
            A value for each of the result's symbols, by name. Numbers may be decimal strings, and
            0.1 means one tenth. An indexed symbol takes a list, or one number for all. Values that
            only the other results need are ignored.

        Returns
        -------
        sympy.Float or sympy.Matrix

        Raises
        ------
        AccuracyError
            If `dps` digits cannot be reached.

        Examples
        --------
        >>> from priorfree.derivations import weights
        >>> weights.derive().evaluate("focus", n=6, dps=20)
        0.85714285714285714286
        """
        if not isinstance(dps, int) or dps < 1:
            raise ValueError(f"dps must be a positive integer, got {dps!r}")
        known_names = {symbol for result in self.values() for symbol in _get_symbol_names(result)}
        if unknown := sorted(values.keys() - known_names):
            raise ValueError(
                f"there is no symbol {unknown[0]}; {name} takes {_list_symbols(self[name])}"
            )
        if missing := [symbol for symbol in _get_symbol_names(self[name]) if symbol not in values]:
            raise ValueError(f"{name} needs a value for {', '.join(missing)}")
        return evaluate_exact(bind_symbols(self[name], values), dps)


def _get_symbol_names(expression: Expr) -> list[str]:
    free = (symbol for symbol in expression.free_symbols if not symbol.is_Indexed)
    return sorted({symbol.name for symbol in free})


def _list_symbols(expression: Expr) -> str:
    # A user's name for a symbol must not terminate its code span or its table cell.
    names = (re.sub(r"[`|\n]", " ", name) for name in _get_symbol_names(expression))
    return ", ".join(f"`{name}`" for name in names) or "none"


class PageBuilder:
    """Accumulate a derivation's page and results. String parts of a formula are LaTeX."""

    def __init__(self, title: str) -> None:
        self._title, self._blocks = title, [f"# {title}"]
        self._results: dict[str, Expr] = {}
        self._labels: dict[str, str] = {}

    def add_section(self, heading: str, text: str = "") -> None:
        self._blocks.append(f"## {heading}")
        if text:
            self.add_text(text)

    def add_text(self, text: str) -> None:
        self._blocks.append(format_paragraph(text))

    def add_caveat(self, text: str) -> None:
        """Add a note on a step that SymPy does not prove, and how it is checked."""
        self.add_text(f"**Not closed by SymPy.** {text}")

    def add_prose_proof(self, text: str) -> None:
        """Start an argument that no computation checks."""
        self.add_text(f"**Proved in prose.** {text}")

    def add_math(self, *parts: Expr) -> None:
        self._blocks.append(format_display(*parts))

    def add_table(self, headings: list[str], rows: list[list[str]]) -> None:
        self._blocks.append(format_table(headings, rows))

    def set_result(self, name: str, expression: Expr, label: str, case: str = "") -> Expr:
        """Store an expression under `name`. `label` is its LaTeX in the table of results."""
        self._results[name] = expression
        self._labels[name] = rf"{label} \text{{, {case}}}" if case else label
        return expression

    def add_result(self, name: str, label: str, expression: Expr, case: str = "") -> Expr:
        """Show `label = expression` and store it. `case` qualifies its label in the table."""
        self.add_math(label, "=", expression)
        return self.set_result(name, expression, label, case)

    def build(self, symbols: Mapping[Expr, Expr] | None = None) -> Derivation:
        """Build the Derivation. `symbols` maps working symbols to those of the results."""
        results = {name: result.xreplace(symbols or {}) for name, result in self._results.items()}
        self.add_section("Results in Python")
        rows = [
            [
                f"`{name}`",
                " ".join(format_paragraph(f"${label}$").split()),
                _list_symbols(results[name]),
            ]
            for name, label in self._labels.items()
        ]
        self.add_table(["name", "on this page", "symbols"], rows)
        return Derivation(self._title, results, "\n\n".join(self._blocks) + "\n")
