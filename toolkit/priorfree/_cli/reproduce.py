"""`priorfree reproduce`."""

from pathlib import Path

import click

from . import _options as opt
from ._printing import format_titles


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@opt.directory(default="figures")
@opt.list_flag(help="Name the exhibits and write nothing.")
@click.option(
    "--original",
    type=opt.INPUT,
    help="Recompute the proteomics statistics from this copy of ProData's f45cbmk.rda.",
)
@opt.flag("--download", help="Download that file, check it, and recompute them.")
def command(
    names: tuple[str, ...], out: Path, list_only: bool, original: Path | None, download: bool
) -> None:
    """Rebuild the figures and tables of both papers.

    Without a NAME, writes them all and a gallery page. The start of a name, such as "gong" or
    "bickel-figure", stands for all that share it. Only --download uses the network.
    """
    if original and download:
        raise click.UsageError("give --original or --download, not both")
    from priorfree.datasets import fetch_proteomics
    from priorfree.paper_reproductions.exhibits import exhibits, reproduce

    selected = exhibits(names)
    if list_only:
        click.echo(format_titles({name: exhibit.title for name, exhibit in selected.items()}))
        return

    def print_paths(paths: list[Path]) -> None:
        click.echo(" ".join(["wrote", str(paths[0]), *(p.suffix for p in paths[1:])]), err=True)

    original = fetch_proteomics() if download else original
    reproduce(names, out, original=original, written=print_paths)
