"""What targets and scorers may draw on when they are set up."""

from ..schemas.errors import InputError
from ..schemas.models import ModelSettings
from ..schemas.run import RunSpec
from .permissions import Permissions
from .providers.model import LanguageModel
from .user_code import Code


class Toolbox:
    def __init__(self, spec: RunSpec, permissions: Permissions) -> None:
        self.suite = spec.suite
        self.permissions = permissions
        self.code = Code(permissions, spec.code)
        self.models: dict[str, LanguageModel] = {}
        """Those that something has asked for."""

    def model(self, name: str) -> LanguageModel:
        if name not in self.models:
            settings = self.suite.models.get(name) or ModelSettings()
            self.models[name] = LanguageModel(name, settings, self.permissions)
        return self.models[name]

    def check_keys(self) -> None:
        for name, model in self.models.items():
            try:
                model.endpoint.key()
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
