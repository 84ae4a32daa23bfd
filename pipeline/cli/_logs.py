"""Logging for the commands that stay up."""

import logging


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("evalfleet").setLevel(logging.INFO)
    # Celery's own messages can quote whole shards, and say nothing that ours do not.
    for name in ("celery", "kombu"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
