"""Piecewise linear expressions and ratios, and their comparison with 0 as linear constraints."""

from fractions import Fraction
from typing import NamedTuple, TypeAlias

from ..._inputs import MAX_MAGNITUDE
from ..geometry.formulas import Constraint, Formula, Not, Relation, all_of, any_of

MAX_BITS = 4000
MAX_CASES = 10_000
CONSTANT = -1

# The coefficient of each mean, by index, and of CONSTANT.
Linear: TypeAlias = dict[int, Fraction]


class Extremum(NamedTuple):
    """The maximum or the minimum of `parts`."""

    is_maximum: bool
    parts: tuple["Expression", ...]


class Ratio(NamedTuple):
    numerator: "Expression"
    denominator: "Expression"


Expression: TypeAlias = Linear | Extremum | Ratio


class ExpressionError(ValueError):
    """An invalid expression. The parser adds its position in the text."""


def get_constant(value: Expression) -> Fraction | None:
    """Return the value if it involves no mean, or else None."""
    if isinstance(value, dict) and not any(c for key, c in value.items() if key != CONSTANT):
        return value.get(CONSTANT, Fraction(0))
    return None


def check_magnitude(value: Fraction) -> Fraction:
    too_long = value.denominator.bit_length() > MAX_BITS
    if too_long or (value and not 1 / MAX_MAGNITUDE <= abs(value) <= MAX_MAGNITUDE):
        raise ExpressionError("numbers must stay between 1e-150 and 1e150, and under 1,000 digits")
    return value


def multiply(value: Expression, number: Fraction | int) -> Expression:
    if number == 1:
        return value
    if isinstance(value, Ratio):
        return Ratio(multiply(value.numerator, number), value.denominator)
    if isinstance(value, Extremum):
        parts = tuple(multiply(part, number) for part in value.parts)
        return Extremum(value.is_maximum == (number >= 0), parts)
    return {key: check_magnitude(c * number) for key, c in value.items()}


def add_all(terms: list[Expression]) -> Expression:
    """Sum the terms. Addition distributes over extrema: max(a, b) + c is max(a + c, b + c)."""
    linear: Linear = {}
    others = []
    for term in terms:
        if isinstance(term, dict):
            for key, c in term.items():
                linear[key] = check_magnitude(linear.get(key, 0) + c)
        else:
            others.append(term)
    result: Expression = linear
    for term in others:
        _check_cases(count_cases(result) * count_cases(term), max(len(linear), 1))
        result = _add_pair(term, result)
    return result


def _add_pair(first: Expression, second: Expression) -> Expression:
    for one, other in (first, second), (second, first):
        if isinstance(one, Extremum):
            return Extremum(one.is_maximum, tuple(_add_pair(part, other) for part in one.parts))
    for one, other in (first, second), (second, first):
        if isinstance(one, Ratio):
            if (number := get_constant(other)) is None:
                raise ExpressionError("a ratio of means can be compared only against a constant")
            shift = multiply(one.denominator, number)
            return Ratio(add_all([one.numerator, shift]), one.denominator)
    return add_all([first, second])


def make_product(first: Expression, second: Expression) -> Expression:
    for one, other in (first, second), (second, first):
        if (number := get_constant(one)) is not None:
            return multiply(other, number)
    raise ExpressionError("it must be linear, so means cannot multiply each other")


def make_quotient(numerator: Expression, denominator: Expression) -> Expression:
    number = get_constant(denominator)
    if number == 0:
        raise ExpressionError("this divides by zero")
    if number is not None:
        return multiply(numerator, 1 / number)
    if _has_ratio(numerator) or _has_ratio(denominator):
        raise ExpressionError("a ratio of means cannot be part of another")
    return Ratio(numerator, denominator)


def make_extremum(is_maximum: bool, parts: list[Expression]) -> Expression:
    numbers = [number for part in parts if (number := get_constant(part)) is not None]
    if len(numbers) == len(parts):
        return {CONSTANT: max(numbers) if is_maximum else min(numbers)}
    _check_cases(sum(map(count_cases, parts)), 1)
    return Extremum(is_maximum, tuple(parts))


def compare_with_zero(value: Expression, relation: Relation) -> Formula:
    """Express "value `relation` 0" as a formula. It is false where a denominator is 0."""
    if isinstance(value, dict):
        return make_constraint(value, relation)
    _check_cases(count_cases(value) ** 2 if relation == "=" else 0, 1)
    if isinstance(value, Ratio):
        numerator, denominator = value
        positive, negative = (compare_with_zero(multiply(denominator, s), "<") for s in (-1, 1))
        if relation == "=":
            return all_of([compare_with_zero(numerator, "="), any_of([positive, negative])])
        direct, flipped = (compare_with_zero(multiply(numerator, s), relation) for s in (1, -1))
        return any_of([all_of([positive, direct]), all_of([negative, flipped])])
    if relation == "=":
        bound = compare_with_zero(multiply(value, 1 if value.is_maximum else -1), "<=")
        return all_of([bound, any_of(compare_with_zero(part, "=") for part in value.parts)])
    join = all_of if value.is_maximum else any_of
    return join(compare_with_zero(part, relation) for part in value.parts)


def compare_unequal(value: Expression) -> Formula:
    """Express "value ≠ 0" as a formula."""
    if _has_ratio(value):
        return any_of(compare_with_zero(multiply(value, s), "<") for s in (1, -1))
    return Not(compare_with_zero(value, "="))


def make_constraint(form: Linear, relation: Relation) -> Constraint:
    terms = tuple(sorted(term for term in form.items() if term[0] != CONSTANT and term[1]))
    return Constraint(terms, relation, -form.get(CONSTANT, Fraction(0)))


def _has_ratio(value: Expression) -> bool:
    if isinstance(value, Extremum):
        return any(map(_has_ratio, value.parts))
    return isinstance(value, Ratio)


def count_cases(value: Expression) -> int:
    """Count the linear expressions that the value is made of."""
    if isinstance(value, Ratio):
        return count_cases(value.numerator) * count_cases(value.denominator)
    return sum(map(count_cases, value.parts)) if isinstance(value, Extremum) else 1


def _check_cases(count: int, terms: int) -> None:
    if count > MAX_CASES or count * terms > 20 * MAX_CASES:
        raise ExpressionError(f"abs, max and min make more than the limit of {MAX_CASES:,} cases")
