"""Simulation studies, and the probability that a planned study gives each kind of evidence."""

import lazy_loader

# The public names are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
