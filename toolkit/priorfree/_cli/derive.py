"""`priorfree derive`."""

from pathlib import Path

import click

from . import _options as opt
from ._printing import format_titles


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@opt.directory(default="derived")
@opt.list_flag(help="Name the derivations and write nothing.")
def command(names: tuple[str, ...], out: Path, list_only: bool) -> None:
    """Derive the formulas with SymPy, and write the steps as Markdown pages.

    Without a NAME, writes them all and an index page. The start of a name, such as "shell" or
    "normal", stands for all that share it.
    """
    from priorfree.derivations import titles, write_pages

    if list_only:
        click.echo(format_titles(titles(names)))
        return
    write_pages(names, out, written=lambda path: click.echo(f"wrote {path}", err=True))
