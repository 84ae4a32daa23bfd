from pathlib import Path
from typing import Any

import click

from . import _options


@click.command()
@_options.suite
@_options.selection
@_options.no_cache
@_options.as_json
def check(suite: Path, as_json: bool, **arguments: Any) -> None:
    """Validate a suite and estimate its calls and cost, without calling a model."""
    import asyncio

    import orjson

    from ...schemas.errors import InputError
    from ..reports.terminal import usage_lines
    from ..reports.wording import counted, dollars, one_line
    from ..scheduler.estimate import ANSWER_TOKENS, estimate
    from ..scheduler.preparing import new_run
    from ..store.store import Store
    from ._driving import stdout_reserved, take_options

    store = Store()
    with stdout_reserved(), new_run(store, suite, take_options(arguments), scratch=True) as prepared:
        usage = asyncio.run(estimate(prepared, store.home))
        cases = store.results(prepared.run).end
    try:
        prepared.plan.toolbox.check_keys()
    except InputError as error:  # the suite is still valid: a fleet's workers have their own keys
        click.echo(f"To run it on this machine: {one_line(str(error))}", err=True)
    trials = cases * prepared.plan.spec.trials_per_case
    if as_json:
        click.echo(orjson.dumps({"cases": cases, "trials": trials, "usage": usage.model_dump()}))
        return
    click.echo(f"{one_line(str(suite))} is valid: {counted(cases, 'case')}, {counted(trials, 'trial')}.")
    calls = f"about {counted(usage.calls, 'call')}" if usage.calls else "no call"
    click.echo(f"A run would make {calls} and reuse {usage.cached:,}; cost {dollars(usage.cost_usd)}.")
    for line in usage_lines(usage):
        click.echo(line)
    if usage.calls:
        click.echo(
            f"This takes answers to be {ANSWER_TOKENS} tokens long, and the cheap judge to be sure of them."
        )
