import json
from pathlib import Path

import pytest

DATA = Path(__file__).parents[3] / "shared/data"


@pytest.fixture
def reference_rows():
    def read(name):
        path = DATA / f"{name}.jsonl"
        if not path.exists():
            pytest.skip(f"the reference data is not at {path}")
        with path.open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    return read
