"""How close an answer's meaning is to the reference's, by their embeddings."""

from pydantic import Field, field_validator

from ...schemas.base import Json, as_text
from ...schemas.case import Case
from ...schemas.models import ModelName, ModelSettings
from ...schemas.trial import Score
from ..calls.caller import Call
from ..checks.values import required
from ..providers.api import Request
from ..providers.embeddings import EmbeddingModel
from ..scorer import Scorer, Subject
from ..templates import Value
from ..toolbox import Toolbox


class Similarity(Scorer):
    """The cosine of the two embeddings, with 0 for a negative one."""

    kind = "similarity"
    layer = "generation"
    needs_reference = True
    value: Value = "{{ expected }}"
    model: ModelName
    """Such as openai:text-embedding-3-small."""
    params: Json = Field(default_factory=dict)
    min: float = Field(default=0.8, gt=0, le=1)
    _model: EmbeddingModel

    @field_validator("model")
    @classmethod
    def _can_embed(cls, name: str) -> str:
        if not name.startswith("openai:"):
            raise ValueError("should be written openai:MODEL; for another server, give the model a base_url")
        return name

    def set_up(self, toolbox: Toolbox) -> None:
        settings = toolbox.suite.models.get(self.model) or ModelSettings()
        self._model = EmbeddingModel(self.model, settings, toolbox.permissions)
        self._model.api.check_params(self.params)
        toolbox.models.setdefault(self.model, self._model)  # so that its key and its price are checked

    def instrument(self) -> object:
        return [super().instrument(), self._model.identity]

    def expectation(self, case: Case) -> str:
        return as_text(required(self.value, case))

    async def score(self, subject: Subject) -> Score:
        if not subject.output.text.strip():
            return self.oriented(Score.of(False, "the answer is empty"))
        texts = [{"content": subject.output.text}, {"content": self.expectation(subject.case)}]
        body = self._model.api.body(Request(texts, self.params))
        # An embedding is not a draw, so repeats that gave the same answer share one call.
        reply = await subject.caller.call(Call(self._model, body, "embedding", subject.name, repeat=0))
        cosine = float(reply.text)
        score = Score.of(
            cosine >= self.min, f"cosine {cosine:.3f}, against {self.min:g}", min(1, max(0, cosine))
        )
        score.cost_usd = reply.cost_usd
        return self.oriented(score)
