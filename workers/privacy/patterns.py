"""Personal data and secrets that their form gives away, with no model.

Every pattern is bounded or can start only at the edge of a run, so time is linear in the text.
"""

import ipaddress
import re
from collections.abc import Iterator
from itertools import chain

from .numbers import find_numbers
from .spans import Span, matches, merged, narrow

KINDS = ("email", "phone", "card", "bank_account", "national_id", "ip_address", "secret")
SECRET_NAMES = (
    r"api[ _-]?key|(?:secret|access|private|account)[ _-]?key|secret|pass(?:word|wd|phrase|code)|pwd"
    r"|(?<![a-z])(?:(?:access|auth|refresh|api|session|id)[_-]?)?token|パスワード|暗証番号|APIキー"
)

_LOCAL = r"\w.%+'À-ɏ-"
_EMAIL = re.compile(
    rf"(?<![{_LOCAL}])['.]*+([{_LOCAL}]++(?:@|%40|\[at\]| \[at\] )(?:[\wÀ-ɏ-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}})"
    r"|(?<![\w.-])([\w.-]{1,64}%40(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24})",
    re.ASCII,
)
_SPELLED_EMAIL = re.compile(
    r"(?<![\w.-])[\w.-]{1,64}(?: dot \w{1,30}){0,3} [(\[]?at[)\]]? [\w-]{1,63}"
    r"(?: [(\[]?dot[)\]]? (?:com?|org|net|edu|gov|io|ac|ne|uk|jp|de|fr|ca|au)\b){1,2}",
    re.ASCII | re.IGNORECASE,
)
_IP = re.compile(
    r"(?<![\d.])(?<![Vv]ersion )(?<!\bv)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)"
    r"|(?<!\w)(?:[\da-fA-F]{1,4}:|:(?=:))(?:[\da-fA-F]{0,4}:){1,7}(?:\d{1,3}(?:\.\d{1,3}){3}"
    r"|[\da-fA-F]{1,4}|(?<=::))(?!\w)",
    re.ASCII,
)
_KEY = re.compile(
    r"""(?<![\w-])(?:
        (?:sk|pk-lf)-(?=[\w-]{0,200}[\dA-Z])[\w-]{16,} | [sr]k_(?:live|test)_\w{10,} | whsec_\w{16,}
      | gh[pousr]_\w{20,} | github_pat_\w{20,} | glpat-[\w-]{16,} | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,}
      | (?:AKIA|ASIA)[A-Z\d]{16} | AIza[\w-]{30,} | ya29\.[\w-]{20,} | (?:hf|gsk|npm|r8)_[A-Za-z\d]{30,}
      | lsv2_\w{20,} | (?:xai|pplx|pypi)-[\w-]{30,} | SG\.[\w-]{16,}\.[\w-]{16,}
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
      | hooks\.slack\.com/services/[\w/]{20,}
    )
    | -----BEGIN[A-Z ]{0,20}PRIVATE\ KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END[A-Z ]{0,40}-----|\Z)
    | (?:\b[Bb]earer|:\ Basic)\ (?=[\w.~+/-]{0,200}[\d=])([\w.~+/-]{12,}=*)
    | ://[^\s:/@]{0,64}:([^\s/@<]{1,128})@""",
    re.ASCII | re.VERBOSE,
)
_NAMED_SECRET = re.compile(
    rf"""(?:{SECRET_NAMES})(?:\\?["'])?(?: {{0,3}}([:=]) {{0,3}}| is:? |は ?)(\\?["'「])?((?:"""
    rf"""(?!["'\\,;<])[!-~]){{4,}}+)""",
    re.ASCII | re.IGNORECASE,
)
# Prose ("password is required"), or code that only refers to a secret.
_NOT_A_SECRET = re.compile(
    r"[A-Za-z][a-z-]*[.!?:)]?|[$%{\[].*|[*xX.]+|[A-Za-z_.]+[(\[].*|[A-Z]+(_[A-Z]+)+|https?://.*"
)


def find_private(text: str) -> list[Span]:
    """In order and not overlapping. Each kind is one of KINDS."""
    text = narrow(text)
    return merged(
        chain(
            find_secrets(text),
            matches("email", _EMAIL, text) if "@" in text or "%40" in text or "[at]" in text else (),
            matches("email", _SPELLED_EMAIL, text) if "dot" in text.lower() else (),
            _ip_addresses(text),
            find_numbers(text),
        )
    )


def find_secrets(text: str) -> Iterator[Span]:
    yield from matches("secret", _KEY, text)
    for match in _NAMED_SECRET.finditer(text):
        sign, quote, value = match.groups()
        plainly_assigned = value.isalpha() and (quote or sign == "=") and value not in ("None", "null")
        if plainly_assigned or not _NOT_A_SECRET.fullmatch(value):
            yield Span("secret", match.start(3), match.start(3) + max(len(value.rstrip(".")), 1))


def _ip_addresses(text: str) -> Iterator[Span]:
    for match in _IP.finditer(text):
        try:
            ipaddress.ip_address(match[0])
        except ValueError:
            continue
        if len(match[0]) >= 7:  # `a[1::2]` is a slice
            yield Span("ip_address", *match.span())
