"""`priorfree verify`."""

from pathlib import Path

import click

from . import _options as opt


@click.command()
@click.argument("names", nargs=-1, metavar="[FILE.py]... [CLAIM]...")
@opt.flag("--full", help="Use larger sizes and more simulations.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed the simulations.")
@opt.flag("--details", help="Show every check, as naming a claim does.")
@opt.output("--json", "json_file", help="Write every figure and verdict to this file.")
@opt.directory(help="Write the ledger page and its plots to this directory.")
@click.option("--title", default="Ledger of claims", help="Title the ledger.")
@opt.list_flag(help="Name the claims and test nothing.")
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="Processes for the papers' claims.  [default: one per core]",
)
def command(
    names: tuple[str, ...],
    full: bool,
    seed: int,
    details: bool,
    json_file: Path | None,
    out: Path | None,
    title: str,
    list_only: bool,
    workers: int | None,
) -> None:
    """Test the claims of both papers, or your own.

    A FILE.py is run as Python, and the functions that it marks with @claim replace the papers'
    claims. Without a CLAIM, all are tested. The start of a name, such as "gong" or "gong-theorem",
    stands for all that share it. The exit status is 1 if a verdict differs from the documented one.
    """
    from priorfree.paper_reproductions import claims as ledger

    from .._atomic import check_writable, replacing

    selected = ledger.claims(names)
    if list_only:
        click.echo(ledger.listing(selected.values()))
        return
    # Validate the output paths before the claims, which are slow to test.
    if out:
        ledger.prepare_ledger(out)
    if json_file:
        check_writable(json_file)

    outcomes = ledger.verify(selected.values(), full=full, seed=seed, workers=workers)
    if json_file:
        with replacing(json_file) as temporary_path:
            record = ledger.to_json(outcomes, full=full, seed=seed, title=title)
            temporary_path.write_text(record, encoding="utf-8")
    if out:
        ledger.write_ledger(outcomes, out, full=full, seed=seed, title=title)
    named = [name for name in names if not name.endswith(".py")]
    click.echo(ledger.to_text(outcomes, details=details or len(selected) <= len(named)))
    if not all(outcome.as_documented for outcome in outcomes):
        click.get_current_context().exit(1)
