"""An item: one output, or the two of a pairwise verdict, and one question, as a person sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from inspect import getdoc

import orjson

from ...schemas.base import Json, as_text, digest, draw
from ...schemas.case import Case
from ...schemas.review import WHOLE
from ...schemas.trial import Score, Trial
from ...schemas.work import Job
from ...workers.judges.games import LOSS, WIN, opponent
from ...workers.judges.geval import GEval
from ...workers.judges.judged import EXPECTATIONS, Judged, shown_output
from ...workers.judges.pairwise import Pairwise
from ...workers.judges.rubric import Rubric
from ...workers.judges.shares import Share
from ...workers.judges.tree import Tree
from ...workers.kinds import make_scorer, make_target
from ...workers.templates import render
from ..store.labels import Labelled, Labels, Offer
from ..store.results import Results

_SHOWN = ("input", "context", *EXPECTATIONS, "expected_tools", "available_tools")


@dataclass
class Item:
    suite: str
    dataset: str
    case: Case
    trial: Trial
    scorer: str
    judged: Judged | None
    """None for the output as a whole."""
    shown: Json
    """Nothing here tells of the target or of any verdict."""
    game: Score | None = None
    """A pairwise verdict, as the answer to this item's question."""

    @cached_property
    def id(self) -> str:
        """Leaves out the criteria, so that a reworded rubric is measured against the same labels.

        The letter keeps a spreadsheet from taking it for a number.
        """
        return "r" + digest([self.suite, self.case.id, self.scorer, self.shown])[:20]

    @property
    def score(self) -> Score:
        if self.game:
            return self.game
        return self.trial.scores[self.scorer] if self.judged else Score(status=self.trial.status)

    @cached_property
    def criteria(self) -> str:
        judged = self.judged
        if judged is None:
            return "The output is acceptable."
        opening = "Pass only if this does NOT hold:" if judged.negate else ""
        parts = (opening, *_standard(judged, self.case), render(judged.instructions, self.case.fields))
        return "\n".join(filter(None, parts))

    def offer(self, *, drawn: bool = False) -> Offer:
        return Offer(self.id, self.suite, self.case.id, self.scorer, digest(self.criteria)[:12], drawn)


class Items:
    """The items of one run. It needs no key, and loads none of the user's code."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.spec = results.run.spec

    def of_job(self, job: Job, repeat: int | None = None) -> Iterator[dict[str, Item]]:
        """For each trial that has an output, its items by the name of their score, WHOLE among them."""
        settings = self.spec.suite.scorers | job.case.scorers
        # Until the engine has been over them, copied trials still carry another run's scores.
        for trial in sorted(job.known if job.revision else (), key=lambda t: (t.target, t.repeat)):
            if (
                trial.target in self.spec.targets
                and repeat in (None, trial.repeat)
                and not trial.output.error
            ):
                yield dict(self._of_trial(job, trial, settings))

    def _of_trial(self, job: Job, trial: Trial, settings: dict[str, Json]) -> Iterator[tuple[str, Item]]:
        yield WHOLE, self._item(job, trial, WHOLE, None)
        for name, score in trial.scores.items():
            scorer = name if name in settings else name.partition("@")[0]
            if (
                scorer in settings
                and score.status != "skipped"
                and (judged := judged_scorer(settings[scorer]))
            ):
                if not judged.pairwise:
                    yield name, self._item(job, trial, scorer, judged)
                elif score.game and score.tier:  # else the outputs are the same, or one side forfeited
                    rivals = sorted(
                        (t for t in job.known if t.target == score.game.against), key=lambda t: t.repeat
                    )
                    yield (
                        name,
                        self._game(job, trial, opponent(trial, rivals), score, scorer, judged),
                    )

    def labelled(self, labels: dict[str, Labelled] | None = None) -> Iterator[tuple[Item, Labelled]]:
        """Each item of this run that has a label, with its labels. Only their cases are read."""
        if labels is None:
            labels = Labels(self.results.db).of_suite(self.spec.suite.name)
        for items in self.of_labelled_cases(labels):
            yield from ((item, labels[item.id]) for item in items.values() if item.id in labels)

    def of_labelled_cases(self, labels: dict[str, Labelled]) -> Iterator[dict[str, Item]]:
        query = "SELECT position FROM cases WHERE run = ? AND dataset = ? AND id = ?"
        for case_id in sorted({labelled.case_id for labelled in labels.values()}):
            for dataset in self.spec.suite.datasets:
                if row := self.results.db.execute(query, (self.results.run.key, dataset, case_id)).fetchone():
                    yield from self.of_job(self.results.job(row[0]))

    def _item(self, job: Job, trial: Trial, scorer: str, judged: Judged | None) -> Item:
        output = trial.output
        answer = {"retrieved": output.context, "crash": output.crash} | shown_output(output)
        shown = _filled(self._question(job.case, judged) | answer)
        return Item(self.spec.suite.name, job.dataset, job.case, trial, scorer, judged, shown)

    def _game(self, job: Job, trial: Trial, rival: Trial, score: Score, scorer: str, judged: Judged) -> Item:
        """Which output is A follows from their content, and so tells nothing of their targets."""
        ours, theirs = shown_output(trial.output), shown_output(rival.output)
        is_first = draw(job.case.id, ours) < draw(job.case.id, theirs)
        sides = zip("AB", (ours, theirs) if is_first else (theirs, ours), strict=True)
        answers = {f"{name}_{side}": part for side, output in sides for name, part in output.items()}
        shown = _filled(self._question(job.case, judged) | answers)
        verdict = _unbeaten(score, LOSS if is_first else WIN)
        return Item(self.spec.suite.name, job.dataset, job.case, trial, scorer, judged, shown, verdict)

    def _question(self, case: Case, judged: Judged | None) -> Json:
        fields, names = case.fields, [*_SHOWN, *(judged.show if judged else ())]
        if judged is None and case.input is None:  # the question is in fields that a prompt puts together
            names += sorted(fields.keys() - {"id", "tags"} - self.output_fields)
        shown = {name: fields.get(name) for name in names}
        if judged and "value" in judged.model_fields_set:  # a reference from some other field
            shown["reference"] = judged.expectation(case)
        return shown

    @cached_property
    def output_fields(self) -> set[str]:
        return {
            name for target in self.spec.suite.targets.values() for name in make_target(target).output_fields
        }


def _filled(shown: Json) -> Json:
    return {name: value for name, value in shown.items() if value not in (None, "", [], {})}


def _unbeaten(game: Score, beaten: float) -> Score:
    """Each tier's verdict as a pass, unless its value is the one at which output A lost."""
    tiers = {name: _unbeaten(one, beaten) for name in ("cheap", "spare") if (one := getattr(game, name))}
    status = game.status if game.value is None else "fail" if game.value == beaten else "pass"
    return game.model_copy(update={"status": status, **tiers})


def _standard(judged: Judged, case: Case) -> list[str]:
    """What the judge holds an output to, in lines for a person."""
    if isinstance(judged, Rubric | Pairwise):
        lines = ["•" + part.explained(name, name)[1:] for name, part in judged.expectation(case).items()]
        if isinstance(judged, Pairwise):
            return ["Fail if output B is clearly better than A, or else pass. Most important first:", *lines]
        return [
            *lines,
            f"Each must reach {judged.pass_at} on the scale {judged.scale}." if judged.pass_at else "",
        ]
    if isinstance(judged, GEval):
        return [judged.expectation(case), f"It passes from {judged.pass_at}."]
    if isinstance(judged, Tree):
        tree = as_text(judged.root.model_dump(exclude_defaults=True, mode="json", by_alias=True))
        return [f"Follow this tree; it passes from {judged.pass_at:g}.", tree]
    summary = (getdoc(judged) or judged.kind).splitlines()[0]
    return [summary, f"It passes from {judged.min:g} of 1." if isinstance(judged, Share) else ""]


def judged_scorer(settings: Json) -> Judged | None:
    """The scorer, if a judge decides it."""
    return _judged_scorer(orjson.dumps(settings))


@lru_cache(maxsize=256)
def _judged_scorer(settings: bytes) -> Judged | None:
    scorer = make_scorer(orjson.loads(settings))
    return scorer if isinstance(scorer, Judged) else None


def required_scorers(items: dict[str, Item]) -> tuple[str, ...]:
    return tuple(
        name for name, item in items.items() if item.judged and not (item.judged.advisory or item.game)
    )
