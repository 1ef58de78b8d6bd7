"""`priorfree shell`."""

from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import click

from . import _options as opt


@click.command()
@click.argument("table", type=opt.INPUT)
@click.option(
    "--hypothesis",
    "hypotheses",
    multiple=True,
    metavar="TEXT",
    help='Such as "A = B", "A >= B >= C", "A / B >= 2" or "abs(A - B) <= 1 or C >= max(A, B)". '
    "Can be repeated.  [default: all equal]",
)
@click.option(
    "--given",
    metavar="TEXT",
    help="A statement that is sure, written like a hypothesis. Dempster's rule combines it with "
    "the data, and the conflict is shown.",
)
@opt.flag(
    "--isotropic",
    help="Add the ordinary probability of each hypothesis, under a uniform orientation.",
)
@click.option(
    "--contrast",
    "contrasts",
    multiple=True,
    metavar="TEXT",
    help='Give an interval for a sum such as "A - (B + C)/2". Can be repeated.  '
    "[default: each mean]",
)
@opt.flag("--pairwise", help="Show the differences between pairs of means.")
@opt.flag("--ranks", help="Show intervals for the ranks, and which could be best.")
@opt.choice("--best", ["largest", "smallest"], default="largest", help="Which mean has rank 1.")
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.05,
    help="The intervals hold together with probability at least 1 - alpha.",
)
@opt.estimate_options
@click.option(
    "--df",
    type=float,
    metavar="NUMBER",
    help="The degrees of freedom of the variance that the standard errors share.  [default: the "
    "table's df column, or else inf, a known variance]",
)
@click.option(
    "--covariance",
    type=opt.INPUT,
    help="A square table of the estimates' covariances, headed by their labels.",
)
@opt.choice("--correlation", ["unknown"], help="Allow normal errors with any correlation.")
@opt.name("--group", help="For raw observations: the column of groups.")
@opt.name("--value", help="For raw observations: the column of values.")
@click.option(
    "--columns",
    multiple=True,
    metavar="PATTERN",
    help="For raw observations with a column for each group: those columns. * stands for any "
    "text. Can be repeated.",
)
@opt.flag("--equal-variances", help="For raw observations: pool the groups' variances.")
@opt.output("--out", help="Write the triples: .csv .tsv .xlsx .parquet.")
@opt.output("--intervals-out", help="Write every interval.")
@opt.output("--pairwise-out", help="Write every pair, beside the usual and Bonferroni tests.")
@opt.output("--ranks-out", help="Write the interval for every rank.")
@opt.output("--plot", help="Draw the triples as .png, .pdf or .svg.")
@opt.output("--ranks-plot", help="Draw the intervals for the ranks.")
@opt.top(help="Intervals, pairs and ranks to show.")
@opt.table_options
def command(
    table: Path,
    hypotheses: tuple[str, ...],
    given: str | None,
    isotropic: bool,
    contrasts: tuple[str, ...],
    pairwise: bool,
    ranks: bool,
    best: Literal["largest", "smallest"],
    alpha: float,
    top: int,
    **options: Any,
) -> None:
    """Assess hypotheses about many means at once.

    Each gets three probabilities: for (p), against (q) and "don't know" (r). The one
    assumption is that the squared standardised errors sum to a chi-squared variable, as they do
    if they are independent and normal. For correlated estimates, give --covariance, or
    --correlation unknown.

    TABLE has a row for each mean, with its estimate and its standard error or variance. Or it has
    raw observations by group, and each group has its own variance.

    \b
    priorfree shell means.csv --hypothesis "A = B" --hypothesis "A >= B or A >= C"
    priorfree shell coefficients.csv --covariance vcov.csv --df 20 --contrast "x1 - x2"
    priorfree shell plots.csv --group variety --value yield --pairwise --ranks
    """
    from .._files.means.reader import read_means
    from . import _shell_outputs as outputs

    names = (field.name for field in fields(outputs.ShellOutputs))
    files = outputs.ShellOutputs(**opt.pop_options(options, *names))
    files.check([path for path in (table, options["covariance"]) if path])
    pairwise = pairwise or bool(files.pairwise_out)
    ranks = ranks or bool(files.ranks_out or files.ranks_plot)
    if given is not None and (isotropic or pairwise or ranks):
        raise ValueError(
            "--given applies to hypotheses and intervals; ask for --isotropic, pairs and ranks "
            "in a run without it"
        )
    posterior, read_log = read_means(table, **options)
    click.echo("\n".join(read_log), err=True)

    regions = [posterior.hypothesis(text) for text in hypotheses or ["all equal"]]
    conditional = None if given is None else posterior.given(given)
    # If intervals are requested but undefined under `--given`, `intervals` raises the reason.
    has_intervals = (
        contrasts or files.intervals_out or not conditional or conditional._find_equalities()
    )
    results = outputs.ShellResults(
        [(conditional or posterior).assess(region) for region in regions],
        [posterior.isotropic(region) for region in regions if isotropic],
        (conditional or posterior).intervals(contrasts or None, alpha) if has_intervals else None,
        posterior.pairwise(alpha).reset_index(drop=True) if files.pairwise_out else None,
        posterior.ranks(alpha, best=best) if ranks else None,
    )
    sections = [outputs.format_triples(results.triples, results.isotropic)]
    if conditional is not None:
        sections.append(outputs.format_conflict(conditional))
    if top and results.intervals is not None:
        sections.append(outputs.format_intervals(results.intervals, alpha, top))
    if top and pairwise:
        sections.append(outputs.format_pairs(posterior.pairwise(alpha, top=top), posterior.k))
    if top and results.ranks is not None:
        sections.append(outputs.format_ranks(results.ranks, alpha, best, top))
    files.write(results)
    click.echo("\n" + "\n\n".join(sections))
    if files.paths:
        click.echo(f"\nWrote {', '.join(map(str, files.paths))}.", err=True)
