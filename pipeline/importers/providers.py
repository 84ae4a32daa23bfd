"""promptfoo's providers as models."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...schemas.base import Json
from ...schemas.errors import InputError, choices
from ...schemas.models import ModelSettings
from ...schemas.validation import validate
from ...workers.privacy.patterns import SECRET_NAMES
from ...workers.templates import is_template, strings_in
from .sources import FILE, Findings, Node, followed, noting

_APIS = {
    "openai:chat:": "openai",
    "openai:responses:": "openai-responses",
    "anthropic:messages:": "anthropic",
    "ollama:chat:": "openai",
    "openai:": "openai",
    "anthropic:": "anthropic",
}
_OTHER_APIS = re.compile(
    r"(completion|assistant|image|realtime|moderation|embeddings?|agents|chatkit|video|transcription):"
    r"|(codex|claude-agent-sdk|claude-code)(-sdk|-app-server)?(:|$)"
)
_PARAMS = {
    *("temperature", "top_p", "top_k", "seed", "stop", "stop_sequences", "frequency_penalty"),
    *("presence_penalty", "max_tokens", "max_completion_tokens", "max_output_tokens", "response_format"),
    *("reasoning", "reasoning_effort", "verbosity", "thinking", "instructions", "service_tier"),
}
_SETTINGS = ("apiKey", "apiKeyEnvar", "apiBaseUrl", "apiHost", "apiKeyRequired", "num_predict", "passthrough")
_SECRET_NAME = re.compile(rf"(?:{SECRET_NAMES}|authorization|_key|headers)$", re.IGNORECASE)
_FROM_ENVIRONMENT = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_OLLAMA = "http://localhost:11434"


@dataclass
class Provider:
    name: str
    model: str | None
    """None for `echo`."""
    params: Json = field(default_factory=dict[str, Any])


def pasted_secrets(value: Any, names: re.Pattern[str] = _SECRET_NAME, name: str = "") -> set[str]:
    if names.search(name):
        return {word for text in strings_in(value) if not is_template(text) for word in text.split()[-1:]}
    if isinstance(value, dict):
        return {secret for key, item in value.items() for secret in pasted_secrets(item, names, key)}
    return (
        {secret for item in value for secret in pasted_secrets(item, names)}
        if isinstance(value, list)
        else set()
    )


class Providers:
    def __init__(self, folder: Path, environment: Node, findings: Findings) -> None:
        self.models: dict[str, Json] = {}
        self._folder, self._findings = folder, findings
        self._ollama = os.environ.get("OLLAMA_BASE_URL", _OLLAMA)
        with noting(findings.blocking, environment):
            for name, node in environment.entries().items():
                if name == "OLLAMA_BASE_URL":
                    self._ollama = node.text()
                elif _SECRET_NAME.search(name):
                    findings.secrets |= pasted_secrets(node.value, name=name)
                    findings.keys.append(node.loss(f"the key was not copied; export {name}"))
                else:
                    findings.blocking.append(node.loss("a suite sets no variables; export it before a run"))

    def read_all(self, listed: Node) -> list[Provider]:
        found: list[Provider] = []
        for entry in listed.items():
            with noting(self._findings.blocking, entry):
                for node in followed(entry, self._folder).items():
                    with noting(self._findings.blocking, node):
                        found.append(self.read(node))
        return found

    def read(self, node: Node) -> Provider:
        self._findings.secrets |= pasted_secrets(node.value)
        if isinstance(node.value, str):
            node = replace(node, value={"id": node.value})
        elif len(keys := list(node.mapping())) == 1 and isinstance(node.value[keys[0]], dict):
            node = replace(node[keys[0]], value=node.value[keys[0]] | {"id": keys[0]})
        spelled = node["id"].text()
        lacking = ("transform", "prompts", "delay", "env", "inputs")
        self._findings.blocking += node.strays(("id", "label", "config"), lacking)
        if spelled == "echo":
            return Provider(str(node["label"].value or spelled), None)
        prefix = next(filter(spelled.startswith, _APIS), "")
        name = spelled.removeprefix(prefix)
        if not (prefix and name) or _OTHER_APIS.match(name) or name in ("chat", "responses", "messages"):
            # Only the kind is named, since the rest may be a URL with a key in it.
            fix = "write a target for it: a model with a base_url, or python, http or command"
            raise InputError(f"this '{spelled.partition(':')[0][:20]}' provider has no counterpart; {fix}")
        provider = Provider(str(node["label"].value or name), f"{_APIS[prefix]}:{name}")
        settings = self._settings(node["config"], prefix)
        if self.models.setdefault(provider.model or "", settings) != settings:
            raise InputError("another provider has this model on another server or key; use two suites")
        provider.params = self._params(node["config"], prefix)
        return provider

    def _settings(self, config: Node, prefix: str) -> Json:
        settings: Json = {}
        if prefix.startswith("ollama"):
            settings["base_url"] = self._ollama.rstrip("/") + "/v1"
        if config["apiHost"].value:
            settings["base_url"] = f"https://{config['apiHost'].text()}/v1"
        elif config["apiBaseUrl"].value:
            settings["base_url"] = config["apiBaseUrl"].text()
        if is_template(settings):
            raise InputError("its server's address is a template; write the address itself")
        usual = f"{_APIS[prefix].partition('-')[0].upper()}_API_KEY"
        if config["apiKeyEnvar"].value:
            settings["api_key_env"] = config["apiKeyEnvar"].value
        elif named := _FROM_ENVIRONMENT.fullmatch(str(config["apiKey"].value)):
            settings["api_key_env"] = named[1]
        elif config["apiKey"].value and settings:
            settings["api_key_env"] = f"PROVIDER_{len(self.models) + 1}_API_KEY"
        elif settings and not prefix.startswith("ollama"):
            self._findings.notes.append(f"A model with a base_url gets {usual} only if api_key_env names it.")
        if config["apiKey"].value and not _FROM_ENVIRONMENT.fullmatch(str(config["apiKey"].value)):
            variable = settings.get("api_key_env", usual)
            self._findings.keys.append(config["apiKey"].loss(f"the key was not copied; export {variable}"))
        validate(ModelSettings, settings)
        return settings

    def _params(self, config: Node, prefix: str) -> Json:
        params: Json = {}
        for key, node in config.entries().items():
            with noting(self._findings.blocking, node):
                if key == "num_predict":
                    params["max_tokens"] = node.value
                elif key in _SETTINGS and key != "passthrough":
                    continue
                elif key not in _PARAMS:
                    close = choices(key, [*_PARAMS, *_SETTINGS])
                    fix = (
                        close
                        if close.endswith("?") and f"'{key}'" not in close
                        else "see the target's params"
                    )
                    raise InputError(f"this setting is not carried over; {fix}")
                elif prefix.startswith("anthropic") and key in ("temperature", "top_p", "top_k"):
                    self._findings.notes.append(f"{node.loss('left out, as the API no longer accepts it')}.")
                elif key == "response_format" and "responses" in prefix:
                    raise InputError("the Responses API takes this as text.format; add that to params")
                else:
                    value = followed(node, self._folder).value
                    if is_template(value) or any(text.startswith(FILE) for text in strings_in(value)):
                        raise InputError("params hold no templates or files; write the value itself")
                    params[key] = value
        return params
