"""Break a displayed formula into lines that fit the manual's column.

MathJax 3 does not break lines itself, so the width is estimated from the LaTeX source.
"""

import re

# A 700 px column is about 38 em in MathJax's font. The difference allows for estimation error.
_MIN_WIDTH, _MAX_WIDTH = 4, 34
_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\s+|.")
_OPENING, _CLOSING = {"{", "(", r"\left", r"\begin"}, {"}", ")", r"\right", r"\end"}
_OPERATORS = {"+", "-", "=", r"\le", r"\ge", r"\lt", r"\gt", r"\to", r"\approx", r"\cdot"}
_FUNCTIONS = {r"\log", r"\exp", r"\cosh", r"\sinh", r"\tanh", r"\max", r"\min", r"\det", r"\lim"}
_LARGE_OPERATORS = (r"\sum", r"\prod", r"\int")
_ZERO_WIDTH = {r"\left", r"\right", r"\limits", r"\text", r"\mathrm", r"\bar", r"\hat", r"\tilde"}
_WIDTHS = {
    **dict.fromkeys(_OPERATORS, 1.25),
    **dict.fromkeys(_FUNCTIONS, 1.8),
    **dict.fromkeys(_ZERO_WIDTH, 0.0),
    **dict.fromkeys((*_LARGE_OPERATORS, r"\sqrt"), 1.2),
    r"\qquad": 2.0,
}
# The tokens before which a line may break, in order of preference.
_BREAK_POINTS = (
    {r"\qquad"},
    _OPERATORS,
    {r"\frac", r"\exp", r"\left", r"\int", r"\sum", r"\sqrt"},
)


def _consume_width(tokens: list[str]) -> float:
    """Remove the next token or group from the reversed list `tokens`, and return its width."""
    token = tokens.pop() if tokens else "}"
    if token == "{":
        width = 0.0
        while tokens and tokens[-1] != "}":
            width += _consume_width(tokens)
        del tokens[-1:]
        return width
    if token in (r"\frac", r"\binom"):
        return max(_consume_width(tokens), _consume_width(tokens)) + 0.45
    if token in ("^", "_"):
        return 0.6 * _consume_width(tokens)
    return _WIDTHS.get(token, 0.55)


def estimate_width(tex: str) -> float:
    """Estimate the width of one line of LaTeX, in em."""
    tokens = [token for token in reversed(_TOKEN.findall(tex)) if not token.isspace()]
    width = 0.0
    while tokens:
        width += _consume_width(tokens)
    return width


def _split_before(tex: str, break_points: set[str]) -> list[str]:
    """Split at the `break_points` that follow a space and are outside all brackets."""
    pieces, depth = [""], 0
    for token in _TOKEN.findall(tex):
        previous = pieces[-1][-80:].split()[-1] if pieces[-1].strip() else "="
        is_prefix = previous in _OPERATORS | _FUNCTIONS or previous.startswith(_LARGE_OPERATORS)
        follows_operand = pieces[-1].endswith(" ") and not is_prefix
        if depth == 0 and token in break_points and follows_operand:
            pieces.append("")
        depth += (token in _OPENING) - (token in _CLOSING)
        pieces[-1] += token
    return pieces


def _fill_lines(tex: str, level: int = 0) -> list[str]:
    if level == len(_BREAK_POINTS) or estimate_width(tex) <= _MAX_WIDTH:
        return [tex]
    first, *pieces = _split_before(tex, _BREAK_POINTS[level])
    lines = [first]
    for piece in pieces:
        is_label = estimate_width(lines[-1]) < _MIN_WIDTH
        if is_label or estimate_width(lines[-1] + piece) <= _MAX_WIDTH:
            lines[-1] += piece
        else:
            # Between two factors, the break needs an explicit multiplication sign.
            is_product = level == len(_BREAK_POINTS) - 1
            lines.append(r"\times " * is_product + piece.removeprefix(r"\qquad"))
    return [part for line in lines for part in _fill_lines(line, level + 1)]


def break_lines(tex: str) -> str:
    """Return `tex`, in a `gathered` environment of several lines if it is too wide for one."""
    lines = [line.strip() for line in _fill_lines(tex)]
    # The empty group keeps a leading sign binary.
    body = r" \cr {} ".join(lines)
    return tex if len(lines) == 1 else rf"\begin{{gathered}} {body} \end{{gathered}}"
