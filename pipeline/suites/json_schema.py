"""The JSON Schema of a suite, for editors. It comes from the classes that validate suites."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from ...schemas.base import Json, Model
from ...schemas.models import APIS
from ...schemas.suite import Suite
from ...workers.kinds import scorer_kinds, target_kinds

_FILE = {
    "type": "object",
    "properties": {"file": {"type": "string"}},
    "required": ["file"],
    "additionalProperties": False,
}
_SHORTHANDS = ("Dataset", "Judge", "Criterion")  # a plain string stands for the main field
_FROM_FILES = ("prompt", "system", "content", "instructions", "messages", "schema")


class _Described(GenerateJsonSchema):
    """Adds fields' docstrings. Pydantic can, but it reads the source on import, which slows every command."""

    def model_schema(self, schema: Any) -> Json:
        described = super().model_schema(schema)
        model, properties = schema["cls"], described.get("properties", {})
        for owner in reversed([base for base in model.__mro__ if issubclass(base, Model)]):
            definition: Any = ast.parse(inspect.getsource(owner)).body[0]
            for pair in pairwise(definition.body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        if field := model.model_fields.get(name):
                            properties.get(field.alias or name, {})["description"] = inspect.cleandoc(text)
        return described


def suite_schema() -> Json:
    models: list[Any] = [Suite, *scorer_kinds().values(), *target_kinds().values()]
    references, schema = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_Described
    )
    definitions = schema["$defs"]

    def any_of(kinds: dict[str, Any]) -> Json:
        options = [references[model, "validation"] for model in kinds.values()]
        return {"type": "object", "additionalProperties": {"anyOf": options}}

    for kind, model in scorer_kinds().items():
        definition = definitions[references[model, "validation"]["$ref"].rpartition("/")[2]]
        definition["properties"] = {"type": {"const": kind}} | definition["properties"]
        definition["required"] = ["type", *definition.get("required", [])]
    for definition in definitions.values():
        properties = definition.get("properties", {})
        for name in properties.keys() & _FROM_FILES:
            properties[name] = {"anyOf": [properties[name], _FILE]}
        if "criteria" in properties:
            properties["criteria"] = {"anyOf": [properties["criteria"], {"type": ["array", "string"]}]}
    regex = definitions["Regex"]  # Pydantic shows only the first of a field's names
    regex["properties"]["value"] = regex["properties"]["pattern"]
    regex["required"].remove("pattern")
    regex["oneOf"] = [{"required": ["pattern"]}, {"required": ["value"]}]
    for name in _SHORTHANDS:
        definitions[name] = {"anyOf": [{"type": "string"}, definitions[name]]}
    suite = definitions.pop("Suite")
    suite["properties"] |= {"targets": any_of(target_kinds()), "scorers": any_of(scorer_kinds())}
    suite["properties"]["targets"]["minProperties"] = 1
    suite["properties"]["models"]["propertyNames"] = {"pattern": f"^({'|'.join(APIS)}):."}
    suite["required"].remove("name")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **suite, "$defs": definitions}
