"""Read formats with typed columns: Parquet, AnnData and DataFrames."""

import io
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._messages import format_names, format_option, quote_text
from . import limits
from .cells import format_cell
from .table import Column, Table

if TYPE_CHECKING:
    import pandas as pd

_UNNAMED = "__index_level_"


def read_parquet(source: str, data: bytes) -> Table:
    import json

    from arro3 import core
    from arro3.io import read_parquet

    reader, batches, row_count = read_parquet(io.BytesIO(data)), [], 0
    schema = reader.schema
    for batch in reader:
        limits.check_shape(source, row_count := row_count + batch.num_rows, batch.num_columns)
        batches.append(batch)
    # pandas stores its index last, or only describes it if it is a range.
    metadata = json.loads(schema.metadata.get(b"pandas", "{}"))
    index = metadata.get("index_columns", [f"{_UNNAMED}0__"])
    columns: list[tuple[str, Column]] = []
    for level in (level for level in index if isinstance(level, dict)):
        numbers = range(level["start"], level["stop"], level["step"])
        if len(numbers) == row_count and _is_label_index(level["name"], numbers):
            columns.append((format_cell(level["name"]), list(map(str, numbers))))
    arrays = core.Table.from_batches(batches, schema=schema).columns
    named_columns = zip(schema.names, arrays, strict=True)
    for name, column in sorted(named_columns, key=lambda item: item[0] not in index):
        if core.DataType.is_floating(column.type) and row_count and not column.null_count:
            cells: Column = column.to_numpy()
        else:
            cells = _convert_cells(column.to_pylist(), core.DataType.is_numeric(column.type))
        columns.append(("" if name.startswith(_UNNAMED) else name, cells))
    return Table.of(source, columns)


def read_anndata(source: str, path: Path, layer: str | None) -> Table:
    """Transpose samples × features to features × samples, with `obs` as the sample sheet."""
    try:
        import anndata
        import h5py  # type: ignore[import-untyped]
    except ImportError:
        raise ValueError(f"reading {source} needs: pip install 'priorfree[anndata]'") from None

    with h5py.File(path) as file:
        layers = list(file.get("layers", ()))
        if layer not in layers and (layer is not None or "X" not in file):
            absent = "matrix X" if layer is None else f"layer {quote_text(layer)}"
            raise ValueError(
                f"{source} has no {absent}; {format_option('sheet')} takes {format_names(layers)}"
            )
        element = file["X"] if layer is None else file["layers"][layer]
        shape = element.shape if isinstance(element, h5py.Dataset) else element.attrs["shape"]
        limits.check_shape(source, int(shape[1]), int(shape[0]))
        matrix, obs, var = map(anndata.io.read_elem, (element, file["obs"], file["var"]))
    matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    columns = _convert_frame(var.select_dtypes(exclude=["number", "bool"]))
    table = Table.of(source, [*columns, *zip(map(str, obs.index), matrix, strict=True)])
    return replace(table, samples=Table.of(f"the obs of {source}", _convert_frame(obs)))


def read_frame(frame: Any) -> Table:
    """Convert a pandas or polars DataFrame to a `Table`."""
    if hasattr(frame, "select_dtypes"):
        return Table.of("the DataFrame", _convert_frame(frame))
    if not hasattr(frame, "write_parquet"):
        raise ValueError(f"a table must be a path or a DataFrame, got {type(frame).__name__}")
    frame.write_parquet(buffer := io.BytesIO())
    return read_parquet("the DataFrame", buffer.getvalue())


def _is_label_index(name: object, numbers: "range | pd.Index[Any]") -> bool:
    """Return whether a range index holds labels, and is not the default row counter."""
    return name is not None or list(numbers[:2]) != [0, 1][: len(numbers)]


def _convert_frame(frame: "pd.DataFrame") -> list[tuple[str, Column]]:
    import pandas as pd

    index = frame.index
    is_counter = isinstance(index, pd.RangeIndex) and not _is_label_index(index.name, index)
    levels = [] if is_counter else list(map(index.get_level_values, range(index.nlevels)))
    columns = [(format_cell(x.name), _convert_cells(x.tolist(), numeric=False)) for x in levels]
    for label, column in frame.items():
        name = " ".join(map(str, label)) if isinstance(label, tuple) else str(label)
        if column.dtype.kind == "f":
            columns.append((name, column.to_numpy(float, na_value=np.nan)))
        else:
            cells = column.astype(object).where(column.notna(), None).tolist()
            columns.append((name, _convert_cells(cells, column.dtype.kind in "iu")))
    return columns


def _convert_cells(cells: Any, numeric: bool) -> Column:
    """Convert to floats, or to text if integers, which may be identifiers, would be rounded."""
    if numeric and not (np.abs(numbers := np.array(cells, dtype=float)) >= 2**53).any():
        return numbers
    return list(map(format_cell, cells))
