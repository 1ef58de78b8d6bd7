"""Write the files of the gallery and the ledger, atomically."""

from pathlib import Path
from typing import TYPE_CHECKING

from priorfree import plots, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = "README.md"


def collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def make_header(command: str) -> str:
    return f"<!-- Written by `priorfree {command}`. Edits here are overwritten. -->"


def check_directory(out: Path, command: str, *, page: bool) -> None:
    """Raise ValueError if `out` is a file or, with `page`, holds another program's README."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"out must be a directory, but {out} is a file")
    readme = out / PAGE
    header = make_header(command).encode()
    if page and readme.exists() and not readme.read_bytes().startswith(header):
        raise ValueError(
            f"{readme} was not written by `priorfree {command}` and would be lost; "
            "choose another directory for out"
        )


def write_text(path: Path, text: str) -> Path:
    with replacing(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")
    return path


def write_figure(stem: Path, figure: "Figure") -> list[Path]:
    paths = [stem.with_name(f"{stem.name}.{suffix}") for suffix in ("png", "pdf")]
    for path in paths:
        plots.save(figure, path)
    return paths
