"""What the counters cost the write path, and what a scrape costs with a large history. In CPU time."""

import argparse
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from prometheus_client import generate_latest

from evalfleet.pipeline.aggregator.summary import summarize
from evalfleet.pipeline.monitoring.scrape import scrape
from evalfleet.pipeline.scheduler.preparing import Options, new_run
from evalfleet.pipeline.store.store import Store
from evalfleet.schemas.trial import Output, Score, Trial
from evalfleet.schemas.usage import Spend
from evalfleet.schemas.work import Delivery, Result

SUITE = (
    "{name: s, datasets: {d: cases.jsonl}, targets: {bot: {recorded: input}}, scorers: {c: {type: contains}}}"
)
TRIAL = Trial(target="bot", status="pass", output=Output(text="yes"), scores={"c": Score.of(True, "")})
DELIVERY = 100


def fill(folder, home, cases, runs=1, triggers=True):
    """Returns the CPU seconds that saving one run's results took. That run is left running."""
    (folder / "suite.yaml").write_text(SUITE)
    (folder / "cases.jsonl").write_text(
        "".join(f'{{"id": "c{n}", "input": "yes", "expected": "yes"}}\n' for n in range(cases))
    )
    with closing(Store(home)) as store, new_run(store, folder / "suite.yaml", Options()) as prepared:
        for name in (
            ()
            if triggers
            else ("count_trial", "begin_wait", "end_wait", "count_first_spend", "count_more_spend")
        ):
            store.db.execute(f"DROP TRIGGER {name}")
        store.update(prepared.run, phase="running")
        results, took = store.results(prepared.run), 0
        for start in range(0, cases, DELIVERY):
            done = [Result(position=n, revision=0, trials=[TRIAL]) for n in range(start, start + DELIVERY)]
            totals = dict.fromkeys(
                ("calls", "input_tokens", "output_tokens", "cost_usd", "latency_s"), start + 1
            )
            spend = [
                Spend(role, "bot", "openai:m", **totals, latencies={"1.0": start})
                for role in ("target", "cheap")
            ]
            began = time.process_time()
            results.save([Delivery(source="one", results=done, spend=spend)])
            took += time.process_time() - began
        if runs > 1:
            summary = summarize(results)
            for n in range(runs - 1):
                spec = prepared.run.spec.model_copy(deep=True)
                spec.suite.name = f"suite{n % 20}"
                run = store.create(spec, folder)
                store.update(
                    run, phase="finished", verdict="passed", finished_at=time.time(), summary=summary
                )
                store.results(run).save([Delivery(source="one", spend=spend)])
    return took


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000, help="a multiple of 100")
    parser.add_argument("--runs", type=int, default=5000)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        for triggers in (False, True):
            took = fill(folder, folder / f"triggers-{triggers}", 50_000, triggers=triggers)
            print(f"saving a trial, counters {'on' if triggers else 'off'}: {took / 50_000 * 1e6:.1f} µs")
        fill(folder, folder / "large", options.cases, options.runs)
        began = time.process_time()
        for _ in range(10):
            generate_latest(scrape(folder / "large", None))
        took_ms = (time.process_time() - began) * 100
        print(
            f"a scrape, with {options.cases:,} cases and {options.runs:,} runs of 20 suites: {took_ms:.0f} ms"
        )


if __name__ == "__main__":
    main()
