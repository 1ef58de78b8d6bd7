"""List the columns that may hold samples, with the aliases of each."""

import re
from dataclasses import dataclass

from ..._messages import format_names, format_option
from ..io.table import Table
from ..names import is_identifier, matches_pattern, split_words
from ..specification import ColumnSpec

_ABUNDANCES = {"abundance", "abundances", "intensity", "area", "quantity", "lfq", "ibaq", "signal"}
_QUALITY_METRICS = {"count", "counts", "peptides", "psm", "psms", "coverage", "score", "pval", "cv"}
_UNITS = {"tpm", "fpkm", "rpkm", "cpm", "reads"}
_DERIVED = {"raw", "normalized", "normalised", "scaled", "grouped", "ratio", "log2", "log10"}
_DERIVED |= {"mean", "avg", "average", "median", "sd", "stdev", "sem"}
_EXTENSIONS = (
    r"raw|mzml|mzxml|mzdb|mgf|d[/\\]?|dia|wiff2?(?:\.scan)?|htrms|cel|rcc|bam|sam|sorted|fastq|fq"
    "|txt|tsv|csv|gz"
)
# MSFragger and STAR append these to the names of their output files.
_TOOL_SUFFIXES = r"_uncalibrated|[._]?Aligned(?:\.sortedByCoord)?\.out"
_EXTENSION = re.compile(rf"(?<=.)(?:\.(?:{_EXTENSIONS})|{_TOOL_SUFFIXES})\Z", re.IGNORECASE)
_RUN_PREFIX = re.compile(r"^\[\d+\] ")
# Proteome Discoverer names a sample by its file, any TMT channel, its type and its factors.
_STUDY_FILE = re.compile(
    r"(F\d+(?:[\W_]+1\d\d[NC]?D?)?)[\W_]+(?:n.a[\W_]+)?(?:Sample|Control)[\W_]*(.*)"
)
# MaxQuant's mark for the peptides that carry a site among 1, 2 or 3 modifications.
_MULTIPLICITY = re.compile(r"___\d+\Z")
_ABSOLUTE_PATH = re.compile(r"\.{0,2}/|.*\\|[a-z]:/", re.IGNORECASE)
_MEASURE_SUFFIX = re.compile(
    rf"(?<=.)[ ._](?:pg\.|avg_)?(?:{'|'.join(sorted(_ABUNDANCES | _UNITS))}|counts?)\Z",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    """A column's aliases. `names` starts with the full header and ends with the sample name."""

    column: int
    names: tuple[str, ...]

    @classmethod
    def parse(cls, column: int, text: str, sample: str | None = None) -> "Header":
        sample = sample or text
        match = _STUDY_FILE.fullmatch(sample)
        parts = filter(None, (*match.groups(), *re.split(r", |\.\.", match[2])) if match else ())
        name = strip_path(_MEASURE_SUFFIX.sub("", _RUN_PREFIX.sub("", sample)))
        return cls(column, (text, sample, *parts, name))

    @property
    def text(self) -> str:
        return self.names[0]

    @property
    def sample(self) -> str:
        return self.names[-1]

    @property
    def label(self) -> str:
        """The header, or the sample's name where the header is a path or an accession."""
        is_opaque = len(self.names) > 3 or "/" in self.text.replace("\\", "/")
        return self.sample if is_opaque else self.text

    @property
    def measure(self) -> frozenset[str]:
        """The words of the header that name the measured quantity."""
        vocabulary = _ABUNDANCES | _QUALITY_METRICS | _UNITS | _DERIVED
        words = vocabulary.intersection(split_words(strip_path(self.text)))
        return frozenset([*words, *_MULTIPLICITY.findall(self.text)])


def strip_path(name: str) -> str:
    """Remove a file name's directories and extensions. `C57BL/6` and `p53+/-` are unchanged."""
    stem = name
    for _ in range(3):
        stem = _EXTENSION.sub("", stem)
    if stem != name or _ABSOLUTE_PATH.match(name):
        return re.split(r"[/\\]", stem)[-1] or name
    return name


def find_sample_headers(table: Table, spec: ColumnSpec, pattern: str | None) -> list[Header]:
    """List the columns that match `pattern`, or else those with no other role in `spec`."""
    headers = _find_candidates(table, spec, pattern)
    # A GEO sample's title is an alias of its accession.
    if table.samples is None or "title" not in table.samples.names:
        return headers
    titles = table.samples.text(table.samples.names.index("title"))
    title_by_id = dict(zip(map(str.casefold, table.samples.text(0)), titles, strict=True))
    pairs = ((header, title_by_id.get(header.text.casefold())) for header in headers)
    return [Header(h.column, (*h.names, title)) if title else h for h, title in pairs]


def _find_candidates(table: Table, spec: ColumnSpec, pattern: str | None) -> list[Header]:
    named = {c: name for c, name in enumerate(table.names) if name and c != spec.roles.get("id")}
    if pattern is not None:
        named = {c: name for c, name in named.items() if matches_pattern(pattern, name)}
        if not named:
            raise ValueError(
                f"{format_option('columns', pattern)} matches no column of {table.source}, "
                f"whose columns are {format_names(table.names, 30)}"
            )
        return [Header.parse(c, name, _extract_star(pattern, name)) for c, name in named.items()]
    if spec.values:
        return [Header.parse(c, named[c], name) for c, name in spec.values.items() if c in named]
    headers = [Header.parse(c, text) for c, text in named.items() if c or not is_identifier(text)]
    assigned = {*spec.annotations, *spec.ignored, *(column for _, column in spec.flags)}
    headers = [header for header in headers if header.column not in assigned]
    measures = [header.measure for header in headers]
    if sum(bool(m & _ABUNDANCES and not m & _QUALITY_METRICS) for m in measures) > 1:
        return [h for h, m in zip(headers, measures, strict=True) if not m & _QUALITY_METRICS]
    return headers


def _extract_star(pattern: str, name: str) -> str:
    """Return the text that a pattern's only * matches: `H2`, for `iBAQ *` and `iBAQ H2`."""
    before, star, after = pattern.partition("*")
    if not star or "*" in after:
        return name
    return name[len(before) : len(name) - len(after)].strip(" ._-")
