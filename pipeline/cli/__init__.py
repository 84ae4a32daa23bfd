"""The command line. Each module here holds the command of its name.

Those modules import the rest of evalfleet inside their functions, so that `--help` stays quick.
"""

import gc
import os
import pkgutil
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from ...schemas.errors import InputError, RunStopped, choices

EXIT_CODES = {"passed": 0, "failed": 1, "bad input": 2, "incomplete": 3}
OWN_PROCESS = "own process"
"""The context's object when the process is there for this one command, and so has no SDK loaded."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name.rstrip("_") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (names := self.list_commands(ctx)):
            if ctx.resilient_parsing or cmd_name.startswith("-"):  # completion, or an option out of place
                return None
            ctx.fail(f"there is no command {cmd_name!r}; {choices(cmd_name, names)}")
        name = cmd_name + "_" if cmd_name == "import" else cmd_name
        return getattr(import_module(f".{name}", __name__), name)

    def invoke(self, ctx: click.Context) -> Any:
        """Exit code 1 means that a gate failed, so nothing else may end with it."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except InputError as error:
            _fail(str(error), "bad input")
        except RunStopped as error:
            _fail(str(error), "incomplete")
        except (KeyboardInterrupt, click.Abort):
            _fail("interrupted", "incomplete")
        except BrokenPipeError:  # as after `evalfleet export | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(EXIT_CODES["incomplete"])
        except Exception as error:
            if not (isinstance(error, OSError) or type(error).__module__ == "sqlite3"):
                sys.excepthook(type(error), error, error.__traceback__)
            _fail(f"{type(error).__name__}: {error}", "incomplete")


def _fail(message: str, kind: str) -> None:
    from ..reports.wording import one_line

    try:
        click.echo(f"Error: {one_line(message)}", err=True)
    except OSError:  # the log's disk is full too; the exit code must still be right
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    sys.exit(EXIT_CODES[kind])


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="evalfleet")
def evalfleet() -> None:
    """Evaluate LLM applications, on one machine or a fleet.

    \b
    Exit codes: 0 gates passed, 1 a gate failed, 2 bad input, 3 undecided or incomplete.
    """


def main() -> None:
    # Imports and runs make many objects and few cycles; at the default, collecting takes a fifth of the time.
    gc.set_threshold(100_000, 20, 100)
    try:
        evalfleet(obj=OWN_PROCESS)
    finally:
        # The user's code may still print, from a thread or at exit, and must not follow the JSON.
        with suppress(OSError):
            sys.stdout.flush()
            os.dup2(2, 1)
        # Collecting at exit is wasted time, unless the user's objects have files and clients to close.
        if not any(name.startswith("evalfleet_user_") for name in list(sys.modules)):
            gc.freeze()
