"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _positive(text: str | float) -> float:
    """click's own range would let NaN through, and print its bounds in `--help`."""
    if not 0 < (number := click.FLOAT(text)) <= 1e15:
        raise click.BadParameter(f"{text!r} is not a number above 0 and up to 1e15.")
    return number


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def redis(*, required: bool = False, help: str = "Work through the fleet on this Redis.") -> Decorator:
    return click.option(
        "--redis", "redis_url", metavar="URL", envvar="EVALFLEET_REDIS_URL", show_envvar=True,
        required=required, help=help,
    )  # fmt: skip


suite = click.argument("suite", type=click.Path(path_type=Path))
run_name = click.argument("run_name", metavar="[RUN]", required=False)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on standard output.")
budget = click.option(
    "--budget", "budget_usd", type=_positive, metavar="USD", help="Stop once the run has cost this much."
)
baseline = click.option("--baseline", metavar="RUN|FILE", help="Compare with this earlier or saved run.")
no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
concurrency = click.option(
    "--concurrency", type=click.IntRange(1, 10_000), default=256, metavar="N", show_default=True,
    help="Most calls in flight in a process.",
)  # fmt: skip
batch = together(
    click.option(
        "--batch/--no-batch", default=None,
        help="Use the providers' batch APIs: half price, and up to a day for each wave. "
        "An unfinished batch run stays one unless resumed with --no-batch.",
    ),
    click.option(
        "--batch-deadline", "batch_deadline_h", type=_positive, metavar="HOURS",
        help="Like --batch, but after this long whatever is left goes live, at full price.",
    ),
)  # fmt: skip
selection = together(
    click.option("--dataset", "datasets", multiple=True, metavar="NAME", help="Only these datasets."),
    click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only cases with one of these tags."),
    click.option("--target", "targets", multiple=True, metavar="NAME", help="Only these targets."),
    click.option(
        "--limit", type=click.IntRange(1), metavar="N", help="Only the first N cases of each dataset."
    ),
    click.option("--repeats", type=click.IntRange(1, 1000), metavar="N", help="Try each case N times."),
)
driving = together(
    as_json,
    concurrency,
    redis(),
    click.option(
        "--wait", "wait_s", type=_positive, default=120, metavar="SECONDS", show_default=True,
        help="How long to go without a usable worker or Redis.",
    ),
)  # fmt: skip
