"""Where a vendor's calls go, and with which key."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...schemas.errors import InputError

if TYPE_CHECKING:  # a relay has no use for them
    from ...schemas.models import ModelSettings
    from ..permissions import Permissions
    from .api import Vendor

_OFFICIAL_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_KEY_VARIABLES = {"openai": ["OPENAI_API_KEY"], "anthropic": ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]}
_NO_KEY = "none"  # the SDKs insist on one


@dataclass(frozen=True)
class Endpoint:
    vendor: "Vendor"
    url: str
    key_variable: str | None
    ambient: bool
    """The endpoint that this process's own environment names, and the only one its defaults go to."""

    @classmethod
    def of(cls, vendor: "Vendor", settings: "ModelSettings", permissions: "Permissions") -> "Endpoint":
        own_url = (os.environ.get(f"{vendor.upper()}_BASE_URL") or _OFFICIAL_URLS[vendor]).rstrip("/")
        url, variable = settings.base_url or own_url, settings.api_key_env
        if url == own_url and variable in (None, *_KEY_VARIABLES[vendor]):
            variable = variable or next(filter(os.environ.get, _KEY_VARIABLES[vendor]), None)
            if variable is None and url == _OFFICIAL_URLS[vendor]:
                variable = _KEY_VARIABLES[vendor][0]
            return cls(vendor, url, variable, ambient=True)
        permissions.check_endpoint(url, variable)
        return cls(vendor, url, variable, ambient=False)

    def key(self) -> str:
        if self.key_variable is None:
            return _NO_KEY
        key = os.environ.get(self.key_variable, "").strip()
        if not key:
            raise InputError(f"the key is missing: set the environment variable {self.key_variable}")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds characters that no key has; copy the key again")
        return key

    def redacted(self, text: str) -> str:
        """Servers quote a refused key back, and errors are stored."""
        return text.replace(self.key(), "[key]") if self.key_variable else text
