import click


@click.command()
def schema() -> None:
    """Print the JSON Schema of a suite, for editors."""
    import orjson

    from ..suites.json_schema import suite_schema

    click.echo(orjson.dumps(suite_schema(), option=orjson.OPT_INDENT_2))
