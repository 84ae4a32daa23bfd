"""How much marked personal data `evalfleet sample` removes, and how much other text it keeps.

    python benchmarks/masking.py PII.jsonl [options of evalfleet sample]

Each row has `text`, `template_id` and `spans` of `type`, `start`, `end` and `value`, as in Microsoft's
presidio-research. Two halves that share no template show how much the figures depend on the sentences.
"""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

GOALS = {
    **dict.fromkeys(("EMAIL_ADDRESS", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "IP_ADDRESS"), 0.99),
    "PHONE_NUMBER": 0.90,
    "PERSON": 0.90,
    "STREET_ADDRESS": 0.95,
    "unmarked words kept": 0.95,
}
ALSO_SHOWN = ("PERSON, no word left", "US_DRIVER_LICENSE", "ZIP_CODE")
WORD = re.compile(r"\w+")


def masked_texts(rows: list[dict], options: list[str]) -> list[str]:
    with TemporaryDirectory() as folder:
        log, out = Path(folder, "log.jsonl"), Path(folder, "sample.jsonl")
        with log.open("w") as file:
            for number, row in enumerate(rows):
                line = {"id": number, "timestamp": "2026-03-02T09:00:00Z", "input": row["text"], "output": ""}
                print(json.dumps(line), file=file)
        command = [Path(sys.executable).with_name("evalfleet"), "sample", log, "--size", str(len(rows))]
        subprocess.run([*command, "--out", out, *options], check=True, stdout=subprocess.DEVNULL)
        by_id = {case["id"]: case["input"] for case in map(json.loads, out.read_bytes().splitlines())}
    return [by_id[str(number)] for number in range(len(rows))]


def outcomes(pairs: list[tuple[dict, str]]) -> dict[str, list[bool]]:
    results = defaultdict(list)
    for row, masked in pairs:
        left = Counter(WORD.findall(masked))
        unmarked = row["text"]
        for span in row["spans"]:
            results[span["type"]].append(span["value"] not in masked)
            if span["type"] == "PERSON":
                words = [word for word in WORD.findall(span["value"]) if len(word) > 1]
                results["PERSON, no word left"].append(not any(word in left for word in words))
            unmarked = (
                unmarked[: span["start"]] + " " * (span["end"] - span["start"]) + unmarked[span["end"] :]
            )
        for word, count in Counter(WORD.findall(unmarked)).items():
            results["unmarked words kept"] += [nth < left[word] for nth in range(count)]
    return results


def main(path: str, *options: str) -> int:
    rows = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
    pairs = list(zip(rows, masked_texts(rows, list(options)), strict=True))
    templates = sorted({row["template_id"] for row in rows})
    halves = [
        outcomes([pair for pair in pairs if pair[0]["template_id"] in templates[half::2]]) for half in (0, 1)
    ]
    whole = outcomes(pairs)
    print(f"{'':22}{'first half':>20}{'second half':>20}{'all':>20}{'goal':>6}")
    for name in (*GOALS, *ALSO_SHOWN):
        cells = [
            f"{sum(r)}/{len(r)} {sum(r) / len(r):6.1%}" if (r := p[name]) else "none"
            for p in (*halves, whole)
        ]
        print(
            f"{name:22}"
            + "".join(f"{cell:>20}" for cell in cells)
            + (f"{GOALS[name]:6.0%}" if name in GOALS else "")
        )
    return int(any(sum(whole[name]) < goal * len(whole[name]) for name, goal in GOALS.items()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
