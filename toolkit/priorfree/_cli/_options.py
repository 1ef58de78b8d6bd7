"""Option constructors, and the options that several commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])
INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
DIRECTORY = click.Path(path_type=Path)
# Each KIND of `--plot`, and its function in `priorfree.plots`.
PLOTS = {
    "volcano": "volcano",
    "ranked": "ranked_bits",
    "forest": "forest",
    "sensitivity": "weight_sensitivity",
    "pca": "principal_components",
}

# Variants of the `click.option` decorator.
flag = partial(click.option, is_flag=True)
name = partial(click.option, metavar="NAME")
output = partial(click.option, type=OUTPUT)
top = partial(click.option, "--top", type=click.IntRange(min=0), default=10)
list_flag = partial(flag, "--list", "list_only")
directory = partial(click.option, "--out", type=DIRECTORY, help="The output directory.")


def choice(declaration: str, choices: list[str], **settings: Any) -> Callable[[Any], Any]:
    return click.option(declaration, type=click.Choice(choices), **settings)


def _combine(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


table_options = _combine(
    name("--id-column", help="The column of identifiers."),
    name("--sheet", help="The workbook's sheet, or the AnnData layer."),
    choice("--decimal", [".", ","], help="The decimal mark, if the numbers are ambiguous."),
    click.option(
        "--missing",
        multiple=True,
        metavar="TEXT",
        help="Text that marks a missing number, such as '<LOD' or -999. Can be repeated.",
    ),
)

estimate_options = _combine(
    name("--estimate", help="The column of estimates."),
    name("--se", help="The column of standard errors."),
    name("--variance", help="The column of sampling variances."),
    click.option(
        "--ratio/--no-ratio",
        default=None,
        help="Whether the estimates are ratios, to be logged.  "
        "[default: inferred from their header or intervals]",
    ),
)

scoring_options = _combine(
    choice(
        "--side",
        ["two-sided", "greater", "less"],
        default="two-sided",
        help="Where the alternative lies, relative to the null.",
    ),
    click.option(
        "--null",
        type=(float, float),
        metavar="LOW HIGH",
        help="An interval of effects too small to matter: in standard deviations for t "
        "statistics, in their own units for estimates, such as 0.8 1.25 for ratios.  "
        "[default: no effect]",
    ),
    choice(
        "--weights",
        ["others", "null", "both"],
        help="What carries the weight of one extra observation.  "
        "[default: others for compare, null for estimates]",
    ),
    choice(
        "--method",
        ["exact", "approximate"],
        default="exact",
        help="Exact normalisers, or the paper's approximation.",
    ),
)

output_options = _combine(
    output("--out", help="Write every row, in input order: .csv .tsv .xlsx .parquet."),
    output("--report", help="Write one self-contained .html page."),
    click.option(
        "--plot",
        "plots",
        type=(click.Choice(list(PLOTS)), OUTPUT),
        multiple=True,
        metavar="KIND FILE",
        help=f"Draw a plot ({', '.join(PLOTS)}) as .png, .pdf or .svg. Can be repeated.",
    ),
    top(help="Rows in the ranked summary."),
)


def pop_options(options: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: options.pop(key) for key in keys}


def pop_scoring_options(options: dict[str, Any]) -> dict[str, Any]:
    return pop_options(options, "side", "null", "weights", "method")


def format_command_line() -> str:
    """Return the running command, with the options that the user passed, quoted for a shell."""
    import shlex

    context = click.get_current_context()
    parts = ["priorfree", str(context.info_name)]
    for parameter in context.command.params:
        key = str(parameter.name)
        if context.get_parameter_source(key) is click.core.ParameterSource.COMMANDLINE:
            values = context.params[key] if parameter.multiple else [context.params[key]]
            for value in values:
                if isinstance(parameter, click.Option):
                    parts.append(parameter.opts[0])
                if value is not True:
                    parts += map(str, value if isinstance(value, tuple) else [value])
    return shlex.join(parts)
