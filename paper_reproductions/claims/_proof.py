"""An argument that settles a claim, where a check only supports it."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal, Self

from .._output import collapse_spaces


def _parse_boolean(shown: object) -> bool:
    """Accept only booleans, since a nonzero remainder passed by mistake would be truthy."""
    if str(shown) not in ("True", "False"):  # Python's, NumPy's or SymPy's.
        raise ValueError(f"a proof must come out True or False, got {shown!r:.200}")
    return str(shown) == "True"


def _decide_statement(statement: object) -> bool:
    """Return True only if SymPy proves `statement` for all values that its symbols allow."""
    import sympy as sp

    if isinstance(statement, sp.And):
        return all(map(_decide_statement, statement.args))
    if not isinstance(statement, sp.Rel):
        return _parse_boolean(statement)
    if statement.has(sp.Float):
        raise ValueError(f"a symbolic proof takes no float; use sympy.Rational in {statement}")
    difference = sp.simplify(statement.lhs - statement.rhs)
    if isinstance(difference, sp.MatrixBase):
        return isinstance(statement, sp.Eq) and difference.is_zero_matrix is True
    return any(statement.func(form, 0) is sp.true for form in (difference, sp.factor(difference)))


@dataclass(frozen=True)
class Proof:
    """An argument in words, and the result of the computation that checks it, if there is one.

    Make one with `symbolic`, `enclosure` or `prose`.

    Attributes
    ----------
    argument : str
        The reasoning, with any known theorem that it uses.
    method : {"symbolically", "by enclosure", "in prose"}
        How the argument is checked. No computation checks a proof in prose.
    shown : bool or None
        None if the computation was not run, because python-flint is not installed.
    formula : str
        The main step in LaTeX, which the ledger typesets below the argument.
    """

    argument: str
    method: Literal["symbolically", "by enclosure", "in prose"]
    shown: bool | None
    formula: str = ""

    def __post_init__(self) -> None:
        for field in ("argument", "formula"):
            object.__setattr__(self, field, collapse_spaces(getattr(self, field)))

    @classmethod
    def symbolic(cls, argument: str, shown: object, *steps: object, formula: str = "") -> Self:
        """Make a proof by exact algebra.

        Parameters
        ----------
        argument : str
            The reasoning.
        shown, *steps : sympy.Eq, SymPy inequality or bool
            The statements to prove, without floats. SymPy simplifies the difference of the two
            sides, and a statement that it cannot decide is not shown. Do not write `left == right`
            for expressions, since it compares their structure.
        formula : str
            The main step in LaTeX.

        Returns
        -------
        Proof

        Examples
        --------
        >>> import sympy as sp
        >>> from priorfree.paper_reproductions.claims import Proof
        >>> x = sp.Symbol("x")
        >>> Proof.symbolic("Expand the square.", sp.Eq((x + 1) ** 2, x**2 + 2 * x + 1)).status
        'shown symbolically'
        """
        results = [_decide_statement(statement) for statement in (shown, *steps)]
        return cls(argument, "symbolically", all(results), formula)

    @classmethod
    def prose(cls, argument: str, *, formula: str = "") -> Self:
        """Make a proof that only the reader checks. Its basis is "proved in prose".

        Parameters
        ----------
        argument : str
            The complete reasoning.
        formula : str
            The main step in LaTeX.

        Returns
        -------
        Proof

        Examples
        --------
        >>> from priorfree.paper_reproductions.claims import Proof
        >>> Proof.prose("The mean is at most 1, so Markov's inequality gives the bound.").status
        'in prose, not machine-checked'
        """
        if not argument.strip():
            raise ValueError("argument must state the proof, got an empty string")
        return cls(argument, "in prose", True, formula)

    @classmethod
    def enclosure(cls, argument: str, show: Callable[[], object], *, formula: str = "") -> Self:
        """Make a proof by python-flint's ball arithmetic. It is skipped if that is not installed.

        Parameters
        ----------
        argument : str
            The reasoning.
        show : callable
            Compares balls, such as those of `priorfree.certified`. An inequality between balls is
            true only if it holds for all their points.
        formula : str
            The main step in LaTeX.

        Returns
        -------
        Proof
        """
        if not callable(show):
            raise ValueError(f"show must be a function, such as lambda: bits > 0, got {show!r}")
        shown = _parse_boolean(show()) if find_spec("flint") else None
        return cls(argument, "by enclosure", shown, formula)

    @property
    def status(self) -> str:
        """The result of the computation, as text."""
        if self.method == "in prose":
            return "in prose, not machine-checked"
        if self.shown is None:
            return "not run, since python-flint is not installed"
        return f"shown {self.method}" if self.shown else "NOT SHOWN"
