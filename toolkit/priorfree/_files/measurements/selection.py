"""Determine a table's column roles and layout, and select its samples."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ..._messages import format_names, format_option
from ..io.formats import read_unique_sheet
from ..io.table import Table
from ..names import GENES, fold_case, is_identifier
from ..specification import ColumnSpec, apply_adapters, find_columns, require_one_column
from . import exports, reshape
from .adapters import ADAPTERS
from .headers import find_sample_headers
from .patterns import compute_matched_fraction, select_all_samples, select_by_pattern
from .reshape import COVARIATES, GROUPS, ReshapedTable, depends_on
from .sample_sheets import describe_columns, select_by_sheet
from .samples import UNIT_HEADERS, Group, Samples, contains_groups, format_group

# Standard headers, in the syntax of `Adapter`.
_SAMPLES = "samples?(id|name)? r?(run|filename)"
_FEATURES = (
    "(feature|probe|protein|peptide|metabolite|compound|lipid|analyte|assay|target)"
    "(id|name|group)?s? "
    f"pgproteingroups geneid {' '.join(GENES)} accession mz"
)
_VALUES = (
    "values? (log2?)?(intensit(y|ies)|abundance|expression) pgquantity counts? (peak)?area "
    "conc(entration)? tpm cpm fpkm c[tq]"
)
Selection = tuple[Table, ColumnSpec, Samples]


@dataclass(frozen=True)
class StudyOptions:
    """The arguments of `read_study` that determine the layout and the samples."""

    groups: Sequence[Group]
    sheets: list[Table]
    annotations: Sequence[str]
    features: Sequence[str]
    covariates: Sequence[str]
    all_samples: bool
    keep_flagged: bool
    layout: str | None
    columns: str | None
    id_column: str | None
    value_column: str | None
    sample_column: str | None
    group_column: str | None
    pair_column: str | None
    replicates: str | None

    def select(self, table: Table) -> Selection:
        """Return the table with features in rows, and its samples: cases, controls, then others.

        Samples are searched for among the headers, and failing that among the cells.
        """
        named = {"id_column": self.id_column, "value_column": self.value_column}
        spec = apply_adapters(table, ADAPTERS, **named)
        annotated = [table.find(name, format_option("annotations")) for name in self.annotations]
        flags = () if self.keep_flagged else spec.flags
        spec = replace(spec, annotations=[*spec.annotations, *annotated], flags=flags)
        table, spec = exports.read_perseus_rows(spec.drop_flagged_rows(table), spec)
        if self.layout in (None, "rows") and (olink := exports.read_olink_wide(table)):
            if self.columns or self.features or self.covariates:
                options = ", ".join(map(format_option, ("columns", "features", "covariates")))
                raise ValueError(
                    f"{options} do not apply to {table.source}, whose features are its Olink assays"
                )
            return self._select_samples(*olink)
        may_stack = not (self.layout or self.sheets or self.id_column or spec.tool)
        if may_stack and (stacked := reshape.stack_group_columns(table, self.groups)):
            return self._select_samples(*stacked)
        if self.sample_column and not self.sheets and table.samples is None:
            table.find(self.sample_column, format_option("sample_column"))
        if self.value_column and self.layout not in (None, "long"):
            layout = format_option("layout", "long")
            raise ValueError(f"{format_option('value_column')} requires {layout}")
        if self.layout in ("rows", "long") or (not self.layout and spec.roles.keys() - {"id"}):
            return self._select_samples(*self._reshape(table, spec, self.layout or "long"))
        infer_layout = not (self.layout or spec.tool or table.samples)
        try:
            selection = self._select_samples(reshape.extract_label_rows(table, self.groups), spec)
        except ValueError as error:
            if not infer_layout:
                raise
            return self._select_samples(*self._reshape(table, spec, None, error))
        if infer_layout and not (self.sheets or self.columns or selection[0].samples):
            labels = map(table.text, find_columns(table, GROUPS if self.groups else _SAMPLES))
            if any(not self.groups or contains_groups(cells, self.groups) for cells in labels):
                raise ValueError(
                    f"the samples of {table.source} could be its columns or its rows; give "
                    f"{format_option('layout', 'columns')} or {format_option('layout', 'rows')}"
                )
        return selection

    def _reshape(
        self, table: Table, spec: ColumnSpec, layout: str | None, error: ValueError | None = None
    ) -> tuple[Table, ColumnSpec]:
        """Transpose or pivot the table. Raise `error` if no `layout` can be inferred."""
        named, standard = self._find_sample_columns(table, spec), find_columns(table, _SAMPLES)
        sample, groups = next(iter(named or standard), None), self._find_group_columns(table)
        if layout != "rows" and (roles := _find_long_roles(table, spec, sample, groups, layout)):
            keep_repeats = _find_optional(table, self.replicates) == [roles["sample"]]
            return reshape.pivot_long(table, replace(spec, roles=roles), keep_repeats)
        # A first column of genes rules out rows, though another may hold the groups' names.
        has_features = 0 in find_columns(table, _FEATURES) and 0 not in groups and not standard
        has_evidence = named or groups or (standard and find_columns(table, GROUPS))
        if error and (has_features or not has_evidence or not (self.groups or named)):
            hint = f". If each row is a sample, give {format_option('layout', 'rows')}"
            raise ValueError(f"{error}{hint if standard or groups else ''}")
        design = groups + _find_optional(table, self.pair_column)
        design += _find_optional(table, self.replicates)
        measured = {table.find(name, format_option("features")) for name in self.features}
        covariates = {table.find(name, format_option("covariates")) for name in self.covariates}
        if both := [table.names[c] for c in sorted(measured & covariates)]:
            options = f"{format_option('features')} and {format_option('covariates')}"
            raise ValueError(f"{options} both name {format_names(both)}")
        sample = spec.roles.get("id", sample)
        return reshape.transpose_rows(table, sample, design, self.columns, measured, covariates)

    def _find_sample_columns(self, table: Table, spec: ColumnSpec) -> list[int]:
        """Return the column `sample_column`, or else one whose cells are sample names."""
        if (named := _find_optional(table, self.sample_column)) or "sample" in spec.roles:
            return named or [spec.roles["sample"]]
        known = {fold_case(x) for s in self.sheets for c in range(len(s.names)) for x in s.text(c)}
        texts = filter(table.is_text, range(len(table.names))[:20])
        for column in (*find_columns(table, f"{_SAMPLES} id"), *texts):
            cells = list(dict.fromkeys(table.text(column)))[:2000]
            fraction = sum(fold_case(cell) in known for cell in cells) / len(cells)
            # Require a tenth to match, since a few of thousands of genes match any group name.
            is_named = (fraction if known else compute_matched_fraction(cells, self.groups)) >= 0.1
            if is_named and not contains_groups(cells, self.groups):
                return [column]
        return []

    def _find_group_columns(self, table: Table) -> list[int]:
        """Return the columns that contain `groups` or, without groups, have a standard header."""
        standard, indices = find_columns(table, GROUPS), range(len(table.names))
        if (named := _find_optional(table, self.group_column)) or not self.groups:
            return named or standard
        columns = sorted({*standard, *filter(table.is_text, {*indices[:50], *indices[-50:]})})
        return [c for c in columns if contains_groups(table.text(c), self.groups)]

    def _select_samples(self, table: Table, spec: ColumnSpec) -> Selection:
        embedded, groups, is_reshaped = table.samples, self.groups, isinstance(table, ReshapedTable)
        headers = find_sample_headers(table, spec, None if is_reshaped else self.columns)
        # A sheet names each column, but a pattern would also match the sums of those columns.
        sums = exports.find_channel_sums(table, headers)
        unsummed = [header for header in headers if header not in sums]

        def use_sheet(sheet: Table) -> Samples:
            names: int | None = 0 if sheet is embedded else None
            if self.sample_column and not (is_reshaped and sheet is embedded):
                # The option names the sheet's column, or that of a table that was reshaped.
                with suppress(*([ValueError] if is_reshaped else [])):
                    names = sheet.find(self.sample_column, format_option("sample_column"))
            return select_by_sheet(
                table, headers, sheet, groups, names, self.group_column, self.all_samples
            )

        columns = range(len(embedded.names)) if embedded else ()
        has_groups = embedded and any(contains_groups(embedded.text(c), groups) for c in columns)
        if self.sheets:
            others = [sheet for sheet in self.sheets if sheet.source != table.source] or self.sheets
            samples = read_unique_sheet(others, use_sheet, format_option("samples_sheet"))
        elif embedded and (has_groups or self.group_column or not groups):
            samples = use_sheet(embedded)
        elif self.group_column or (self.sample_column and not is_reshaped):
            both = f"{format_option('sample_column')} and {format_option('group_column')}"
            raise ValueError(f"{both} need a sample sheet, from {format_option('samples')}")
        elif not groups:
            samples = select_all_samples(table, unsummed, explicit=self.columns is not None)
        else:
            contents = describe_columns(embedded, columns[1:]) if embedded else ""
            hint = contents and f". The file's embedded groups can be named: {contents}"
            try:
                samples = select_by_pattern(table, unsummed, groups)
            except ValueError as error:
                raise ValueError(f"{error}{hint}") from None
        if sums and samples.name_column is None:
            line = f"Sums of other columns, not used: {format_names((h.text for h in sums), 4)}."
            samples = replace(samples, read_log=[*samples.read_log, line])
        if isinstance(table, ReshapedTable) and table.repeats:
            runs = [
                [replace(h, column=c) for h in x for c in table.repeats[h.column]]
                for x in samples.runs
            ]
            line = "Averaged the repeated rows of each feature and sample."
            samples = replace(samples, runs=runs, read_log=[*samples.read_log, line])
        order = [*map(format_group, groups)]
        ranks = [[*order, group].index(group) for group in samples.groups]
        return table, spec, samples.take(sorted(range(len(ranks)), key=ranks.__getitem__))


def _find_long_roles(
    table: Table, spec: ColumnSpec, sample: int | None, groups: list[int], layout: str | None
) -> dict[str, int] | None:
    """Return the feature, sample, value and group columns, or None if the table is not long."""
    if not layout and len(table.names) > 100:
        return None
    named = {role: [c] for role, c in spec.roles.items()}
    standard = [c for c in find_columns(table, _FEATURES) if c != sample and c not in groups]
    assigned = {sample, *groups, *standard, *find_columns(table, COVARIATES)}
    unassigned = [c for c, name in enumerate(table.names) if name and c not in assigned]
    numeric = [c for c in unassigned if table.is_numeric(c) and not is_identifier(table.names[c])]
    values = named.get("value") or [c for c in find_columns(table, _VALUES) if c in numeric]
    values = values or numeric
    keys = [c for c in unassigned if c not in (*numeric, *values)]
    # Samples are nested within groups, and features are not.
    nested = (c for c in keys if groups and depends_on(table.text(groups[0]), table.text(c)))
    if sample is None:
        sample = next(iter(find_columns(table, f"{UNIT_HEADERS} rep(licate)?") or nested), None)
    features = named.get("id") or standard[:1] or [c for c in keys if c != sample]
    if not layout:
        # In a long table features and samples repeat, and features outnumber value columns.
        max_distinct = 0.75 * len(table)
        features = [c for c in features if len(values) < len(set(table.text(c))) < max_distinct]
        recurs = groups if sample is None else len(set(table.text(sample))) < max_distinct
        if not (features and values and recurs):
            return None
    roles = {"id": features, "sample": [] if sample is None else [sample], "value": values}
    long = replace(table, source=f"{table.source}, a long table,")
    result = {role: require_one_column(long, f"{role}_column", c) for role, c in roles.items()}
    return result | {"group": groups[0]} if groups and groups[0] not in result.values() else result


def _find_optional(table: Table, name: str | None) -> list[int]:
    """Return the column `name` in a list, or [] if it is absent: it may be in the sample sheet."""
    with suppress(ValueError):
        return [table.find(name)] if name else []
    return []
