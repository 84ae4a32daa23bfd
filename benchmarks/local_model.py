"""A rubric judge on a real model server, over all three protocols: `local_model.py http://127.0.0.1:8901`.

It shows that requests are accepted and replies are read, and says nothing of a judge's quality. llama.cpp
ignores schemas on its Anthropic route, and a verdict that cannot be read must be an error.
"""

import json
import subprocess
import sys
from collections import Counter

from rig import EVALFLEET, JUDGED, Processes, provider_environment, show, sum_case

CASES = 3


def measure(url, api, named_in):
    with Processes() as scratch:
        model, environment = f"{api}:smollm2", provider_environment(url)
        settings = {}
        if named_in == "suite":
            settings["base_url"] = environment[
                "ANTHROPIC_BASE_URL" if api == "anthropic" else "OPENAI_BASE_URL"
            ]
            environment = provider_environment(f"{url}/not-here")
        suite = scratch.suite(
            "local",
            map(sum_case, range(CASES)),
            targets={"bot": {"model": model, "params": {"max_tokens": 24}}},
            scorers=JUDGED,
            judges={"cheap": model},
            models={model: settings},
        )
        run = scratch.spawn([EVALFLEET, "run", suite, "--json"], environment, stdout=subprocess.PIPE)
        summary = json.loads(run.communicate()[0])
        export = scratch.spawn([EVALFLEET, "export"], stdout=subprocess.PIPE)
        trials = list(map(json.loads, export.communicate()[0].splitlines()))
    scores = [trial["scores"]["correct"] for trial in trials]
    errors = [score["reason"] for score in scores if score["status"] == "error"]
    answered = sum(bool(trial["output"]) for trial in trials)
    show(
        api=api,
        url_from=named_in,
        exit=run.returncode,
        calls=summary["usage"]["calls"],
        answered=answered,
        verdicts=Counter(score["status"] for score in scores),
        first_error=errors[0][:160] if errors else None,
    )
    assert answered == CASES and run.returncode == (3 if errors else 0)
    assert api != "anthropic" or len(errors) == CASES
    assert api != "openai" or len(errors) < CASES


if __name__ == "__main__":
    for api in ("openai", "openai-responses", "anthropic"):
        for named_in in ("environment", "suite"):
            measure(sys.argv[1].rstrip("/"), api, named_in)
