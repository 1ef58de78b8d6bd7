"""Weigh evidence across one or many comparisons without a prior on the effect."""


def _attach() -> None:
    """The public names are listed in __init__.pyi, and each loads on first use.

    Even that list waits until it is needed, so that the command handles Ctrl-C from the start.
    """
    import lazy_loader

    attached = lazy_loader.attach_stub(__name__, __file__)
    globals().update(zip(("__getattr__", "__dir__", "__all__"), attached, strict=True))


def __getattr__(name: str) -> object:
    _attach()
    return globals()[name] if name in globals() else globals()["__getattr__"](name)


def __dir__() -> object:
    _attach()
    return globals()["__dir__"]()
