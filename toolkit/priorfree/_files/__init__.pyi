from .estimates.reader import Estimates as Estimates
from .estimates.reader import read_estimates as read_estimates
from .io.formats import read_samples as read_samples
from .io.formats import read_table as read_table
from .io.table import Table as Table
from .io.write import write_table as write_table
from .measurements.study import Study as Study
from .measurements.study import read_study as read_study
