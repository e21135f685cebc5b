"""The `backtrail` command. Exit status: 0 done, 1 episodes failed or unfinished, 2 bad input."""

import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from backtrail import __version__
from backtrail.cli import commands
from backtrail.support.errors import BacktrailError, InputError
from backtrail.support.safe import for_terminal
from backtrail.support.streams import forgiving

_INTERRUPTED, _TERMINATED = 130, 143
_LANGGRAPH_NOTE = "During task with name"

app = typer.Typer(
    help="Compare, extend and trace search strategies for LLM reasoning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for found in pkgutil.iter_modules(commands.__path__):
    app.command(found.name)(importlib.import_module(f"{commands.__name__}.{found.name}").command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"backtrail {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # A search makes many short-lived objects, and Python's default would scan for them so often
    # that it took a quarter of the CPU. Only the command does this, since it owns its process.
    gc.set_threshold(50_000, 10, 100)
    sys.stderr = forgiving(sys.stderr)
    try:
        app(prog_name="backtrail")
    except SystemExit as ended:
        if ended.code in (_INTERRUPTED, _TERMINATED):
            # The journal is closed by now. A model's batch or download could take minutes to end.
            sys.stdout.flush()
            os._exit(int(ended.code or 0))
        raise
    except BacktrailError as error:
        notes = (n for n in getattr(error, "__notes__", ()) if not n.startswith(_LANGGRAPH_NOTE))
        said = "\n".join([str(error), *notes])
        bad_input = isinstance(error, InputError)
        print(for_terminal(f"{'Error' if bad_input else 'Stopped'}: {said}"), file=sys.stderr)
        sys.exit(2 if bad_input else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(for_terminal(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
