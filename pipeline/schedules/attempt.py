"""Takes a slot from wherever it stands to its end: run, compare, report."""

import logging
from dataclasses import replace
from pathlib import Path

from ...schemas.errors import InputError, RunStopped
from ...schemas.run import Run
from ...schemas.schedule import Report, Trend
from ..aggregator.usage import total_usage
from ..reports.wording import one_line
from ..scheduler.driver import Placement
from ..scheduler.preparing import Options, Prepared, new_run, resumed_run
from ..store.store import Store
from .driving import Cancelled, Interrupted, drive, spent_usd
from .recheck import recheck
from .report import report_lines, run_report, trend_line
from .schedule_file import Entry
from .slots import Slots
from .trends import trends
from .webhook import deliver

MOST_ATTEMPTS = 5
log = logging.getLogger(__name__)


class Attempt:
    """The caller holds the schedule's lock, and has claimed the slot."""

    def __init__(self, store: Store, entry: Entry, placement: Placement) -> None:
        self._store, self._entry, self._placement = store, entry, placement
        self._slots = Slots(store, entry)
        slot = self._slots.last()
        assert slot
        self._slot = slot

    def make(self) -> None:
        slot, name, webhook = self._slot, self._entry.name, self._entry.schedule.webhook
        if slot.report is None:
            try:
                report = self._outcome()
            except (Interrupted, RunStopped) as error:
                log.warning("%s will be resumed: %s", name, one_line(str(error)))
                return
            self._slots.update(slot, report=report.model_dump_json())
            log.log(logging.WARNING if report.problems else logging.INFO, " | ".join(report_lines(report)))
        report = Report.model_validate_json(slot.report or "")
        delivery = None
        if webhook and (report.problems or webhook.when == "always"):
            delivery = deliver(webhook, report)
            if delivery != "sent":
                log.error("%s: the webhook in %s was not told: %s", name, webhook.url_env, delivery)
        self._slots.update(slot, delivery=delivery, closed=True)

    def _outcome(self) -> Report:
        if self._slot.attempts > MOST_ATTEMPTS:
            return self._report(f"given up after {MOST_ATTEMPTS} attempts; see the scheduler's log")
        try:
            run = self._driven_run()
            found = self._compared(run) if run.phase == "finished" else []
        except (InputError, Cancelled) as error:
            return self._report(str(error))
        except RunStopped as error:
            if self._slot.attempts < MOST_ATTEMPTS:
                raise
            return self._report(f"given up after {MOST_ATTEMPTS} attempts: {error}")
        return self._report(None, found)

    def _compared(self, run: Run) -> list[Trend]:
        """The run's own summary gets the outcome too, so that every report of it shows a decline."""
        store, own = self._store, run.spec.baseline
        pinned = store.get(own.run_id) if own and self._entry.schedule.baseline != "last-good" else None
        found = trends(store, run, pinned, self._placement)
        if summary := store.summary(run):
            lines = [trend_line(trend) for trend in found if trend.status in ("declined", "undecided")]
            summary.notices = list(dict.fromkeys([*summary.notices, *lines]))
            summary.usage = total_usage(store.results(run).spend())
            store.update(run, summary=summary)
        return found

    def _driven_run(self) -> Run:
        store, schedule, run = self._store, self._entry.schedule, self._run()
        batched = replace(self._placement, batch=True, batch_deadline_h=schedule.batch_deadline_h)
        placement = batched if schedule.batch else self._placement
        if run is None:
            budget = schedule.budget and max(0, schedule.budget - self._slot.lost_usd)
            options = Options(budget_usd=budget, baseline=self._fixed_baseline())
            with new_run(store, Path(schedule.suite), options) as prepared:
                run = prepared.run
                self._slots.update(self._slot, run_id=run.id)
                self._recheck(prepared)
                drive(prepared, placement)
        elif not self._is_over(run):
            with resumed_run(store, run) as prepared:
                drive(prepared, placement)
        if not self._is_over(run):
            raise RunStopped(run.stop_reason)
        return run

    def _recheck(self, prepared: Prepared) -> None:
        try:
            recheck(prepared, self._entry.schedule.recheck, self._placement)
        except Exception:  # a run that was never driven is deleted, and its bill with it
            lost_usd = self._slot.lost_usd + spent_usd(self._store, prepared.run)
            self._slots.update(self._slot, lost_usd=lost_usd)
            raise

    def _run(self) -> Run | None:
        return self._store.get(self._slot.run_id) if self._slot.run_id else None

    def _is_over(self, run: Run) -> bool:
        """A person's cancelling and a spent budget are decisions, not accidents."""
        if run.phase == "finished" or self._store.is_cancelled(run):
            return True
        summary = self._store.summary(run)
        return summary is not None and summary.over_budget

    def _fixed_baseline(self) -> str | None:
        name = self._entry.schedule.baseline
        if name == "pinned":
            return self._store.newest_pinned(self._entry.suite_name).id
        return None if name == "last-good" else name

    def _report(self, trouble: str | None, found: list[Trend] | None = None) -> Report:
        entry, run = self._entry, self._run()
        report = Report(
            schedule=entry.name,
            slot=entry.cron.local(self._slot.slot),
            suite=entry.suite_name,
            status="incomplete",
            headline="the run did not finish" if run else "the run could not start",
            problems=[trouble] if trouble else [],
        )
        if run is None:
            return report
        report = run_report(report, run, self._store.summary(run), found or [], self._slots.last_report())
        if report.cost_usd is not None:
            report.cost_usd += self._slot.lost_usd
        return report
