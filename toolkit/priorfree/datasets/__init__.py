"""The data of Bickel's two case studies."""

from ._prodata import fetch_proteomics, read_proteomics
from ._proteomics import Proteomics, proteomics
from ._schools import eight_schools

__all__ = ["Proteomics", "eight_schools", "fetch_proteomics", "proteomics", "read_proteomics"]
