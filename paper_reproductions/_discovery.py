"""Discover exhibits and claims by importing the modules of their package."""

import pkgutil
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import TypeVar

Item = TypeVar("Item")


def import_submodules(package: str) -> Iterator[tuple[str, ModuleType]]:
    """Import a package's modules in natural order, except those with a leading underscore."""
    names = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    for name in sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(4), name)):
        if not name.startswith("_"):
            yield name, import_module(f"{package}.{name}")


def normalise_name(name: str) -> str:
    return name.lower().replace("_", "-")


def _suggest_names(name: str, names: Iterable[str]) -> str:
    if similar := get_close_matches(name, names):
        return f"did you mean {' or '.join(similar)}?"
    return f"choose from {', '.join(names)}"


def select_items(items: Mapping[str, Item], names: Iterable[str], kind: str) -> dict[str, Item]:
    """Select the named items, or all if `names` is empty. "gong" selects every "gong-…"."""
    selected: set[str] = set()
    for name in [names] if isinstance(names, str) else names:
        key = normalise_name(name)
        group = [key] if key in items else [n for n in items if n.startswith(f"{key}-")]
        if not group:
            raise ValueError(f"there is no {kind} named {name!r}; {_suggest_names(key, items)}")
        selected.update(group)
    return {name: item for name, item in items.items() if name in selected or not selected}
