"""Parse the terms of a model formula without evaluating any of it.

formulaic runs Python when it builds a model matrix, so only its parser is used.
"""

import re
from collections.abc import Collection

from .._messages import format_names

_OPERATORS = set("~+-*:/()")
_IS_CATEGORY = {"C": True, "factor": True, "as.factor": True, "I": False, "as.numeric": False}
_CALL = re.compile(r"([\w.]+)\(\s*(?:`([^`]+)`|([\w.]+))\s*\)")
_MAX_NAMES = 200
_MAX_INTERACTIONS = 8  # Each of * : / can double the number of terms.
_SYNTAX = "column names joined by + - * : / and parentheses, such as '~ group + batch'"


def parse_terms(
    formula: str, columns: Collection[str]
) -> tuple[list[tuple[str, ...]], dict[str, bool]]:
    """Expand a formula into terms, each a tuple of column names. The intercept is ().

    Also return, for each column inside a call such as `C(name)`, whether it is categorical.
    """
    from formulaic import Formula
    from formulaic.errors import FormulaicError
    from formulaic.parser.algos import tokenize

    if not isinstance(formula, str):
        raise ValueError(f"formula must be text, {_SYNTAX}; got {formula!r}")
    try:
        tokens = [(token.kind.value, token.token) for token in tokenize(formula) if token.kind]
        is_category = _unwrap_calls(tokens)
        _validate_tokens(formula, tokens, columns)
        # Use aliases, so that no column name is parsed as an operator or a number.
        names = list(dict.fromkeys(text for kind, text in tokens if kind == "name"))
        aliased = [f"x{names.index(text)}" if kind == "name" else text for kind, text in tokens]
        terms = Formula(" ".join(aliased))
    except (FormulaicError, LookupError, TypeError, RecursionError):
        raise ValueError(f"formula {formula!r} cannot be read; it takes {_SYNTAX}") from None
    return [
        tuple(names[int(factor.expr[1:])] for factor in term.factors if factor.expr != "1")
        for term in terms
    ], is_category


def _unwrap_calls(tokens: list[tuple[str, str]]) -> dict[str, bool]:
    """Replace `C(name)`, `I(name)` and the like by the name, and return which are categorical."""
    is_category: dict[str, bool | None] = {text: None for kind, text in tokens if kind == "name"}
    for index, (kind, text) in enumerate(tokens):
        if kind == "python" and (call := _CALL.fullmatch(text)) and call[1] in _IS_CATEGORY:
            name, flag = call[2] or call[3], _IS_CATEGORY[call[1]]
            if is_category.setdefault(name, flag) != flag:
                raise ValueError(f"formula contains {name!r} also as {text!r}; write it one way")
            tokens[index] = ("name", name)
    return {name: flag for name, flag in is_category.items() if flag is not None}


def _validate_tokens(formula: str, tokens: list[tuple[str, str]], columns: Collection[str]) -> None:
    for index, (kind, text) in enumerate(tokens):
        if kind == "name":
            if text not in columns:
                raise ValueError(
                    f"formula names {text!r}, but the columns of samples are "
                    f"{format_names(columns, 20)}. Put backticks around a name with spaces or signs"
                )
        elif kind == "python" or not (
            text in ("0", "1") or (set(text) <= _OPERATORS and "**" not in text)
        ):
            raise ValueError(
                f"formula contains {text!r}, but takes only {_SYNTAX}. Nothing in it is evaluated: "
                "add transformed values to samples as a column. C(name) makes numbers categories"
            )
        elif "~" in (text if index else text[1:]):
            raise ValueError(f"formula must have nothing left of ~, got {formula!r}")
    names = sum(kind == "name" for kind, _ in tokens)
    operators = sum(text.count(sign) for kind, text in tokens if kind != "name" for sign in "*:/")
    if names > _MAX_NAMES or operators > _MAX_INTERACTIONS:
        raise ValueError(
            f"formula takes at most {_MAX_NAMES} names and {_MAX_INTERACTIONS} of * : /, "
            f"got {names} and {operators}"
        )
