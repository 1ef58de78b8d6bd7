from .api import e_values as e_values
from .api import information as information
from .complexities import Complexity as Complexity
from .complexities import complexity as complexity
from .conformance import check_family as check_family
from .mixture import MixtureFit as MixtureFit
from .mixture import fit_mixture as fit_mixture
from .result import Evidence as Evidence
