"""Reasons to doubt a judge that no single verdict shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ...schemas.run import RunSpec
from ...schemas.table import Table
from ..statistics.length import length_effect
from .scopes import column_of

_FAMILIES = re.compile(
    r"claude|gpt|^o(?=\d)|gemini|gemma|deepseek|llama|qwen|m(?:is|ix|inis|agis)tral|grok|kimi|glm|command|phi(?=-?\d)"
)
_KIN = {"o": "gpt", "gemma": "gemini", "mixtral": "mistral", "ministral": "mistral", "magistral": "mistral"}
# Many scorers and targets are tested, and a weak link is no news.
_LENGTH_ALPHA, _LENGTH_CORRELATION = 0.01, 0.3


def family(model: str) -> str:
    """From the model's own name: a provider may serve any family. One that is not known is its first word."""
    name = model.partition(":")[2].lower().rpartition("/")[2]
    found = _FAMILIES.search(name) or re.match(r"[a-z]+", name)
    return _KIN.get(found[0], found[0]) if found else name


def family_notices(spec: RunSpec) -> Iterator[str]:
    judges = [judge.model for panel in spec.suite.judges.tiers.values() for judge in panel]
    for target in spec.targets:
        model = spec.suite.targets[target].get("model")
        if isinstance(model, str) and (kin := [name for name in judges if family(name) == family(model)]):
            names = ", ".join(dict.fromkeys(kin))
            yield f"{target} is of the same model family as its judge ({names}), which may favour it"


class Lengths:
    def __init__(self, spec: RunSpec) -> None:
        self._targets = spec.targets
        self._verdicts: defaultdict[tuple[str, str], Counter[tuple[int, bool]]] = defaultdict(Counter)

    def add(self, table: Table) -> None:
        for scorer in set(table.judged).difference(table.pairwise):
            for target in filter(table.targets.get, self._targets):
                first = table.targets[target][0]  # repeats are not extra cases
                marks = column_of(first, scorer).marks()
                for (length, mark), n in Counter(zip(first.lengths, marks, strict=True)).items():
                    if mark.tier and mark.verdict is not None:
                        self._verdicts[scorer, target][length, mark.status == "pass"] += n

    def notices(self) -> Iterator[str]:
        for (scorer, target), verdicts in sorted(self._verdicts.items()):
            effect = length_effect(verdicts)
            if effect and effect.p_value < _LENGTH_ALPHA and abs(effect.correlation) >= _LENGTH_CORRELATION:
                which = "longer" if effect.correlation > 0 else "shorter"
                figures = f"rank correlation {effect.correlation:+.2f}, p = {effect.p_value:.2g}"
                yield f"{scorer}, {target}: verdicts follow length; {which} outputs pass more often ({figures})"
