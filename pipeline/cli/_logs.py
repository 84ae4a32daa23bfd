"""Logging for the commands that stay up."""

import json
import logging
import os
from datetime import UTC, datetime

from ...schemas.errors import InputError


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


_FORMATS = {"text": logging.Formatter("%(asctime)s %(levelname)s %(message)s"), "json": _JsonLines()}


def log_to_stderr() -> None:
    form = os.environ.get("EVALFLEET_LOG_FORMAT") or "text"
    if form not in _FORMATS:
        raise InputError(f"EVALFLEET_LOG_FORMAT is '{form}'; set it to {' or '.join(_FORMATS)}")
    handler = logging.StreamHandler()
    handler.setFormatter(_FORMATS[form])
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    logging.getLogger("evalfleet").setLevel(logging.INFO)
    # Celery's own messages can quote whole shards, and say nothing that ours do not.
    for name in ("celery", "kombu"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
