from pathlib import Path
from typing import Any

import click

from . import _options


def _pairs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=") for value in values]
    if not all(name and value for name, _, value in pairs):
        raise click.BadParameter(f"write it as {option.metavar}")
    return {name: value for name, _, value in pairs}


@click.command()
@click.argument("logs", nargs=-1, required=True)
@click.option("--size", type=click.IntRange(1), required=True, metavar="N", help="How many cases to draw.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="A .jsonl file to write."
)
@click.option(
    "--format", metavar="NAME", help="plain, langfuse, langsmith, otel or openai.  [default: detected]"
)
@click.option(
    "--column", "columns", multiple=True, callback=_pairs, metavar="FIELD=PATH",
    help="Where a plain log has a field, as in input=request.text.",
)  # fmt: skip
@click.option("--encoding", metavar="NAME", help="The logs' encoding.  [default: utf-8]")
@click.option("--since", metavar="TIME", help="The window's start, as in 2026-03-02 or 2026-03-02T09:00Z.")
@click.option("--until", metavar="TIME", help="The first moment that is left out.")
@click.option("--last", metavar="LENGTH", help="A window such as 7d or 12h that ends at --until, or now.")
@click.option("--time-zone", metavar="ZONE", help="For days, times of day and the window.  [default: UTC]")
@click.option("--log-time-zone", metavar="ZONE", help="For timestamps that name no zone.  [default: UTC]")
@click.option("--by", multiple=True, metavar="FIELD", help="Also stratify by weekday, hour or any field.")
@click.option("--duplicates", metavar="id|content", help="What makes two rows one request.  [default: id]")
@click.option("--seed", type=int, metavar="N", help="Another seed draws another sample.  [default: 0]")
@click.option(
    "--patterns-only", is_flag=True, help="Use no model. Most names and some addresses stay unmasked."
)
@click.option(
    "--name-model", "name_models", multiple=True, callback=_pairs, metavar="LANGUAGE=MODEL",
    help="A spaCy model for another language, as in de=de_core_news_md.",
)  # fmt: skip
@click.option("--skip-other-languages", is_flag=True, help="Leave out cases that no model covers.")
@_options.as_json
def sample(out: Path, as_json: bool, **options: Any) -> None:
    """Draw a masked dataset from production logs: files, folders or glob patterns."""
    from datetime import UTC, datetime

    from ...schemas.errors import InputError
    from ...schemas.sampling import Sampling
    from ...schemas.validation import validate
    from ..sampling.log_files import find_logs
    from ..sampling.report import report_lines
    from ..sampling.sample import draw_sample

    settings = validate(Sampling, {name: value for name, value in options.items() if value is not None})
    if out.suffix.lower() not in (".jsonl", ".ndjson"):
        raise InputError(f"{out}: a sample is written as JSON Lines; end its name with .jsonl")
    if out.resolve() in [log.resolve() for log in find_logs(settings.logs, Path())]:
        raise InputError(f"{out}: is among the logs; write the sample somewhere else")
    drawn = draw_sample(settings, datetime.now(UTC))
    drawn.write(out)
    click.echo(drawn.report.model_dump_json() if as_json else "\n".join(report_lines(drawn.report, out)))
