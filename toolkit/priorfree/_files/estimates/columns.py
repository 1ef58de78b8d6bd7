"""Find the columns of estimates, uncertainties and sample sizes in a table of results."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Literal

from ..._messages import format_names, format_option, quote_text
from ..io.number_format import is_missing
from ..io.table import Table
from ..names import GENES, is_identifier, normalise_name, split_words
from ..specification import (
    Adapter,
    ColumnSpec,
    Flag,
    apply_adapters,
    find_columns,
    get_role,
    require_one_column,
)

RowKind = Literal["studies", "features", "unknown"]

RATIO_HEADERS = (
    "(a|adj|adjusted|crude)?(or|rr|hr|irr|(odds|risk|hazard|haz|rate)ratio|relativerisk) "
    "ratio exp(b|coef) foldchange"
)
# Words that name a difference or a logarithm, neither of which is a ratio.
DIFFERENCE_HEADERS = (
    "yi te b beta coef(ficient)? slope [sw]?md rd (mean)?diff(erence)?s? change (em|ls)?mean "
    "(log(2|10)?|ln)(or|rr|hr|fc|foldchange|odds|ratio)? hedges cohens? [dg]"
)
LOG_SE = "se(log|ln)(or|rr|hr) (log|ln)(or|rr|hr)?se"
DF = "df(total)? degreesoffreedom"
LEVEL = "(80|9[059])"
_BOUND = f"(or|rr|hr)?{LEVEL}?(ci|conf|confint)?{LEVEL}?(%s)(ci|cl|limit|bound)?{LEVEL}?(ci)?"

# Standard headers, in the syntax of `Adapter`. Earlier strings take precedence.
_STANDARD_NAMES = {
    "estimate": (
        "yi te estimates? est effect(size|estimate)? treatmenteffect",
        "log2?fc log2foldchange beta coef(ficient)? smd md es",
        "(mean)?difference diff (log|ln)(or|rr|hr) y mean",
        "emmean lsmean",
        RATIO_HEADERS,
    ),
    "se": (f"se(i|te|m|beta|coef)? stderr(or)? standarderror lfcse {LOG_SE}",),
    "variance": ("vi var(iance)? samplingvariance",),
    "lower": (f"{_BOUND % 'lower|low|lb|ll'} (asymp)?lc[il]{LEVEL}? l{LEVEL} ci(l|start) 0*25",),
    "upper": (f"{_BOUND % 'upper|high|ub|ul'} (asymp)?uc[il]{LEVEL}? u{LEVEL} ci(u|r|end) 0?975",),
    "t": ("t(value|stat|statistic|ratio)?",),
    "z": ("z(value|ratio|val|score)? stat(istic)?",),
    "df": (DF,),
    "p-value": ("p(val|value)?",),
    "adjusted": ("adj(usted)?p(val|value)? p(val|value)?adj(ust|usted)? fdr bh qval(ue)?",),
    "n": ("n(i|total|obs)? totaln samplesize",),
}
_GROUP_SIZES = (
    *("n1i n2i", "n1 n2", "n[et] nc", "ncases? ncontrols?", "ntreat(ment|ed) ncontrol"),
    *("total1 total2", "experimentaln controln"),
)

# An estimate and its interval in one cell, or the interval alone: 1.00 (0.82 to 1.22).
_NUMBER = r"([-−+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)"
_INTERVAL = (
    rf"(?:{_NUMBER}\s*(?=[(\[]))?[(\[]?{_NUMBER}(?:\s*(?:to|[,;–])\s*|-|\s-\s){_NUMBER}[)\]]?"
)
_INTERVAL_HEADER = r"(?i)(.*?)[\W_]*((?:\d\d)?[ %._]*(?:(?<![a-z])ci|confidence.interval)[\W\d]*)"

_ADAPTERS = (
    Adapter("limma", ["aveexpr adjpval"], scale="log"),
    Adapter("limma", ["logfc", "t", "b"], scale="log"),
    Adapter("DESeq2", ["log2f(oldchange|c)", "lfcse"], scale="log"),
    Adapter("edgeR", ["logfc", "logcpm", "f"], {"estimate": "logfc", "F": "f"}, scale="log"),
    Adapter("MSstats", ["log2fc", "label", "df"], {"id": "protein", "contrast": "label"}),
    Adapter("meta", ["studlab", "te"], {"id": "studlab"}, ignored="comparison label", scale="log"),
    # RevMan's df, Q and Z are those of a meta-analysis, and fill only its pooled rows.
    Adapter(
        "RevMan",
        ["effectestimate", "cistart"],
        {"id": "name", "contrast": "comparisonnumber", "outcome": "outcomenumber"},
        flags=[
            Flag("pooled", "datatype df q z", lambda cell: not is_missing(cell)),
            Flag("without an estimate", "effectestimate", lambda cell: not cell),
        ],
        ignored="df z",
    ),
    # Here `Mean` is the effect, and `Variance` that of Peto's O − E.
    Adapter(
        "RevMan",
        ["analysisnumber", "mean", "cistart"],
        {"id": "study", "contrast": "analysisgroup", "outcome": "analysisnumber"},
        annotations="analysisname subgroup",
        ignored="variance",
    ),
    # Beside a measure of heterogeneity, df is that of Cochran's Q.
    Adapter("", ["i2q? tau2"], ignored="df"),
)

# The arguments of meta's metacont and metabin, and of metafor's escalc.
_ARM_SIZES = {"n-case": "ne n1i", "n-control": "nc n2i"}
_ARM_EVENTS = {"events-case": "evente ai", "events-control": "eventc ci"}
_ARM_MEANS = {"mean-case": "meane m1i", "mean-control": "meanc m2i"}
_ARM_LAYOUTS = (
    _ARM_MEANS | {"sd-case": "sde sd1i", "sd-control": "sdc sd2i"} | _ARM_SIZES,
    _ARM_EVENTS | _ARM_SIZES,
    _ARM_EVENTS | {"non-events-case": "bi", "non-events-control": "di"},
)
_ARM_ADAPTERS = [Adapter("", list(roles.values()), roles) for roles in _ARM_LAYOUTS]

_STUDY_HEADERS = "studlab slab (study|trial)(id|name|label|no|number)?s? (first)?authors?(year)?"
_OUTCOME_HEADERS = "outcome endpoint (effect)?measure units?"
_FEATURE_HEADERS = (
    f"{' '.join(GENES)} (gene|protein|probe|feature|transcript|peptide|metabolite)(id|name)?s? "
    "entrez(id)? ensembl.* snp rsid"
)


class MissingColumnError(ValueError):
    """A required column was not specified, and has no standard header."""


def is_screen(table: Table) -> bool:
    """Return whether the table is from a tool that tests every measured feature, such as limma."""
    return bool(find_columns(table, "log2?f(oldchange|c) aveexpr adjpval"))


def _is_varying(table: Table, headers: str) -> bool:
    columns = find_columns(table, headers)
    return any(len(set(map(str.casefold, set(table.text(c)))) - {""}) > 1 for c in columns)


def has_feature_identifiers(table: Table) -> bool:
    return _is_varying(table, _FEATURE_HEADERS)


def classify_rows(table: Table, spec: ColumnSpec) -> RowKind:
    """Return whether the rows are features such as genes, or distinct studies of one effect."""
    if has_feature_identifiers(table):
        return "features"
    columns = find_columns(table, _STUDY_HEADERS)
    if not columns and "id" in spec.roles and (spec.tool == "RevMan" or has_arm_summaries(spec)):
        columns = [spec.roles["id"]]
    # Several rows of one study are correlated.
    if columns and len(set(table.text(columns[0])) - {""}) == len(table):
        return "unknown" if _is_varying(table, _OUTCOME_HEADERS) else "studies"
    return "features" if is_screen(table) else "unknown"


def has_arm_summaries(spec: ColumnSpec) -> bool:
    return bool(spec.roles.keys() & {"mean-case", "events-case"})


def assign_effect_roles(
    table: Table, named: Mapping[str, str], excluded: Collection[str]
) -> ColumnSpec:
    """Call `assign_roles`. If the table has no estimates, assign the summaries of two arms."""
    try:
        return assign_roles(table, named, excluded)
    except MissingColumnError:
        spec = apply_adapters(table, _ARM_ADAPTERS, **named)
        if not has_arm_summaries(spec) or named.keys() & {
            "estimate",
            "se",
            "variance",
            "lower",
            "t",
        }:
            raise
    roles = dict(spec.roles)
    if "contrast" not in roles:
        roles |= _find_contrasts(table, roles.get("id"), set(roles.values()))
    return replace(spec, roles=roles)


def split_interval_column(table: Table) -> Table:
    """Replace a column of cells such as `1.0 (0.8 to 1.2)` with a column for each number."""
    if find_columns(table, *_STANDARD_NAMES["lower"]):
        return table
    for column, name in enumerate(table.names):
        header = re.fullmatch(_INTERVAL_HEADER, name)
        cells = table.glance[column] if header and table.is_text(column) else ()
        if not (header and any(re.fullmatch(_INTERVAL, cell) for cell in cells)):
            continue
        columns = list(zip(table.names, table.texts(range(len(table.names))), strict=True))
        matches = ((re.fullmatch(_INTERVAL, cell), cell) for cell in columns.pop(column)[1])
        parts = [match.groups("") if match else ("", cell, cell) for match, cell in matches]
        level = re.sub(r"\D", "", header[2])
        names = header[1] or "estimate", *(f"{limit} {level}" for limit in ("lower", "upper"))
        added = zip(names, map(list, zip(*parts, strict=True)), strict=True)
        split = Table.of(table.source, [*columns, *(pair for pair in added if any(pair[1]))])
        return replace(table, names=split.names, cells=split.cells)
    return table


def assign_roles(table: Table, named: Mapping[str, str], excluded: Collection[str]) -> ColumnSpec:
    """Assign each role a column: the one in `named`, else the tool's, else a standard header.

    Roles in `excluded` are not searched for, because they are constants or are not needed.
    """
    spec = apply_adapters(table, _ADAPTERS, **named)
    explicit = set(map(get_role, named))
    roles = {role: c for role, c in spec.roles.items() if role in explicit or role not in excluded}

    def find_role(role: str, *, optional: bool = False) -> bool:
        """Assign `role` if possible. Several candidates are an error unless it is `optional`."""
        for names in () if role in roles or role in excluded else _STANDARD_NAMES[role]:
            columns = set(_find_nonempty(table, names)) - {*roles.values(), *spec.ignored}
            # coxph writes exp(-coef) beside exp(coef).
            columns = {c for c in columns if "(-" not in table.names[c]}
            columns = {c for c in columns if role != "n" or not _is_row_number(table, c)}
            if columns:
                if len(columns) == 1 or not optional:
                    roles[role] = require_one_column(table, role, sorted(columns))
                break
        return role in roles

    if explicit & {"se", "variance", "lower", "t"} or "t" in excluded:
        roles.pop("F", None)
    is_limma = spec.tool == "limma"
    has_uncertainty = bool(roles.keys() & {"se", "variance", "t", "F"})
    if is_limma and "t" in roles:
        roles = _find_t_companions(table, roles["t"]) | roles
        excluded = (*excluded, "p-value", "adjusted")
    elif not has_uncertainty and "lower" not in roles:
        has_uncertainty = find_role("se") or find_role("variance")
        # A standard error beside degrees of freedom was estimated, so cannot be taken as known.
        if is_limma or "df" in excluded or "df" in roles or not has_uncertainty or find_role("df"):
            has_uncertainty |= find_role("t")
    for role in () if roles.keys() & {"t", "F"} else ("lower", "upper"):
        find_role(role, optional=has_uncertainty)
    if not roles.keys() >= {"lower", "upper"}:
        roles = {role: c for role, c in roles.items() if role not in ("lower", "upper")}
    if not has_uncertainty and "lower" not in roles:
        se, var, lower, upper, t = map(format_option, ("se", "variance", "lower", "upper", "t"))
        raise MissingColumnError(
            f"{table.source} has no standard errors, variances, confidence intervals or t "
            f"statistics under a standard header; name one of {format_names(table.names, 30)} "
            f"with {se}, {var}, {lower} and {upper}, or {t}"
        )
    if not find_role("estimate") and "t" not in roles:
        raise MissingColumnError(
            f"{table.source} has no column of estimates under a standard header; "
            f"name one of {format_names(table.names, 30)} with {format_option('estimate')}"
        )
    if "variance" not in roles:
        find_role("df")
    elif "variance" not in explicit:
        _check_variance(table, roles["estimate"], roles["variance"])
    if not {"n", "n-case"} & {*roles, *excluded}:
        # A t statistic needs both group sizes; a standard error needs only their sum.
        sizes = _find_size_columns(table)
        if sizes and ({"t", "F", "df"} & {*roles, *excluded} or not find_role("n")):
            roles["n-case"], roles["n-control"] = sizes
        else:
            find_role("n")
    for role in ("z", "p-value", "adjusted"):
        find_role(role, optional=True)
    if "contrast" not in (*roles, *excluded):
        roles |= _find_contrasts(table, roles.get("id"), {*roles.values(), *spec.ignored})
    return replace(spec, roles=roles)


def find_df_columns(table: Table) -> list[int]:
    """Return the columns of degrees of freedom, excluding those of heterogeneity tests."""
    ignored = apply_adapters(table, _ADAPTERS).ignored
    return [column for column in _find_nonempty(table, DF) if column not in ignored]


def _find_nonempty(table: Table, names: str) -> list[int]:
    """Return the columns that match `names` and have at least one value."""
    return [c for c in find_columns(table, names) if not all(map(is_missing, table.text(c)))]


def find_contrast_t_columns(table: Table) -> dict[str, str]:
    """Map each contrast to its t column, in the output of limma's write.fit."""
    if find_columns(table, "t") or not find_columns(table, "aveexpr"):
        return {}
    return {name[2:]: name for name in table.names if re.match(r"[tT][._ ].", name)}


def _find_t_companions(table: Table, column: int) -> dict[str, int]:
    """Find the columns of one t: `Coef.KO` for `t.KO`, or DEqMS's `sca.P.Value` for `sca.t`."""
    parts = re.fullmatch(r"()t([._ ].+|)|(.+[._ ])t()", table.names[column], re.IGNORECASE)
    before, after = [part for part in parts.groups() if part is not None] if parts else ("", "")
    regex = re.compile(f"{re.escape(before)}(.+){re.escape(after)}")
    names = [match[1] if (match := regex.fullmatch(name)) else "" for name in table.names]
    standard = {"estimate": "logfc coef", "p-value": "pvalue", "adjusted": "adjpval pvalueadj"}
    return {role: c for role, keys in standard.items() for c in find_columns(names, keys)[:1]}


def _find_contrasts(table: Table, id_column: int | None, assigned: set[int]) -> dict[str, int]:
    """Find a contrast column, by its header or because the features repeat across its values."""
    texts = [c for c in range(len(table.names)) if table.is_text(c) and c not in assigned]
    titled = _find_nonempty(table, "contrasts? comparisons?")
    standard = [c for c in (*titled, *_find_nonempty(table, "label term")) if c not in assigned]
    named = [c for c, name in enumerate(table.names) if is_identifier(name) and c not in standard]
    for column in (*standard, *texts * is_screen(table)):
        if 2 * len(set(cells := table.text(column))) > len(table):
            continue
        key = next((c for c in (id_column, *named, *texts) if c not in (None, column)), None)
        labels = cells if key is None else table.text(key)
        pairs = len(set(zip(labels, cells, strict=True)))
        repeats = pairs > 1.2 * len(set(labels)) and (column in standard or pairs == len(table))
        if column in titled or (repeats and len(set(labels)) >= len(set(cells))):
            return {"contrast": column}
    return {}


def _is_row_number(table: Table, column: int) -> bool:
    return len(table) > 1 and table.text(column) == list(map(str, range(1, len(table) + 1)))


def _check_variance(table: Table, estimate: int, variance: int) -> None:
    """Reject a `variance` beside a `mean`: it is usually n times the variance of the mean."""
    name, estimate_key = table.names[variance], normalise_name(table.names[estimate])
    if estimate_key in ("mean", "average") and normalise_name(name) in ("variance", "var"):
        raise ValueError(
            f"{quote_text(name)} in {table.source} could be the variance of the observations or "
            f"of their mean. If it is the mean's, give {format_option('variance', name)}; if not, "
            "add a column 'se' of √(variance / n)"
        )


def _find_size_columns(table: Table) -> list[int]:
    for pair in _GROUP_SIZES:
        if len(sizes := _find_nonempty(table, pair)) == 2:
            return sizes

    def parse_arm(name: str, measure: str) -> tuple[str, ...] | None:
        parts = split_words(name)
        remainder = tuple(part for part in parts if not re.fullmatch(measure, part))
        return remainder if 0 < len(remainder) < len(parts) else None

    # Drug_n is the size of an arm if there is a Drug_mean; n_events is not.
    arms = {parse_arm(name, "m|mean") for name in table.names} - {None}
    sizes = [c for c, name in enumerate(table.names) if parse_arm(name, "n") in arms]
    return sizes if len(sizes) == 2 else []
