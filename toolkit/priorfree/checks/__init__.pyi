from ._check import Check as Check
from ._convergence import Convergence as Convergence
from ._proportion import Proportion as Proportion
from ._proportion import simulate_proportion as simulate_proportion
