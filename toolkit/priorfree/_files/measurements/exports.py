"""The parts of MaxQuant's, Perseus's and Olink's exports that an `Adapter` cannot describe."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..io.table import Table
from ..names import normalise_name
from ..specification import ColumnSpec
from .headers import Header
from .reshape import build_wide

# A TMT channel's number or a SILAC label, then any experiment, then any multiplicity.
_CHANNEL = re.compile(
    r"(?P<quantity>.*?(?:intensity|corrected|ibaq))[ ._](?P<channel>\d+|[LMH])"
    r"(?:[ ._](?P<experiment>[^_].*?))?(?P<multiplicity>___\d+)?",
    re.IGNORECASE,
)
_PERSEUS_CATEGORY = re.compile(r"#!\{[CN]:(.*?)\}(.*)")
_OLINK_ANNOTATIONS = {"olinkid": "OlinkID", "assay": "Assay", "uniprotid": "UniProt"}
_OLINK_ANNOTATIONS |= {"panel": "Panel"}
_OLINK_FOOTER = re.compile(
    r"(max|plate)?lod|[lu]loq|missing(data)?freq|normali[sz]ation|assaywarning"
)
_MAX_LOG_INTENSITY = 100


def find_channel_sums(table: Table, headers: Sequence[Header]) -> list[Header]:
    """Return MaxQuant's sums over experiments (`Intensity H`) and over SILAC labels."""
    names = {normalise_name(name) for name in table.names}
    is_silac = {"intensityl", "intensityh"} <= names
    sums = set()
    for header in headers:
        if (match := _CHANNEL.fullmatch(header.text)) and match["experiment"]:
            quantity, channel, experiment, multiplicity = match.groups("")
            if channel.isdigit() and "reporter" in quantity.casefold():
                sums.add(_split_header(f"{quantity} {channel}{multiplicity}"))
            elif not channel.isdigit() and is_silac:
                sums |= {
                    _split_header(f"{quantity} {x}{multiplicity}") for x in (channel, experiment)
                }
    return [header for header in headers if _split_header(header.text) in sums]


def _split_header(text: str) -> tuple[str, ...]:
    return tuple(re.split("[ ._]", text.casefold()))


def read_perseus_rows(table: Table, spec: ColumnSpec) -> tuple[Table, ColumnSpec]:
    """Make a sample sheet of Perseus's annotation rows, such as `#!{C:Group}`."""
    if not (rows := [row for row in table.above if row[0].startswith("#!{")]):
        return table, spec
    categories = [
        (match[1], [match[2], *row[1:], *[""] * len(table.names)])
        for row in rows
        if (match := _PERSEUS_CATEGORY.fullmatch(row[0]))
    ]
    if samples := [c for c in range(len(table.names)) if any(x[c] for _, x in categories)]:
        columns = [
            (title, [x[c] for c in samples]) for title, x in [("sample", table.names), *categories]
        ]
        table = replace(table, samples=Table.of(f"the annotation rows of {table.source}", columns))
    # Perseus keeps MaxQuant's headers when it takes logarithms.
    if spec.values and not (table.numbers(list(spec.values)) > _MAX_LOG_INTENSITY).any():
        spec = replace(spec, scale="log")
    return table, spec


def read_olink_wide(table: Table) -> tuple[Table, ColumnSpec] | None:
    """Transpose the wide export of Olink's NPX Manager, or return None for any other table."""
    first_cells = list(map(normalise_name, table.texts([0], slice(8))[0]))
    start = next((r for r, key in enumerate(first_cells) if key not in _OLINK_ANNOTATIONS), 0)
    body = zip(*table.texts(range(len(table.names)), slice(start)), strict=True) if start else ()
    rows = [row for row in (*table.above, table.names, *body) if len(row) == len(table.names)]
    header_rows = {normalise_name(row[0]): row for row in rows}
    if not {"olinkid", "assay"} <= header_rows.keys():
        return None
    assays = [c for c, cell in enumerate(header_rows["olinkid"]) if cell.upper().startswith("OID")]
    features = [
        (title, [header_rows[key][c] for c in assays])
        for key, title in _OLINK_ANNOTATIONS.items()
        if key in header_rows
    ]
    keys = enumerate(map(normalise_name, table.text(0)))
    end = next((row for row, key in keys if _OLINK_FOOTER.fullmatch(key)), len(table))
    names = ["SampleID", *header_rows["assay"][1:]]
    table = replace(table.take(range(start, end)), names=names)
    others = [c for c, name in enumerate(names) if name and c not in assays]
    note = "An Olink wide export: samples are in rows, and assays in columns."
    samples = table.text(0)
    wide = build_wide(table, samples, others, features, table.numbers(assays), note)
    values = dict(enumerate(samples, len(features)))
    return wide, ColumnSpec("Olink", {"id": 0}, range(len(features)), values, scale="log")
