"""Sandboxed Jinja. A template is rendered once, so whatever a case holds stays text."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from ..schemas.base import Json, as_text
from ..schemas.errors import InputError, choices

if TYPE_CHECKING:
    from jinja2.sandbox import SandboxedEnvironment

Escape = Callable[[str], str]
# Most templates only insert fields. Those are filled without Jinja, at a tenth of its cost.
_FIELD = re.compile(r"(?<!\{)\{\{ *(?!(?:[Tt]rue|[Ff]alse|[Nn]one)\b)([^\W\d]\w*) *\}\}")
_SYNTAX = re.compile(r"\{[{%#]")
_EXPRESSION = re.compile(r"\{\{(?![-+])((?:(?!\}\}).)*)(?<!-)\}\}", re.DOTALL)


def render(template: str, fields: Json, escape: Escape = str) -> str:
    return _text_renderer(template, escape)(fields)


def fill(template: Any, fields: Json, escape: Escape = str) -> Any:
    """Render every string in a value. A string that is one `{{ expression }}` keeps the result's type."""
    if isinstance(template, str):
        return _value_renderer(template, escape)(fields)
    if isinstance(template, list):
        return [fill(item, fields, escape) for item in template]
    if isinstance(template, dict):
        return {key: fill(item, fields, escape) for key, item in template.items()}
    return template


def is_template(value: Any) -> bool:
    """Whether rendering could change any string inside a value."""
    return any(map(_SYNTAX.search, strings_in(value)))


def fields_used(value: Any) -> set[str]:
    """The fields that any template inside a value reads."""
    used: set[str] = set()
    for text in strings_in(value):
        if _needs_jinja(text):
            from jinja2 import TemplateError, meta

            try:
                used |= meta.find_undeclared_variables(_jinja(str).parse(text))
            except TemplateError:  # not every string is a template; those that are were checked
                continue
        else:
            used.update(_FIELD.findall(text))
    return used


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def _needs_jinja(template: str) -> bool:
    return _SYNTAX.search(_FIELD.sub(" ", template)) is not None


def _field(fields: Json, name: str) -> Any:
    if name not in fields:
        raise InputError(f"the template uses '{name}', which this case lacks; {choices(name, fields)}")
    return fields[name]


def _shown(value: object) -> str:
    return "" if value is None else as_text(value)


@lru_cache(maxsize=1024)
def _text_renderer(template: str, escape: Escape) -> Callable[[Json], str]:
    if _needs_jinja(template):
        return _guarded(_jinja(escape).from_string(template).render)
    first, *rest = _FIELD.split(template)
    pairs = list(zip(rest[::2], rest[1::2], strict=True))
    return lambda fields: (
        first + "".join([escape(_shown(_field(fields, name))) + text for name, text in pairs])
    )


@lru_cache(maxsize=1024)
def _value_renderer(template: str, escape: Escape) -> Callable[[Json], Any]:
    if name := _FIELD.fullmatch(template):
        return lambda fields: _field(fields, name[1])
    if whole := _EXPRESSION.fullmatch(template):
        expression = _jinja(str).compile_expression(f"({whole[1]})", undefined_to_none=False)
        return _guarded(lambda fields: _plain(expression(fields)))
    return _text_renderer(template, escape)


def _plain(value: Any) -> Any:
    """JSON values only: no method, generator or undefined name leaves a template."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    from jinja2 import Undefined

    if type(value) is Undefined:  # an `if` with no `else`; a missing name is a StrictUndefined, and raises
        return ""
    if callable(value) and not isinstance(value, Undefined):
        raise TypeError(f"'{getattr(value, '__name__', value)}' is a function, not a field of the case")
    return [_plain(item) for item in value]


def _guarded(function: Callable[[Json], Any]) -> Callable[[Json], Any]:
    def run(fields: Json) -> Any:
        try:
            return function(fields)
        except Exception as error:  # filters raise whatever they like
            raise InputError(f"the template fails on this case: {error}") from None

    return run


@cache
def _jinja(escape: Escape) -> "SandboxedEnvironment":
    from jinja2 import StrictUndefined, pass_eval_context
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Environment(ImmutableSandboxedEnvironment):
        def getattr(self, obj: Any, attribute: str) -> Any:
            # `order.items` means the case's data, not the method of a dict.
            is_data = isinstance(obj, dict) and attribute in obj
            return obj[attribute] if is_data else super().getattr(obj, attribute)

    environment = Environment(
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        finalize=lambda value: escape(_string(value)),
    )
    join = environment.filters["join"]

    @pass_eval_context
    def join_as_json(context: Any, items: Any, d: str = "", attribute: str | None = None) -> str:
        """Jinja's own would show objects as Python writes them."""
        return join(context, items if attribute else map(_shown, _plain(items)), d, attribute)

    environment.filters |= {"tojson": _to_json, "join": join_as_json, "string": _string}
    del environment.filters["random"], environment.globals["lipsum"]  # a prompt must be repeatable
    return environment


def _string(value: Any) -> str:
    return _shown(_plain(value))


def _to_json(value: Any, indent: int | None = None) -> str:
    import json

    return json.dumps(_plain(value), ensure_ascii=False, indent=indent)


def _check_syntax(value: Any) -> Any:
    for text in filter(_needs_jinja, strings_in(value)):
        from jinja2 import TemplateSyntaxError

        try:
            _text_renderer(text, str)
        except TemplateSyntaxError as error:
            place = f" on its line {error.lineno}" if "\n" in text else ""
            fix = "correct it, or put braces that are only text between {% raw %} and {% endraw %}"
            raise ValueError(f"the template is broken{place} ({error.message}); {fix}") from None
    return value


Text = Annotated[str, AfterValidator(_check_syntax)]
Value = Annotated[Any, AfterValidator(_check_syntax)]
