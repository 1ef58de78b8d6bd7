"""The papers' figures and tables.

Each module has `numbers`, a function of the data and settings that returns a table, and a figure's
module has `draw`, a function of that table. Its `EXHIBIT` is the two with the paper's settings.
"""

from ._exhibit import Exhibit, FigureExhibit, Sources, TableExhibit
from ._reproduce import exhibits, gallery, reproduce

__all__ = [
    "Exhibit",
    "FigureExhibit",
    "Sources",
    "TableExhibit",
    "exhibits",
    "gallery",
    "reproduce",
]
