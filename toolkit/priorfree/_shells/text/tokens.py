"""Tokenize the text of a hypothesis into labels, numbers and operators."""

import difflib
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from ..._inputs import Labels
from ..._messages import format_names

OPERATORS = {
    **{operator: operator for operator in ("<=", ">=", "!=", *"=<>+-*/(),")},
    **{"==": "=", "=<": "<=", "=>": ">=", "≤": "<=", "≥": ">=", "≠": "!="},
    **{"−": "-", "–": "-", "×": "*", "·": "*", ";": ","},
    **{"&&": "and", "&": "and", "||": "or", "|": "or", "~": "not"},
}
FUNCTIONS = ("abs", "max", "min")
ALL_EQUAL = re.compile(r"all[\s_-]*equal\b", re.IGNORECASE)
QUOTES = {"`": "`", "'": "'", '"': '"', "‘": "’", "“": "”"}

_OPERATOR = re.compile("|".join(map(re.escape, sorted(OPERATORS, key=len, reverse=True))))
_BREAK = re.compile(rf"{_OPERATOR.pattern}|\s|\Z")
_NUMBER = re.compile(r"(?:[0-9]{1,400}(?:\.[0-9]{0,400})?|\.[0-9]{1,400})(?:[eE][+-]?[0-9]{1,3})?")
_JOIN = re.compile(rf"(and|or)(?={_BREAK.pattern}|[{''.join(QUOTES)}])", re.IGNORECASE)
_CALL = re.compile(rf"({'|'.join(FUNCTIONS)})\s*(?=\()", re.IGNORECASE)
_NON_SPACE = re.compile(r"\S")


class Token(NamedTuple):
    """`kind` is an operator, a keyword, "mean" (with its index), "number" (its value) or "end"."""

    kind: str
    start: int
    value: int | Fraction = 0


def make_parse_error(text: str, start: int, problem: str) -> ValueError:
    excerpt = text if len(text) <= 80 else f"…{text[max(0, start - 30) : start + 30]}…"
    return ValueError(f"cannot read {excerpt!r} at character {start + 1}: {problem}")


class Tokenizer:
    """Labels may contain spaces and operators, and need quotes only if they are ambiguous."""

    def __init__(self, labels: Labels | None) -> None:
        if labels is None:
            raise ValueError(
                "text refers to means by label, and these have none; pass labels=, or y as a dict "
                "or a pandas Series"
            )
        self.labels = labels
        self.index = {label: i for i, label in enumerate(labels)}
        self.max_length = max(map(len, labels))

    def tokenize(self, text: str) -> Iterator[Token]:
        end, token = 0, Token("start", 0)
        while match := _NON_SPACE.search(text, end):
            # "and" and "or" can only follow a value, so elsewhere they may be labels.
            follows_value = token.kind in ("mean", "number", ")", "all equal")
            if follows_value and (join := _JOIN.match(text, match.start())):
                token, end = Token(join[1].lower(), join.start()), join.end()
            else:
                token, end = self._read_token(text, match.start())
            yield token
        yield Token("end", len(text))

    def _read_token(self, text: str, start: int) -> tuple[Token, int]:
        """Return the token at `start`, and the index at which it ends."""
        if text[start] in QUOTES:
            end = text.find(QUOTES[text[start]], start + 1)
            if end < 0:
                raise make_parse_error(text, start, "this quote is never closed")
            if text[start + 1 : end] not in self.index:
                raise self._make_label_error(text, start, text[start + 1 : end])
            return Token("mean", start, self.index[text[start + 1 : end]]), end + 1
        number = _NUMBER.match(text, start)
        number_end = number.end() if number and _BREAK.match(text, number.end()) else start
        label = self._match_label(text, start)
        if (call := _CALL.match(text, start)) and start + len(label) <= call.end():
            return Token(call[1].lower(), start), call.end()
        if (words := ALL_EQUAL.match(text, start)) and start + len(label) < words.end():
            return Token("all equal", start), words.end()
        if label and start + len(label) >= number_end:
            if self._is_ambiguous(label):
                # Backticks come last, because a shell would run what they enclose.
                quote = next((mark for mark in "'\"" if mark not in label), "`")
                advice = f"write {quote}{label}{quote}, in quotes, for the mean"
                if _NUMBER.fullmatch(label):
                    advice += f", or {float(label):.{len(label)}f} for the number"
                problem = f"the label {label!r} is ambiguous; {advice}"
                raise make_parse_error(text, start, problem)
            return Token("mean", start, self.index[label]), start + len(label)
        if number_end > start:
            return Token("number", start, Fraction(text[start:number_end])), number_end
        if operator := _OPERATOR.match(text, start):
            return Token(OPERATORS[operator.group()], start), operator.end()
        word = text[start : next(_BREAK.finditer(text, start)).start()]
        if word.lower() in ("and", "or", "not"):
            return Token(word.lower(), start), start + len(word)
        if number and text[number.end() : start + len(word)] in self.index:
            raise make_parse_error(text, start, f"write a product with *, as in 2*A; got {word!r}")
        operator = _OPERATOR.search(text, start)
        raise self._make_label_error(
            text, start, text[start : operator.start() if operator else None].strip()
        )

    def _match_label(self, text: str, start: int) -> str:
        """Return the longest label at `start` that ends at a token boundary, or ""."""
        label = ""
        for boundary in _BREAK.finditer(text, start + 1):
            if boundary.start() - start > self.max_length:
                break
            if text[start : boundary.start()] in self.index:
                label = text[start : boundary.start()]
        return label

    def _is_ambiguous(self, label: str) -> bool:
        """Return whether the label is also a valid number, keyword or expression."""
        if _NUMBER.fullmatch(label) or label.lower() == "not":
            return True
        separator = rf"{_OPERATOR.pattern}|\b(?i:and|or|not)\s|\b(?i:{'|'.join(FUNCTIONS)})\s*\("
        parts = [part.strip() for part in re.split(separator, label)]
        return len(parts) > 1 and all(
            not part or part in self.index or _NUMBER.fullmatch(part) for part in parts
        )

    def _make_label_error(self, text: str, start: int, name: str) -> ValueError:
        folded = {label.casefold(): label for label in self.labels[:10_000]}
        close = difflib.get_close_matches(name[:200].casefold(), folded, n=1)
        hint = f"did you mean {folded[close[0]]!r}? The" if close else "the"
        problem = f"unknown label {name[:80]!r}; {hint} labels are {format_names(self.labels, 12)}"
        return make_parse_error(text, start, problem)
