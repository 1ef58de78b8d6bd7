"""Write a command's output files atomically: all of them, or none."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .._atomic import replacing_all, translate_write_errors
from .._files.io.write import check_output
from .._messages import format_names

IMAGE_SUFFIXES = (".png", ".pdf", ".svg")


def check_outputs(
    outputs: Sequence[tuple[Path | None, Sequence[str]]], inputs: Sequence[Path]
) -> None:
    """Validate each path and its suffix before the computation, so that errors come early."""
    paths = [path for path, _ in outputs if path]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise ValueError(f"each output needs a separate file, got {format_names(paths)}")
    for path, suffixes in outputs:
        if path is not None:
            check_output(path, suffixes, inputs)


def write_all(paths: Sequence[Path], write: Callable[[Path, Path], None]) -> None:
    """Call `write(path, temporary_path)` for each path, then rename all the temporary files."""
    with replacing_all(paths) as temporary_paths:
        for path, temporary_path in zip(paths, temporary_paths, strict=True):
            with translate_write_errors(path):
                write(path, temporary_path)


def save_plot(name: str, path: Path, data: object, **options: Any) -> None:
    """Call the function `name` of `priorfree.plots` without a display, and save its figure."""
    import matplotlib

    matplotlib.use("Agg")
    import matplotlib.pyplot as plt

    from priorfree import plots

    getattr(plots, name)(data, **options)
    try:
        plots.save(plt.gcf(), path)
    finally:
        plt.close()
