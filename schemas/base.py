"""What all models share: strictness and content hashes."""

import hashlib
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Model(BaseModel):
    """Refuses unknown keys, and builds its validator on first use so that imports stay cheap."""

    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)


class Equipped(Model):
    """Settings that, once set up, also hold what they work with, under names that start with `_`."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            vars(self)[name] = value  # pydantic's own private attributes take microseconds to read
        else:
            super().__setattr__(name, value)


def compact_json(model: BaseModel) -> str:
    """Without what stands at its default. `model_dump_json` takes twice as long over a small model."""
    return model.__pydantic_serializer__.to_json(model, exclude_defaults=True).decode()


def digest(value: object) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()


def draw(*parts: object) -> float:
    """A number in [0, 1) fixed by its arguments: the only source of random choices in results."""
    return int(digest(parts)[:13], 16) / 16**13


def as_text(value: object) -> str:
    """Text as it is; anything else as readable JSON."""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def storable(text: str) -> str:
    """Text from the user's code may hold lone surrogates, which neither JSON nor SQLite can."""
    return text.encode(errors="replace").decode()
