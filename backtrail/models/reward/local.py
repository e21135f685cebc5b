"""A reward model in this process. Solutions from all episodes share its batches."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from backtrail.models.base import CallFailed
from backtrail.models.local.model import folder_of, similar_lengths
from backtrail.models.reward.model import RewardModel
from backtrail.models.spec import ModelSpec
from backtrail.records import Reply, Request
from backtrail.support.batching import Batcher
from backtrail.support.errors import InputError, import_extra

if TYPE_CHECKING:
    from backtrail.models.local.classifier import Classifier, Encoded


class LocalRewardModel(RewardModel):
    def __init__(self, spec: ModelSpec) -> None:
        if spec.step_token:
            raise InputError(
                f"{spec.model} would run in this process, where only whole solutions are scored. "
                "Serve a model of steps with vLLM, and give its address with base_url."
            )
        self._name = spec.name.removeprefix("hf:")
        free = spec.model_copy(update={"input_price": spec.input_price or 0.0})
        super().__init__(free, folder_of(self._name))
        self._batcher: Batcher[Encoded, list[float]] = Batcher(
            lambda texts: self._classifier.logits(texts), self._batches
        )

    @cached_property
    def _classifier(self) -> "Classifier":
        module = import_extra("backtrail.models.local.classifier", "local")
        classifier: Classifier = module.load(self._name)
        return classifier

    def check(self) -> None:
        self._classifier  # noqa: B018

    async def reward(self, request: Request, seed: int) -> Reply:
        classifier = self._classifier
        text = classifier.encode(request.messages, self.spec.body.get("chat_template_kwargs", {}))
        if (length := len(text["input_ids"])) > classifier.context:
            said = f"The text has {length} tokens, and the model takes {classifier.context}."
            return Reply(said, finish="too_long")
        try:
            logits = await self._batcher.submit(text)
        except RuntimeError as error:
            raise CallFailed(f"{self.spec.model}: {error}") from error
        score = self.score(logits, classifier.labels)
        return Reply(scores=(score,), input_tokens=length, served_by=classifier.revision)

    async def close(self) -> None:
        await self._batcher.close(finish=False)

    def _batches(self, texts: "list[Encoded]") -> Iterable[list[int]]:
        if not self._classifier.can_pad:
            return ([position] for position in range(len(texts)))
        lengths = {position: len(text["input_ids"]) for position, text in enumerate(texts)}
        return similar_lengths(lengths, large=self._classifier.accelerated)
