"""promptfoo's small languages: Nunjucks, JavaScript's patterns and lists with commas."""

import re
from collections.abc import Mapping

from ...schemas.errors import InputError
from ...workers.templates import is_template

_TAG = re.compile(r"\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}|(\{\{.*?\}\}|\{%.*?%\})", re.DOTALL)
_WORD = re.compile(r""""[^"]*"|'[^']*'|\|\s*(\w+)|\.length\b(?=\s*(?:[-+<>=!]|[}%]\}))|\.\w+|(\w+)""")
_PATTERN_PART = re.compile(r"\\k<\w+>|\\.|\[(?:\\.|[^\]\\])*\]|\(\?(?:P|[a-z]+\))|.", re.DOTALL)
_SPACES = r"\s\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_REWRITTEN = {"$": r"\Z", "[^]": r"[\s\S]", "[]": "(?!)"}
_FOREIGN_ESCAPE = re.compile(r"\\[AZzGKpPhRXNacemMLU]")
_ITEM = re.compile(r'[\s,]*(?:"((?:\\["\\]|""|[^"])*+)"\s*(?:,|\Z)|([^\s,"][^,]*)|\Z)')


def as_jinja(template: str, renamed: Mapping[str, str]) -> str:
    def word(match: re.Match[str]) -> str:
        if match[1] == "dump":
            return "| tojson"
        return " | length" if match[0] == ".length" else renamed.get(match[2], match[0])

    return _TAG.sub(lambda tag: _WORD.sub(word, tag[0]) if tag[1] else tag[0], template)


def literal(text: str) -> str:
    """A template that renders as this text."""
    return re.sub(r"\{[{%#]", lambda braces: f'{{{{ "{braces[0]}" }}}}', text) if is_template(text) else text


def as_python_pattern(pattern: str) -> str:
    """In JavaScript `$` is the very end, and \\d, \\w and \\b know only ASCII."""
    escapes = re.findall(r"\\.", pattern)
    parts: list[str] = _PATTERN_PART.findall(pattern)
    foreign = [*filter(_FOREIGN_ESCAPE.fullmatch, escapes), *(part for part in parts if part[:2] == "(?")]
    if foreign:
        raise InputError(f"{foreign[0]} means something else, or nothing, in JavaScript's patterns")
    ascii_only = any(escape[1] in "dDwWbB" for escape in escapes)

    def rewritten(part: str) -> str:
        if part.startswith(r"\k<"):
            return f"(?P={part[3:-1]})"
        if ascii_only and part in (r"\s", r"\S"):
            return f"(?u:{part})"
        if ascii_only and part.startswith("["):
            part = re.sub(r"\\.", lambda escape: _SPACES if escape[0] == r"\s" else escape[0], part)
        return _REWRITTEN.get(part, part)

    return "(?a)" * ascii_only + "".join(map(rewritten, parts))


def split_at_commas(text: str) -> list[str]:
    """An item in double quotes may hold commas."""
    items: list[str] = []
    position = 0
    while position < len(text):
        if not (item := _ITEM.match(text, position)):
            raise InputError("a quoted item is not closed, or no comma follows it")
        if item[1] is not None:
            items.append(re.sub(r'\\(["\\])|"(")', r"\1\2", item[1]))
        elif item[2]:
            items.append(item[2].strip())
        position = item.end()
    return items
