"""`priorfree compare`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from . import _options as opt


@click.command()
@click.argument("table", type=opt.INPUT)
@click.option("--samples", type=opt.INPUT, help="A sheet that gives each sample's group.")
@click.option(
    "--case",
    multiple=True,
    metavar="GROUP",
    help="A group in the sheet or, without one, a name or *pattern* in the headers. "
    "Repeat it to pool groups.",
)
@click.option("--control", multiple=True, metavar="GROUP", help="Effects are case minus control.")
@opt.choice(
    "--transform",
    ["log", "shifted-log", "none"],
    help="log2(x), log2(x + shift) or x.  [default: log for a known tool's intensities; "
    "none for other tables, unless they look linear]",
)
@click.option(
    "--shift",
    type=float,
    help="[default: the first quartile of the control's values or, if that is 0, of the "
    "positive ones]",
)
@opt.choice(
    "--zeros",
    ["missing", "values"],
    help="[default: missing among a known tool's intensities, else values]",
)
@click.option(
    "--normalise",
    "--normalize",
    type=click.Choice(["median", "none"]),
    help="Remove differences in loading or depth by medians of ratios, or keep them.  "
    "[default: none, but stop if the entire table is shifted]",
)
@click.option(
    "--replicates",
    metavar="COLUMN|auto|none",
    help="Average the runs of a group that share a value in this column of the sheet or, with "
    "auto, whose values cluster.  [default: none, but stop if the sheet or the values show "
    "repeated runs]",
)
@opt.flag("--moderate", help="Share variance across features, as limma does.")
@opt.flag(
    "--equal-variances",
    help="Pool the variances, as the paper and limma do, whatever the groups' sizes and spreads. "
    "A formula is then fitted to all of the sheet's groups.",
)
@opt.flag("--paired", help="Compare within pairs.")
@opt.name("--pair-column", help="The sheet's column that partners share.")
@opt.flag("--one-sample", help="Compare --case, or every sample, with --mean.")
@click.option("--mean", type=float, help="On the transformed scale.  [default: 0]")
@click.option("--formula", help="A linear model on the sheet's columns: '~ group + batch'.")
@opt.name("--slope", help="Score this numeric term of the formula, not groups.")
@opt.name(
    "--categorical", multiple=True, help="A term of the formula whose numbers are only labels."
)
@opt.scoring_options
@opt.output_options
@opt.choice(
    "--layout",
    ["columns", "rows", "long"],
    help="Samples in columns, samples in rows, or a row for each feature and sample.",
)
@click.option("--columns", metavar="PATTERN", help="Where the values are, such as 'iBAQ *'.")
@opt.name("--value-column", help="A long table's column of values.")
@opt.name("--sample-column", help="The column of sample names.")
@opt.name("--group-column", help="The column of groups.")
@opt.name("--annotations", multiple=True, help="One more column to keep in the results.")
@opt.name("--features", multiple=True, help="With samples in rows, a column to score.")
@opt.name("--covariates", multiple=True, help="With samples in rows, a column not to score.")
@opt.flag("--keep-flagged", help="Keep decoys, contaminants and rows with a high q-value.")
@opt.name("--samples-sheet", help="The sheet of the --samples workbook.")
@opt.table_options
def command(
    table: Path,
    samples: Path | None,
    moderate: bool,
    equal_variances: bool,
    one_sample: bool,
    mean: float | None,
    formula: str | None,
    slope: str | None,
    categorical: tuple[str, ...],
    **options: Any,
) -> None:
    """Weigh the evidence for a change in each row of a table.

    TABLE has samples in columns or in rows, or a row for each feature and sample. It may be text,
    Excel, Parquet, AnnData or a GEO series matrix. The tables of MaxQuant, DIA-NN, FragPipe,
    TMT-Integrator, Proteome Discoverer, Perseus and Olink are recognised.

    \b
    priorfree compare proteinGroups.txt --samples design.txt --case KO --control WT
    priorfree compare counts.csv --case 'KO_*' --control 'WT_*' --transform log
    """
    paired = options["paired"] or options["pair_column"] is not None
    case, control = options["case"], options["control"]
    is_incomplete = not (one_sample or slope or (case and control))
    for is_invalid, message in (
        (paired + one_sample + bool(formula) > 1, "give one of --paired, --one-sample, --formula"),
        (mean is not None and not one_sample, "--mean requires --one-sample"),
        ((slope or categorical) and not formula, "--slope and --categorical require --formula"),
        (one_sample and control, "--one-sample takes no --control"),
        (slope and (case or control), "give either --slope, or --case and --control"),
        (is_incomplete, "give --case and --control, or else --one-sample"),
    ):
        if is_invalid:
            raise click.UsageError(message)

    from .. import _designs
    from .._files import read_study
    from .._files.measurements.patterns import make_group_titles
    from .._files.measurements.study import build_matrix
    from .._preprocessing.normalisation import subtract_common_offset
    from .._preprocessing.shift import require_no_shift
    from .._preprocessing.transforms import are_ratios
    from ._comparison_outputs import Outputs, ScoredContrast

    outputs = Outputs.from_options(options, [table, samples] if samples else [table])
    scoring = opt.pop_scoring_options(options)
    # The table's shift is checked below, with the t statistics of the fitted design.
    normalise = options.pop("normalise")
    options["all_samples"] = bool(formula and (equal_variances or slope))
    study = read_study(table, samples, normalise=normalise or "none", **options)
    scoring |= {"moderate": moderate, "labels": outputs.make_labels(study)}
    if not one_sample:
        scoring["equal_variances"] = equal_variances
    read_log, selected = list(study.account), study.chosen
    titles = make_group_titles(selected)
    case_title, control_title = titles[selected.groups[0]], titles[selected.groups[-1]]
    if formula:
        from .._files.measurements.formula import read_formula_terms

        sheet, contrast = read_formula_terms(study, formula, slope, categorical)
        if not isinstance(contrast, str):
            sheet[contrast[0]] = [titles[group] for group in selected.groups]
            contrast = contrast[0], titles[contrast[1]], titles[contrast[2]]
        result = _designs.compare_model(build_matrix(study), sheet, formula, contrast, **scoring)
        confounders = selected.describe_confounders(study.n_case, study.n_control)
        modelled = {confounders.get(selected.sheet.find(term)) for term in sheet}
        read_log = [line for line in read_log if line not in modelled]
    elif one_sample:
        if mean is None and options["transform"] is None and are_ratios(study.values):
            raise ValueError(
                f"{table.name} appears to hold ratios: its values lie about 1 and none is below 0. "
                "Give --transform log, or else the --mean to compare them with"
            )
        if normalise == "median":
            offset = subtract_common_offset(study.values, mean or 0.0)
            read_log.append(f"Moved all values by {-offset:+.3g}, to centre the median feature.")
        matrix = replace(build_matrix(study), group=case_title)
        result = _designs.compare_one_sample(matrix, mean=mean or 0.0, **scoring)
        if case:
            result = replace(result, contrast=f"{case_title} − {mean or 0:g}")
    else:
        sides = (
            replace(build_matrix(study, 0, study.n_case), group=case_title),
            replace(build_matrix(study, study.n_case), group=control_title),
        )
        result = _designs.compare(*sides, paired=paired, **scoring)
        contrast = f"{case_title} − {control_title}" + ", paired" * paired
        result = replace(result, contrast=contrast)
    if normalise != "none":
        require_no_shift(table.name, result.table_shift, normalised=normalise == "median")
    outputs.write(ScoredContrast(result, study, [*read_log, f"Test: {result.describe()['test']}."]))
