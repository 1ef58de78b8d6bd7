"""Families of densities. A `Family` declares the model, and the `Densities` it binds compute it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
