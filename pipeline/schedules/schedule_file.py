"""Reads a file of schedules. Whatever is wrong with it shows at start, not at two in the morning."""

import re
from dataclasses import dataclass
from pathlib import Path

from ...schemas.errors import FieldError, InputError
from ...schemas.schedule import Schedule
from ...schemas.validation import at, validate
from ..datasets.typed_numbers import as_settings
from ..datasets.yaml_file import read_yaml
from ..store.store import Store
from ..suites.suite_file import SuiteFile
from .cron import Cron
from .webhook import webhook_url

_NAME = re.compile(r"\w[\w.-]{0,59}")  # it also names a lock file
_EXAMPLE = 'nightly: {suite: suite.yaml, cron: "0 2 * * *"}'


@dataclass
class Entry:
    name: str
    schedule: Schedule
    """With the suite's whole path, and a baseline's whole id."""
    suite_name: str

    @property
    def cron(self) -> Cron:
        return Cron(self.schedule.cron, self.schedule.timezone)


def read_schedules(path: Path, store: Store) -> list[Entry]:
    document = read_yaml(path)
    try:
        data = as_settings(document.data)
        if not (isinstance(data, dict) and data):
            raise FieldError((), f"should map each schedule's name to its settings, as in {_EXAMPLE}")
        if {"datasets", "targets"} <= data.keys():
            raise FieldError((), f"this is a suite; name it in a file of schedules, as in {_EXAMPLE}")
        entries = []
        for name, settings in data.items():
            with at(name):
                entries.append(_entry(name, settings, path.absolute().parent, store))
        return entries
    except FieldError as error:
        raise InputError(f"{path}:{document.line_of(error.location)}: {error}") from None


def _entry(name: object, settings: object, folder: Path, store: Store) -> Entry:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError("a schedule's name is up to 60 letters, digits, dots, dashes and underscores")
    if not isinstance(settings, dict):
        raise InputError(f"should be a schedule's settings, as in {_EXAMPLE}")
    schedule = validate(Schedule, settings)
    Cron(schedule.cron, schedule.timezone)
    schedule.suite = str(folder / schedule.suite)
    with at("suite"):
        suite_name = SuiteFile(Path(schedule.suite)).suite.name
    with at("baseline"):
        if schedule.baseline == "pinned":
            store.newest_pinned(suite_name)
        elif schedule.baseline != "last-good":
            schedule.baseline = store.find(schedule.baseline).id
    if schedule.webhook:
        with at("webhook", "url_env"):
            webhook_url(schedule.webhook)
    return Entry(name, schedule, suite_name)
