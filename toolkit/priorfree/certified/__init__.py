"""Enclosures that are proved, not estimated, as python-flint `arb` balls.

They are written from the definitions, and share no numerical code with the rest of the library.
"""

from importlib.util import find_spec
from typing import Any

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__ and find_spec("flint") is None:
        message = "priorfree.certified needs python-flint: pip install 'priorfree[certified]'"
        raise ModuleNotFoundError(message, name="flint")
    return _load(name)
