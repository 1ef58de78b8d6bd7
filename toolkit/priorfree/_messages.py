"""Format options, names and counts for error messages and notes."""

import shlex
from collections.abc import Iterable
from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("ON_COMMAND_LINE", default=False)


def format_option(name: str, value: object = None) -> str:
    """Return an argument in the caller's syntax: `--id-column gene`, or `id_column="gene"`."""
    if ON_COMMAND_LINE.get():
        flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        is_switch = value is None or isinstance(value, bool)
        return flag if is_switch else f"{flag} {shlex.quote(str(value))}"
    if value is None:
        return f"{name}="
    return f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"


def make_printable(text: str) -> str:
    """Replace control characters, which a terminal would interpret, with spaces."""
    return "".join(char if char.isprintable() else " " for char in text)


def quote_text(text: str) -> str:
    """Quote a user's text, and elide its middle if it exceeds 100 characters."""
    if len(text) > 100:
        text = f"{text[:30]}…{text[-65:]}"
    return f"'{make_printable(text)}'"


def format_names(names: Iterable[object], max_count: int = 12) -> str:
    """Quote and join the names. A longer list than `max_count` is elided in the middle."""
    names = list(names)
    if len(names) <= max_count:
        return ", ".join(quote_text(str(name)) for name in names) or "none"
    head, tail = names[: max_count // 2], names[-max_count // 2 :]
    return f"{format_names(head)}, … {format_names(tail)} ({len(names):,} in all)"


def format_count(count: int, noun: str) -> str:
    """Return the count with its noun in the singular or plural: `1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
