"""The `priorfree` command. Each subcommand is the `command` of the module of its name."""

from importlib import import_module
from typing import Any

import click

from .._messages import ON_COMMAND_LINE

COMMANDS = ("compare", "estimates", "shell", "reproduce", "verify", "derive")
_CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"], "show_default": True}


class _LazyGroup(click.Group):
    """Import a subcommand only when it is used, and report input errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        token = ON_COMMAND_LINE.set(True)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("not enough memory for this input") from error
        finally:
            ON_COMMAND_LINE.reset(token)


@click.group(cls=_LazyGroup, context_settings=_CONTEXT_SETTINGS)
@click.version_option(package_name="priorfree")
def cli() -> None:
    """Weigh evidence across one or many comparisons without a prior on the effect."""
