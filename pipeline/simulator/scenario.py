"""Reads the models of `evalfleet simulate` from its file and its options."""

from pathlib import Path

from pydantic import Field, ValidationError

from ...schemas.base import Json, Model
from ...schemas.errors import FieldError, InputError
from ..datasets.yaml_file import read_yaml
from .behaviour import ANY_MODEL, Behaviour


class Scenario(Model):
    models: dict[str, Behaviour] = Field(default_factory=dict)
    """By the name sent to the provider, with no `openai:` in front. "*" serves all others."""


def load_models(path: Path | None, overrides: Json) -> dict[str, Behaviour]:
    """`overrides` replace the file's settings for every model."""
    models = (_read(path).models if path else None) or {ANY_MODEL: Behaviour()}
    try:
        return {name: Behaviour.model_validate(dict(model) | overrides) for name, model in models.items()}
    except ValidationError as error:
        raise _first_problem(error) from None


def _read(path: Path) -> Scenario:
    document = read_yaml(path)
    try:
        return Scenario.model_validate(document.data or {})
    except ValidationError as error:
        problem = _first_problem(error)
        raise InputError(f"{path}:{document.line_of(problem.location)}: {problem}") from None


def _first_problem(error: ValidationError) -> FieldError:
    first = error.errors()[0]
    return FieldError(tuple(step for step in first["loc"] if step != "[key]"), first["msg"])
