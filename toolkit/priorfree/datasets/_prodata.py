"""Fetch and read the proteomics study's original file, which this package does not include."""

import hashlib
import importlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

FILE_NAME = "f45cbmk.rda"
SHA256 = "5aa8a09cd1a6bc71711e4c836ea8f79f8ce84a03cd3aae93ce00d1a71c2f8260"
URL = (
    "https://raw.githubusercontent.com/bioc/ProData/"
    f"ba2d39b08fbe94c884f366e666490fe01222fe43/data/{FILE_NAME}"
)
# Group D, left out, is 13 samples from one woman.
_GROUPS = {"HER2": "A", "ER/PR": "C", "healthy": "B"}


def fetch_proteomics(
    *, cache: str | os.PathLike[str] | None = None, url: str | None = None
) -> Path:
    """Download ProData's f45cbmk.rda (28 kB, GPL), and check its SHA-256.

    It needs the extra `priorfree[prodata]`.

    Parameters
    ----------
    cache : path, optional
        The directory to store it in, by default the user's cache. A copy there with the right hash
        is used without a download.
    url : str, optional
        A mirror to use instead of Bioconductor's repository on GitHub.

    Returns
    -------
    pathlib.Path
        The file.
    """
    pooch = _import_optional("pooch")
    source = URL if url is None else url
    directory = pooch.os_cache("priorfree") if cache is None else cache
    try:
        return Path(pooch.retrieve(source, f"sha256:{SHA256}", fname=FILE_NAME, path=directory))
    except OSError as error:
        raise OSError(
            f"could not download {source} ({error}); a copy of the file can be given by path"
        ) from error


def read_proteomics(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read log abundances from ProData's f45cbmk.rda: 20 proteins by 154 women.

    Values are log(x + q), where q is the first quartile of all the healthy women's values, as in
    the R package CorrectedFDR. It needs the extra `priorfree[prodata]`.

    Parameters
    ----------
    path : path
        The file, as `fetch_proteomics` returns it.

    Returns
    -------
    pandas.DataFrame
        Columns are indexed by group and sample, so `table["HER2"]`, `table["ER/PR"]` and
        `table["healthy"]` are ready for `compare`.
    """
    convert = _import_optional("rdata.conversion").convert
    parse_file = _import_optional("rdata.parser").parse_file
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != SHA256:
        raise ValueError(
            f"{path} is not ProData's {FILE_NAME}: its SHA-256 is {digest}, not {SHA256}"
        )
    # rdata cannot convert the whole ExpressionSet, so only the required slots are converted.
    slots = _read_pairlist(_read_pairlist(parse_file(Path(path)).object)["f45cbmk"].attributes)
    matrix = _read_pairlist(slots["assayData"].value.frame)["exprs"]
    names = _read_pairlist(matrix.attributes)["dimnames"]
    proteins, samples = convert(names, default_encoding="ascii")
    factor = _read_pairlist(slots["phenoData"].attributes)["data"].value[0]
    codes = np.asarray(convert(factor, default_encoding="ascii"))
    abundance = pd.DataFrame(
        np.reshape(matrix.value, (len(proteins), len(samples)), order="F"),
        index=pd.Index(proteins.tolist(), name="protein"),
        columns=samples.tolist(),
    )
    groups = {group: abundance.loc[:, codes == code] for group, code in _GROUPS.items()}
    shift = np.quantile(groups["healthy"].to_numpy(), 0.25)
    table = pd.concat(groups, axis=1, names=["group", "sample"])
    return pd.DataFrame(np.log(table + shift))


def _import_optional(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ValueError(
            f"ProData's file needs the package {module.partition('.')[0]}; install it with "
            "pip install 'priorfree[prodata]'"
        ) from None


def _read_pairlist(pairlist: Any) -> dict[str, Any]:
    """Return the items of a parsed R pairlist, by tag."""
    entries = {}
    while pairlist.value is not None:
        symbol = pairlist.tag.referenced_object or pairlist.tag
        entries[symbol.value.value.decode()], pairlist = pairlist.value
    return entries
