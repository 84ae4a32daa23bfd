"""Four workers under one limit: how much of it they use from first call to last, and how much is refused.

Every limit comes to about 20 calls a second. Calls take 400 ms, log-normally spread, and prompts vary in size.

    limits.py [stated|headers|hidden]
"""

import random
import sys
from itertools import product

from rig import Rig, show, sum_case

CASES, AT_ONCE = 1000, 7
LIMITS = {"rpm": 1200, "tpm": 330_000, "input_tpm": 200_000, "output_tpm": 130_000}
COUNTED = {
    "rpm": ["ok"],
    "tpm": ["input_tokens", "output_tokens"],
    "input_tpm": ["input_tokens"],
    "output_tpm": ["output_tokens"],
}
SCENARIOS = [
    *product(["openai"], ["rpm", "tpm"], ["stated", "headers", "hidden"], [1, 2, 10]),
    *product(["anthropic"], ["tpm", "input_tpm", "output_tpm"], ["headers"], [1]),
]


def measure(rig, scenarios):
    """Each scenario is a model and a run of its own, on the same workers at the same time."""
    named = {"-".join(map(str, scenario)): scenario for scenario in scenarios}
    rig.configure(
        **{
            name: {
                kind: LIMITS[kind],
                "burst_s": burst,
                "headers": known == "headers",
                "latency_ms": 400,
                "latency_sigma": 0.4,
            }
            for name, (_, kind, known, burst) in named.items()
        }
    )
    runs = []
    for name, (api, kind, known, _) in named.items():
        chance, model = random.Random(name), f"{api}:{name}"
        cases = (sum_case(n, chance.randrange(100)) for n in range(CASES))
        models = {model: {kind: LIMITS[kind]}} if known == "stated" else {}
        suite = rig.suite(name, cases, targets={"bot": {"model": model}}, models=models)
        runs.append(rig.start("run", suite, "--redis", rig.redis.url))
    for run in runs:
        run.wait()
    for run, (name, (api, kind, known, burst)) in zip(runs, named.items(), strict=True):
        seen = rig.ledger()[name]
        allowed = LIMITS[kind] / 60 * (seen["last_at"] - seen["first_at"])
        used = sum(seen[counter] for counter in COUNTED[kind]) / allowed
        refused = seen.get("rate_limited", 0) / seen["requests"]
        met = (used >= 0.85 and refused < 0.03) if known == "hidden" else (used >= 0.97 and refused < 0.005)
        show(
            api=api,
            limit=kind,
            known=known,
            burst_s=burst,
            used=used,
            refused=refused,
            met=met and not run.returncode,
        )


if __name__ == "__main__":
    chosen = [scenario for scenario in SCENARIOS if set(sys.argv[1:]) <= set(scenario)]
    with Rig() as rig:
        rig.add_workers(4)
        for start in range(0, len(chosen), AT_ONCE):
            measure(rig, chosen[start : start + AT_ONCE])
