"""What targets and scorers may draw on when they are set up."""

from collections.abc import Callable
from pathlib import Path

from ..schemas.errors import InputError
from ..schemas.models import ModelSettings
from ..schemas.run import RunSpec
from .permissions import Permissions
from .providers.model import LanguageModel
from .tools.recordings import Recordings
from .user_code import Code


class Toolbox:
    def __init__(self, spec: RunSpec, permissions: Permissions) -> None:
        self.suite = spec.suite
        self.permissions = permissions
        self.code = Code(permissions, spec.code)
        self.models: dict[str, LanguageModel] = {}
        """Those that something has asked for."""
        self.needs: list[Callable[[], object]] = []
        """Each raises InputError unless this machine has some secret or program. A scheduler need not."""
        self.keys_can_wait = False
        """The run will probably make no call, so a missing key matters only if it does."""
        self.recording = permissions.recording
        self.tapes: dict[Path, Recordings] = {}

    def model(self, name: str) -> LanguageModel:
        if name not in self.models:
            settings = self.suite.models.get(name) or ModelSettings()
            self.models[name] = LanguageModel(name, settings, self.permissions)
        return self.models[name]

    def recordings(self, name: str) -> Recordings:
        own = (self.permissions.code_folders[0] / name).resolve() if self.permissions.trusted else None
        if own and not (self.recording or own.exists()):
            raise InputError(f"there is no file {own}; `evalfleet record` makes it")
        path = own if own and self.recording else self.code.file(name)
        if path not in self.tapes:
            self.tapes[path] = Recordings(path, recording=self.recording)
        return self.tapes[path]

    def check_keys(self) -> None:
        for need in self.needs:
            need()
        for name, model in () if self.keys_can_wait else self.models.items():
            try:
                model.endpoint.key()
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
