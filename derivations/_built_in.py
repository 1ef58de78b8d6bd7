"""An instance of each built-in scalar exponential family, with a note for its page."""

from priorfree import Binomial, Family, Gamma, Normal, Poisson

# Each has two designs, so that its constant differs between comparisons.
SCALAR_FAMILIES: dict[str, tuple[Family, str]] = {
    "normal": (Normal([1.5, 2], 5), r"The standard error is $\sigma$."),
    "poisson": (Poisson([1.5, 2], 5), "The exposure is $e$, which is not Euler's number here."),
    "binomial": (
        Binomial([5, 8]),
        r"""There are $n$ trials. The density of the whole sequence lacks the binomial coefficient,
        which is free of $\theta$, so it has the same results.""",
    ),
    "gamma": (
        Gamma([1.5, 2], 5),
        r"""The shape is $k$ and the mean is $\theta$. This is the density of $\log t$. That of $t$
        differs by a factor free of $\theta$, so it has the same results.""",
    ),
}
