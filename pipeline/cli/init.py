from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a starter suite that runs with no key."""
    import shlex
    from importlib.resources import files

    import orjson

    from ...schemas.errors import InputError
    from .. import suites
    from ..suites.json_schema import suite_schema

    contents = {file.name: file.read_bytes() for file in (files(suites) / "starter").iterdir()}
    contents["suite.schema.json"] = orjson.dumps(suite_schema(), option=orjson.OPT_INDENT_2)
    if taken := [name for name in contents if (folder / name).exists()]:
        raise InputError(
            f"{folder / taken[0]} is already there; name another folder, as in `evalfleet init evals`"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write to {folder} ({error.strerror}); name another folder") from None
    suite = shlex.quote(str(folder / "suite.yaml"))
    click.echo(f"Wrote {', '.join(sorted(contents))}. Next: evalfleet run {suite}")
