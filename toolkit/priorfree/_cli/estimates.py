"""`priorfree estimates`."""

import math
from pathlib import Path
from typing import Any

import click

from .._messages import format_names
from . import _options as opt


@click.command()
@click.argument("table", type=opt.INPUT)
@opt.estimate_options
@opt.name("--lower", help="The column of confidence intervals' lower limits.")
@opt.name("--upper", help="The column of their upper limits.")
@click.option(
    "--level",
    type=float,
    help="Their confidence level.  [default: the one in their header, or 0.95]",
)
@opt.name("--t", help="The column of t statistics.")
@click.option("--n", metavar="NAME|NUMBER", help="The total sample size.")
@click.option("--n-case", metavar="NAME|NUMBER", help="The size of one of two groups.")
@click.option("--n-control", metavar="NAME|NUMBER", help="The size of the other.")
@click.option(
    "--df",
    metavar="NAME|NUMBER",
    help="The degrees of freedom of t, or of estimated standard errors.  [default: the table's df "
    "column; for t, else from the sizes, or from a limma table's p-values]",
)
@opt.flag("--one-sample", "--paired", help="Each t is of the mean of n values or pairs.")
@click.option(
    "--scale",
    type=click.FloatRange(min=0, min_open=True),
    help="For a t from any other design: its noncentrality per standard deviation of effect.",
)
@opt.name("--contrast", help="Score this contrast alone, of a table's several.")
@opt.name("--contrast-column", help="The column that names the contrasts.")
@opt.flag("--complete", help="No row was selected by its result: skip the check for truncation.")
@click.option(
    "--pool/--no-pool",
    default=None,
    help="Also give the rows' common effect, Cochran's Q and the running e-value.  [default: if "
    "the rows are studies; never for genes]",
)
@opt.scoring_options
@opt.output_options
@opt.table_options
def command(
    table: Path, one_sample: bool, scale: float | None, pool: bool | None, **options: Any
) -> None:
    """Weigh the evidence in estimates or t statistics.

    TABLE has a row for each study or feature, with an estimate and its standard error, variance
    or confidence interval, with a t statistic, or with summaries of two arms. Columns with
    standard names (yi, sei, vi, OR, n1i, n2i, logFC, t, ...) are found without options. A sample
    size is never assumed.

    \b
    priorfree estimates trials.csv
    priorfree estimates topTable.csv --n-case 3 --n-control 3
    """
    from .._files.estimates.reader import read_contrasts
    from .._files.estimates.scoring import pool_table, score_estimates
    from ._comparison_outputs import Outputs, ScoredContrast

    outputs = Outputs.from_options(options, [table])
    scoring = opt.pop_scoring_options(options)
    contrasts = read_contrasts(table, **options)
    if len(contrasts) > 1 and (outputs.report or outputs.plots):
        raise ValueError(
            "a report or plot shows one contrast; choose one of "
            f"{format_names(data.contrast for data in contrasts)} with --contrast"
        )
    if scoring["null"] and len({data.is_ratio for data in contrasts}) > 1:
        raise ValueError("--null cannot apply to both ratios and differences; give --contrast")
    scored = []
    for data in contrasts:
        scoring["labels"] = outputs.make_labels(data)
        result, lines = score_estimates(data, one_sample, scale, **scoring)
        pooled, pooling_lines = pool_table(data, result, pool, **scoring)
        read_log, columns = data.account + lines + pooling_lines, pooled.columns() if pooled else {}
        scored.append(ScoredContrast(result, data, read_log, pooled, columns))
    # In the combined table, the contrasts that were not pooled have missing numbers.
    names = dict.fromkeys(name for contrast in scored for name in contrast.extra_columns)
    for index, contrast in enumerate(scored):
        columns = dict.fromkeys(names, [math.nan] * len(contrast.result))
        scored[index] = contrast._replace(extra_columns={**columns, **contrast.extra_columns})
    outputs.write(*scored)
