"""Reads the models of `evalfleet simulate` from its file and its options."""

from pathlib import Path

from pydantic import Field

from ...schemas.base import Json, Model
from ...schemas.errors import FieldError, InputError
from ...schemas.validation import validate
from ..datasets.yaml_file import read_yaml
from .behaviour import ANY_MODEL, Behaviour


class Scenario(Model):
    models: dict[str, Behaviour] = Field(default_factory=dict)
    """By the name sent to the provider, with no `openai:` in front. "*" serves all others."""


def load_models(path: Path | None, overrides: Json) -> dict[str, Behaviour]:
    """`overrides` replace the file's settings for every model."""
    models = (_read(path).models if path else None) or {ANY_MODEL: Behaviour()}
    return {name: validate(Behaviour, dict(model) | overrides) for name, model in models.items()}


def _read(path: Path) -> Scenario:
    document = read_yaml(path)
    try:
        return validate(Scenario, document.data or {})
    except FieldError as error:
        raise InputError(f"{path}:{document.line_of(error.location)}: {error}") from None
