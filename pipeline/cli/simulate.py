"""`evalfleet simulate`: stand in for the providers."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from . import evalfleet


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--config", type=click.Path(path_type=Path), help="YAML file of models and their behaviour.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free port.")
@click.option("--latency-ms", type=click.FloatRange(min=0), help="Median wait before a reply.")
@click.option("--rpm", type=click.IntRange(min=1), help="Requests a minute, for each model.")
@click.option("--tpm", type=click.IntRange(min=1), help="Tokens a minute, for each model.")
@click.option(
    "--fault", "faults", multiple=True, metavar="KIND=SHARE", help="As in overloaded=0.1. Repeatable."
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
def simulate(
    config: Path | None, port: int, faults: tuple[str, ...], command: tuple[str, ...], **options: Any
) -> None:
    """Stand in for OpenAI and Anthropic on this machine.

    With a COMMAND, run it against the simulator and exit with its code. Without one, print the
    variables that point the SDKs here and serve until interrupted.
    """
    from ..simulator import Simulator
    from ..simulator.scenario import load_models

    overrides = {name: value for name, value in options.items() if value is not None}
    if faults:
        overrides["faults"] = dict(map(_parse_fault, faults))
    with Simulator(load_models(config, overrides), port) as simulator:
        click.echo(f"Simulating OpenAI and Anthropic at {simulator.url}: its replies are made up.", err=True)
        if command:
            sys.exit(_run(command, simulator.environment))
        with suppress(KeyboardInterrupt):
            click.echo("\n".join(f"export {name}={value}" for name, value in simulator.environment.items()))
            while True:
                signal.pause()


def _parse_fault(option: str) -> tuple[str, float]:
    kind, _, share = option.partition("=")
    try:
        return kind, float(share)
    except ValueError:
        raise click.BadParameter(f"'{option}' is not like overloaded=0.1", param_hint="--fault") from None


def _run(command: tuple[str, ...], environment: dict[str, str]) -> int:
    from ...schemas.errors import InputError

    try:
        child = subprocess.Popen(command, env=os.environ | environment)
    except OSError as error:
        hint = "; a file of models goes after --config" if command[0].endswith((".yaml", ".yml")) else ""
        if command[0] in evalfleet.list_commands(click.get_current_context()):
            hint = f"; write the whole command, as in -- evalfleet {command[0]}"
        raise InputError(f"cannot run '{command[0]}': {error.strerror}{hint}") from error
    # Ctrl-C reaches the command from the terminal, and it needs the simulator until it has stopped.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    code = child.wait()
    signal.signal(signal.SIGINT, on_interrupt)
    signal.signal(signal.SIGTERM, on_terminate)
    return code if code >= 0 else 128 - code
