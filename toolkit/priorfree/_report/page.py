"""Render the report's template from a comparison."""

import base64
import hashlib
import math
import os
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from .._atomic import replacing
from .._designs import Comparison, PooledEstimate, count_grades, wording
from ..plots._names import find_name_column, get_point_names
from . import figures, summary
from .table import make_columns, select_rows

MAX_TABLE_ROWS = 200_000


def write_report(
    result: Comparison | PooledEstimate,
    path: str | os.PathLike[str],
    *,
    annotations: Mapping[str, Sequence[str]] | None = None,
    settings: Mapping[str, str] | None = None,
    account: Sequence[str] = (),
    scale: str | None = None,
    pooled: PooledEstimate | None = None,
) -> None:
    """Write one HTML page that summarises the result, with plots and a filterable table.

    The page loads nothing from elsewhere. Past 200,000 features its table holds that many with
    the most bits, and says so; the plots and counts cover them all. Up to 200 estimates from
    `compare_estimates` or `compare_statistics` are shown as studies, in a forest plot.

    Parameters
    ----------
    result
        From `compare` or one of its relatives, or from `pool_estimates`.
    path
        The file to write. It is replaced only once the page is complete.
    annotations
        Further text columns, one entry per feature in input order. One with the word "gene" in
        its heading names the points in the plots.
    settings
        Names and values to list beside those of the analysis, such as the input files.
    account
        Sentences on how the data were read.
    scale
        Words for the effect's scale, such as "on the log2 scale".
    pooled
        The common effect of the rows of a `Comparison`, to show with them.

    Returns
    -------
    None
    """
    if isinstance(result, PooledEstimate):
        pooled = result
        result = pooled.studies
    if not isinstance(result, Comparison):
        raise ValueError(
            f"result must come from compare or its relatives, got {type(result).__name__}"
        )
    row_count = len(result.bits)
    if pooled is not None and len(pooled.studies) != row_count:
        raise ValueError(
            f"pooled must have the result's {row_count} rows, got {len(pooled.studies)}"
        )
    texts = {str(k): _convert_texts(k, v, row_count) for k, v in (annotations or {}).items()}
    labels = range(row_count) if result.labels is None else result.labels
    identifiers = _convert_texts("labels", labels, row_count)
    text_columns = [(str(getattr(labels, "name", None) or "feature"), identifiers), *texts.items()]
    names, rows = get_point_names(identifiers, texts), select_rows(result, MAX_TABLE_ROWS)
    images = figures.render_images(result, names, pooled)
    columns = make_columns(result, pooled, text_columns, find_name_column(identifiers, texts), rows)
    data = {
        "columns": columns,
        "names": [names[row] for row in rows],
        "points": [] if images[0].points is None else _serialise_points(images[0].points[rows]),
    }
    check = result.sample_check
    warnings = check.notes() if check else []
    versions = {name: version(name) for name in ("priorfree", "numpy", "scipy", "matplotlib")}
    script = _read_asset("report.js")
    template = jinja2.Template(
        _read_asset("report.html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    with replacing(path) as temporary_path:
        page = template.render(
            title=summary.make_title(result, pooled),
            effect=wording.describe_effect(result, scale),
            hypotheses=wording.describe_hypotheses(result),
            bits_paragraphs=wording.describe_bits(result),
            findings=summary.count_findings(result),
            finding_terms=summary.describe_findings(result),
            p_value_paragraphs=[*summary.describe_error_control(result), wording.P_VALUE_NOTE],
            is_study_list=summary.is_study_list(result),
            pooled=pooled,
            pooled_studies=pooled and summary.tabulate_pooled_studies(pooled, names),
            running_image=figures.render_running_e_value(pooled),
            sample_warnings=warnings,
            sample_summary=check and check._summarise(),
            sample_image=figures.render_samples(result),
            one_group_tables=summary.tabulate_one_group_features(result.one_group_features, names),
            row_count=row_count,
            table_row_count=len(rows),
            statuses=Counter(result.status).most_common(),
            grades=count_grades(result),
            notes=[note for note in result.notes() if note not in warnings],
            read_log=[account] if isinstance(account, str) else account,
            images=images,
            data=data,
            settings={**result.describe(), **(settings or {})},
            versions={"Python": platform.python_version(), **versions},
            style=_read_asset("report.css"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        temporary_path.write_text(page, encoding="utf-8", errors="replace", newline="\n")


def _read_asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _convert_texts(name: str, values: Any, row_count: int) -> list[str]:
    if len(values) != row_count:
        raise ValueError(
            f"annotations[{name!r}] must have {row_count} entries, one per feature, "
            f"got {len(values)}"
        )
    missing = (None, "nan", "<NA>")
    return [
        v if isinstance(v, str) else "" if v is None or str(v) in missing else str(v)
        for v in values
    ]


def _serialise_points(points: NDArray[np.float64]) -> list[list[float] | None]:
    """Convert the coordinates to lists, with None for a row that is not drawn."""
    return [point if math.isfinite(sum(point)) else None for point in points.round(4).tolist()]
