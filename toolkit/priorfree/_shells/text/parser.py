"""Parse a hypothesis or a contrast by recursive descent, in exact fractions, without `eval`.

disjunction = conjunction {"or" conjunction}
conjunction = clause {("and" | ",") clause}
clause      = {"not"} ("all equal" | "(" disjunction ")" | chain)
chain       = sum comparison sum {comparison sum}
sum         = product {("+" | "-") product}
product     = factor {("*" | "/") factor}
factor      = {"+" | "-"} (number | label | "(" sum ")" | ("abs" | "max" | "min") "(" sums ")")
"""

import contextlib
import re
import reprlib
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeVar

from ..._inputs import Labels
from ..geometry.decomposition import decompose, get_closure
from ..geometry.feasibility import Simplex
from ..geometry.formulas import AllOf, Constraint, Formula, Not, Relation, all_of, any_of, to_rows
from ..geometry.linear_system import LinearSystem
from ..hypothesis import Hypothesis, ParsedHypothesis
from ..regions import AllEqual, AtMost, Equal, make_all_equal_formula
from . import expressions as algebra
from .expressions import CONSTANT, Expression, ExpressionError, check_magnitude
from .tokens import ALL_EQUAL, FUNCTIONS, Token, Tokenizer, make_parse_error

MAX_CHARACTERS = 100_000
MAX_DEPTH = 50
MAX_CONSTRAINTS = 100_000
RELATIONS: dict[str, Relation] = {"=": "=", "<=": "<=", ">=": "<=", "<": "<", ">": "<"}
COMPARISONS = {*RELATIONS, "!="}


Result = TypeVar("Result")

_ONLY_ALL_EQUAL = re.compile(rf"(not\s+|~\s*)?{ALL_EQUAL.pattern}", re.IGNORECASE)


def parse_hypothesis(text: str | Hypothesis, labels: Labels | None) -> Hypothesis:
    if isinstance(text, Hypothesis):
        return text
    if not isinstance(text, str):
        raise ValueError(
            "hypothesis must be text or a Hypothesis, such as Equal, AtMost, Ball or Box, got "
            f"{reprlib.repr(text)}"
        )
    if match := _ONLY_ALL_EQUAL.fullmatch(text.strip()):
        hypothesis: Hypothesis = ~AllEqual() if match[1] else AllEqual()
    else:
        tokenizer = Tokenizer(labels)
        parser = _Parser(text, tokenizer)
        formula = parser.parse(parser.parse_disjunction)
        try:
            hypothesis = _make_hypothesis(formula, tokenizer.labels)
        except ValueError as error:
            raise ValueError(f"{text[:200]!r}: {error}") from None
    hypothesis._text = text.strip()
    return hypothesis


def parse_contrasts(texts: Sequence[str], labels: Labels | None) -> LinearSystem:
    """Parse each text as a linear expression. Its constant, negated, is the right-hand side."""
    tokenizer = Tokenizer(labels)
    parsers = (_Parser(text, tokenizer) for text in texts)
    contrasts = [parser.parse(parser.parse_contrast) for parser in parsers]
    return to_rows(contrasts, len(tokenizer.labels))


def _make_hypothesis(formula: Formula, labels: Labels) -> Hypothesis:
    """Use Equal or AtMost for a convex formula, because they are faster and have higher limits."""
    if isinstance(formula, Not):
        # An empty set is rejected only as the complete hypothesis. Past the limits of the exact
        # test, Equal and AtMost decide.
        with contextlib.suppress(ValueError):
            if not decompose(formula.part, Simplex()):
                return ParsedHypothesis(formula, labels)
        if isinstance(formula.part, Not):
            return _make_hypothesis(formula.part.part, labels)
        return ~_make_hypothesis(formula.part, labels)
    parts = formula.parts if isinstance(formula, AllOf) else (formula,)
    constraints = [part for part in parts if isinstance(part, Constraint) and part.terms]
    relations, simplex = {constraint.relation for constraint in constraints}, Simplex()
    convex = len(constraints) == len(parts)
    # Equal and AtMost reject an empty set themselves, if all its rows have their relation.
    if not (convex and relations in ({"="}, {"<="})) and not decompose(formula, simplex):
        raise ValueError("the hypothesis is empty: no vector of means satisfies it")
    if not convex:
        return ParsedHypothesis(formula, labels)
    constraints, is_affine = get_closure(constraints, len(labels), simplex)
    rows = to_rows(constraints, len(labels), labels)
    if is_affine:
        return Equal(rows)
    region = AtMost(rows)
    region._parsed = formula
    return region


class _Parser:
    def __init__(self, text: str, tokenizer: Tokenizer) -> None:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(
                f"the text has {len(text):,} characters and the limit is {MAX_CHARACTERS:,}; "
                "give so large a hypothesis as a matrix"
            )
        self.text, self.k = text, len(tokenizer.labels)
        self.tokens = list(tokenizer.tokenize(text))
        self.clause_brackets = _find_clause_brackets(self.tokens)
        self.position = self.depth = self.constraint_count = 0

    def parse(self, rule: Callable[[], Result]) -> Result:
        """Apply the grammar `rule` to the full text."""
        try:
            result = rule()
        except ExpressionError as error:
            raise self._make_error(str(error), self.tokens[self.position - 1].start) from None
        if self.tokens[self.position].kind != "end":
            raise self._make_error("expected an operator such as + or *, or the end")
        return result

    def parse_contrast(self) -> Constraint:
        form = self._require_means(self._parse_sum(), 0)
        if not isinstance(form, dict):
            raise self._make_error("a contrast must be linear, with no ratio, abs, max or min", 0)
        return algebra.make_constraint(form, "=")

    def parse_disjunction(self) -> Formula:
        alternatives: list[list[Formula]] = [[]]
        joins = set()
        while True:
            bare_not, clause = self._parse_clause()
            alternatives[-1].append(clause)
            if not (join := self._accept(",", "and", "or")):
                return any_of(map(all_of, alternatives))
            joins.add(join.kind)
            if bare_not:
                raise self._make_error("put brackets around everything that 'not' applies to")
            if {",", "or"} <= joins:
                problem = "a comma beside 'or' can be read two ways; add brackets, or write 'and'"
                raise self._make_error(problem, join.start)
            if join.kind == "or":
                alternatives.append([])

    def _parse_clause(self) -> tuple[bool, Formula]:
        """Return whether the clause starts with an unbracketed "not", and its formula."""
        not_count = 0
        while self._accept("not"):
            not_count += 1
        bracketed = self.position in self.clause_brackets
        if bracketed:
            self.position += 1
            formula = self._parse_bracketed(self.parse_disjunction)
        elif self._accept("all equal"):
            self._count_constraints(self.k)
            formula = make_all_equal_formula(self.k)
        else:
            formula = self._parse_chain()
        return not_count > 0 and not bracketed, Not(formula) if not_count % 2 else formula

    def _parse_chain(self) -> Formula:
        left, comparisons, relations = self._parse_sum(), [], []
        while token := self._accept(*COMPARISONS):
            relations.append(token.kind)
            if "!=" in relations[-2:] and len(relations) > 1:
                problem = "!= must stand alone; write not (A = B = C), or A != B and B != C"
                raise self._make_error(problem, token.start)
            right = self._parse_sum()
            low, high = (right, left) if ">" in token.kind else (left, right)
            difference = algebra.add_all([low, algebra.multiply(high, -1)])
            self._require_means(difference, token.start)
            self._count_constraints(algebra.count_cases(difference))
            if token.kind == "!=":
                comparisons.append(algebra.compare_unequal(difference))
            else:
                comparisons.append(algebra.compare_with_zero(difference, RELATIONS[token.kind]))
            left = right
        if not comparisons:
            raise self._make_error("expected =, <= or >=, as in 'A = B' or 'A - 2*C <= 1.5'")
        return all_of(comparisons)

    def _parse_sum(self) -> Expression:
        terms = [self._parse_product()]
        while token := self._accept("+", "-"):
            terms.append(algebra.multiply(self._parse_product(), 1 if token.kind == "+" else -1))
        return algebra.add_all(terms) if len(terms) > 1 else terms[0]

    def _parse_product(self) -> Expression:
        """Collect the constant factors first, so that a long sum is multiplied once."""
        value, number = self._parse_factor(), Fraction(1)
        while token := self._accept("*", "/"):
            factor, is_product = self._parse_factor(), token.kind == "*"
            if constant := algebra.get_constant(factor):
                number = check_magnitude(number * (constant if is_product else 1 / constant))
            else:
                operation = algebra.make_product if is_product else algebra.make_quotient
                value = operation(value, factor)
        return algebra.multiply(value, number)

    def _parse_factor(self) -> Expression:
        direction = 1
        while token := self._accept("+", "-"):
            direction *= -1 if token.kind == "-" else 1
        if token := self._accept("number"):
            return {CONSTANT: check_magnitude(Fraction(direction * token.value))}
        if token := self._accept("mean"):
            return {int(token.value): Fraction(direction)}
        if token := self._accept(*FUNCTIONS):
            return algebra.multiply(self._parse_call(token), direction)
        if self._accept("("):
            return algebra.multiply(self._parse_bracketed(self._parse_sum), direction)
        hint = "; write |x| as abs(x)" * self.text.startswith("|", self.tokens[self.position].start)
        raise self._make_error(f"expected a label, a number or an opening bracket{hint}")

    def _parse_arguments(self) -> list[Expression]:
        arguments = [self._parse_sum()]
        while self._accept(","):
            arguments.append(self._parse_sum())
        return arguments

    def _parse_call(self, function: Token) -> Expression:
        self._accept("(")
        parts = self._parse_bracketed(self._parse_arguments)
        if function.kind == "abs":
            if len(parts) > 1:
                raise self._make_error("abs takes one value", function.start)
            parts.append(algebra.multiply(parts[0], -1))
        return algebra.make_extremum(function.kind != "min", parts)

    def _parse_bracketed(self, rule: Callable[[], Result]) -> Result:
        """Apply `rule` after an opening bracket, and consume the closing bracket."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self._make_error(f"brackets may nest at most {MAX_DEPTH} deep")
        result = rule()
        if not self._accept(")"):
            raise self._make_error("expected a closing bracket")
        self.depth -= 1
        return result

    def _require_means(self, value: Expression, start: int) -> Expression:
        if algebra.get_constant(value) is not None:
            raise self._make_error("this expression involves no mean", start)
        return value

    def _count_constraints(self, constraints: int) -> None:
        self.constraint_count += constraints
        if self.constraint_count > MAX_CONSTRAINTS:
            raise self._make_error(f"the text exceeds the limit of {MAX_CONSTRAINTS:,} statements")

    def _accept(self, *kinds: str) -> Token | None:
        """Consume and return the next token if it is one of `kinds`."""
        token = self.tokens[self.position]
        if token.kind not in kinds:
            return None
        self.position += 1
        return token

    def _make_error(self, problem: str, start: int | None = None) -> ValueError:
        start = self.tokens[self.position].start if start is None else start
        return make_parse_error(self.text, start, problem)


def _find_clause_brackets(tokens: list[Token]) -> set[int]:
    """Return the indices of the opening brackets that enclose a comparison, not arithmetic."""
    indices: set[int] = set()
    opened = []
    for index, token in enumerate(tokens):
        if token.kind == "(":
            opened.append(index)
        elif token.kind == ")" and opened:
            opened.pop()
        elif token.kind in COMPARISONS or token.kind == "all equal":
            indices.update(opened[:MAX_DEPTH])
    return indices
