"""Dempster-Shafer inference about many means under vacuous orientation (Gong 2019).

The posterior is a shell about y with a random radius ρ. `distributions` gives the distribution of
ρ, `geometry` the radii at which a shell intersects a hypothesis, and `triple` combines them. `text`
parses hypotheses, and `posterior` is the entry point.
"""

from .conditional import Conditional as Conditional
from .hypothesis import Hypothesis as Hypothesis
from .isotropic import Isotropic as Isotropic
from .posterior import VacuousOrientation as VacuousOrientation
from .regions import AllEqual as AllEqual
from .regions import AtMost as AtMost
from .regions import Ball as Ball
from .regions import Box as Box
from .regions import Ellipsoid as Ellipsoid
from .regions import Equal as Equal
from .regression import Regression as Regression
from .tables import pairwise_contrasts as pairwise_contrasts
from .triple import Triple as Triple
from .widths import HalfWidths as HalfWidths
from .widths import half_widths as half_widths
