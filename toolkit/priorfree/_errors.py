"""The public subclasses of `ValueError`."""


class InfiniteNormaliserError(ValueError):
    """The maximised likelihood has no finite integral, so its normalised form does not exist."""

    # Tracebacks then show the name by which to catch it.
    __module__ = "priorfree"


class AccuracyError(ValueError):
    """The promised accuracy cannot be attained for this input, so no number is returned."""

    __module__ = "priorfree"
