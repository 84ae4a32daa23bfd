"""One run's cases and results. Everything here streams."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Literal

import orjson
from pydantic import ConfigDict, TypeAdapter

from ...schemas.base import as_text, compact_json
from ...schemas.judges import Cause
from ...schemas.outcome import encode_outcome
from ...schemas.run import Run
from ...schemas.table import Table, tables
from ...schemas.trial import Output, Score, Trial
from ...schemas.usage import Spend
from ...schemas.work import Delivery, Job
from .database import AMONG, among, transaction
from .trial_counts import count_trials

State = Literal["missing", "transient", "errored", "settled"]
_PAGE_ROWS, _PAGE_BYTES = 1000, 2**22
_SCORES = TypeAdapter(dict[str, Score], config=ConfigDict(defer_build=True))
NEVER_FINISHED = Output(error="this trial never finished")


class Results:
    def __init__(self, db: sqlite3.Connection, run: Run) -> None:
        self.db = db
        self.run = run

    @property
    def end(self) -> int:
        """Positions count from 0 without gaps, so this is also the number of cases."""
        query = "SELECT coalesce(max(position) + 1, 0) FROM cases WHERE run = ?"
        return self.db.execute(query, (self.run.key,)).fetchone()[0]

    def states(self) -> Counter[State]:
        query = "SELECT state, count(*) FROM outcomes WHERE run = ? GROUP BY state"
        return Counter(dict(self.db.execute(query, (self.run.key,))))

    def jobs(self, states: Collection[State] = ()) -> Iterator[Job]:
        """Cases in order, each with what is known of it. By default all of them."""
        wanted = f"AND state IN ({','.join('?' * len(states))})" if states else ""
        after = -1
        while page := self._page(f"o.position > ? {wanted}", after, *states):
            yield from (self._job(*row) for row in page)
            after = page[-1][0]

    def job(self, position: int) -> Job:
        return self._job(*self._page("o.position = ?", position)[0])

    def _page(self, where: str, *arguments: object) -> list[tuple[int, int, str, str, str | None]]:
        """Read ahead and let go, since an open cursor would block this connection's writes."""
        cursor = self.db.execute(
            "SELECT o.position, revision, dataset, body, strong"
            " FROM outcomes o CROSS JOIN cases c USING (run, position)"
            f" WHERE o.run = ? AND {where} ORDER BY o.position LIMIT {_PAGE_ROWS}",
            (self.run.key, *arguments),
        )
        page, size = [], 0
        for row in cursor:
            page.append(row)
            if (size := size + len(row[3])) > _PAGE_BYTES:
                break
        cursor.close()
        return page

    def _job(self, position: int, revision: int, dataset: str, body: str, strong: str | None) -> Job:
        known, size = [], len(body)
        if revision or self.run.spec.baseline or self.run.spec.outputs_from:
            query = "SELECT target, repeat, status, scores, output FROM trials WHERE run = ? AND position = ?"
            for target, repeat, status, scores, output in self.db.execute(query, (self.run.key, position)):
                parts = {"scores": orjson.loads(scores), "output": orjson.loads(output)}
                known.append(Trial(target=target, repeat=repeat, status=status, **parts))
                size += len(scores) + len(output)
        return Job(
            position=position,
            revision=revision,
            dataset=dataset,
            case=orjson.loads(body),
            known=known,
            strong=list(orjson.loads(strong)) if strong else [],
            size=size,
        )

    def case_ids(self, positions: list[int]) -> list[tuple[int, str]]:
        """Each position with its case's id, in order."""
        query = f"SELECT position, id FROM cases WHERE {AMONG}"
        return sorted(self.db.execute(query, among(self.run.key, positions)))

    def require_strong(self, scorer: str, cause: Cause, positions: list[int], *, again: bool) -> None:
        """From now on the strong judge decides this scorer for these cases. With `again`, they are due."""
        self.db.execute(
            "UPDATE outcomes SET strong = json_patch(?, coalesce(strong, '{}')), state = coalesce(?, state)"
            f" WHERE {AMONG}",
            (as_text({scorer: cause}), "missing" if again else None, *among(self.run.key, positions)),
        )

    def save(self, deliveries: Collection[Delivery]) -> int:
        """Returns how many results were new. One that comes twice, or too late, changes nothing."""
        key, results = self.run.key, [result for delivery in deliveries for result in delivery.results]
        with transaction(self.db):
            query = f"SELECT position, revision FROM outcomes WHERE {AMONG}"
            due = set(self.db.execute(query, among(key, [result.position for result in results])))
            new = {
                result.position: result.trials
                for result in reversed(results)
                if (result.position, result.revision) in due
            }
            self.db.executemany(
                "UPDATE outcomes SET revision = revision + 1, state = ?, outcome = ? WHERE run = ? AND position = ?",
                [(_state(trials), encode_outcome(trials), key, position) for position, trials in new.items()],
            )
            rows = [(key, position, *_row(trial)) for position in sorted(new) for trial in new[position]]
            count_trials(self.db, key, rows)
            self.db.executemany("INSERT OR REPLACE INTO trials VALUES (?,?,?,?,?,?,?)", rows)
            for delivery in deliveries:
                self._save_spend(delivery)
        return len(new)

    def _save_spend(self, delivery: Delivery) -> None:
        if delivery.spend:
            calls = sum(row.calls + row.cached + row.retries for row in delivery.spend)
            self.db.execute(
                "INSERT INTO spend VALUES (?,?,?,?) ON CONFLICT (run, source) DO UPDATE"
                " SET calls = excluded.calls, totals = excluded.totals WHERE excluded.calls >= calls",
                (self.run.key, delivery.source, calls, orjson.dumps(delivery.spend).decode()),
            )

    def spend(self) -> list[Spend]:
        query = "SELECT totals FROM spend WHERE run = ?"
        return [
            Spend(**row) for (text,) in self.db.execute(query, (self.run.key,)) for row in orjson.loads(text)
        ]

    @property
    def simulated(self) -> bool:
        return self.run.spec.simulated_outputs or any(row.simulated for row in self.spend())

    def tables(self) -> Iterator[Table]:
        """Every case once, in columns: the quick way through a whole run."""
        query = "SELECT position, profile, strong, outcome FROM outcomes WHERE run = ? AND position BETWEEN ? AND ?"
        pages = (
            self.db.execute(query, (self.run.key, start, start + _PAGE_ROWS - 1)).fetchall()
            for start in range(0, self.end, _PAGE_ROWS)
        )
        return tables(chain.from_iterable(pages))


def _row(trial: Trial) -> tuple[object, ...]:
    scores = _SCORES.serializer.to_json(trial.scores, exclude_defaults=True).decode()
    return (trial.target, trial.repeat, trial.status, scores, compact_json(trial.output))


def _state(trials: list[Trial]) -> State:
    state: State = "settled"
    for trial in trials:
        if trial.status == "error" or "error" in [score.status for score in trial.scores.values()]:
            if trial.transient:
                return "transient"
            state = "errored"
    return state
