"""Records what a run was made from."""

import subprocess
from contextlib import suppress
from pathlib import Path

from ...schemas.base import digest
from ...schemas.run import Origin
from ...schemas.suite import Suite

_STATUS = ("git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "-uno")


def origin_of(suite: Suite, folder: Path) -> Origin:
    # The order of keys means nothing, except that the first target is the others' baseline.
    origin = Origin(
        suite_hash=digest([suite.model_dump(mode="json", exclude_defaults=True), [*suite.targets]])
    )
    with suppress(OSError, subprocess.SubprocessError):  # no git, or no repository
        status = subprocess.run(
            _STATUS, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=10
        )
        for line in status.stdout.splitlines():
            if line.startswith(b"# branch.oid ") and not line.endswith(b"(initial)"):
                origin.git_commit = line.split()[-1].decode()
            origin.git_dirty |= not line.startswith(b"#")
    return origin
