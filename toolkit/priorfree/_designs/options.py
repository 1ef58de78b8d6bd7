"""The keyword arguments that every `compare` function takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, getdoc, signature
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar

from numpy.typing import ArrayLike

from .hypothesis_spec import Null, Side

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Options(TypedDict, total=False):
    side: Side
    null: Null
    weights: Literal["others", "null", "both"] | ArrayLike | None
    method: Literal["exact", "approximate"]
    labels: Sequence[Any] | ArrayLike | None


_DEFAULTS = Options(side="two-sided", null=None, weights=None, method="exact", labels=None)
_OPTIONS_DOC = """\
side
    `"greater"` or `"less"` confines the alternative to effects above, or below, the null.
null
    By default θ = 0. `(-a, a)` counts any θ of up to `a` in size as no effect. With a `side` it
    may be any value or interval.
weights
    As for `information`. The default is `"others"` for a matrix of samples, and `"null"` for
    estimates or statistics.
method
    As for `information`.
labels
    A name for each feature, instead of a pandas index.

Returns
-------
Comparison
    The bits for each feature, in input order, beside its effect, t, p-value and e-value."""


def expand_options(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """List `**options` in the signature and at `{options}` in the docstring, and set defaults."""
    original, kind = signature(function), Parameter.KEYWORD_ONLY
    shared = [
        Parameter(name, kind, default=_DEFAULTS.get(name), annotation=hint.__forward_arg__)
        for name, hint in Options.__annotations__.items()
    ]
    expanded = original.replace(parameters=[*list(original.parameters.values())[:-1], *shared])

    @wraps(function)
    def call_with_defaults(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for name in keywords.keys() - expanded.parameters.keys():
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}")
        keywords.update({**_DEFAULTS, **keywords})
        return function(*arguments, **keywords)

    vars(call_with_defaults)["__signature__"] = expanded
    call_with_defaults.__doc__ = (getdoc(function) or "").replace("{options}", _OPTIONS_DOC)
    return call_with_defaults
