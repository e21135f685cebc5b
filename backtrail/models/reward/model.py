"""What all reward models share: what they refuse, what they cost, and how logits become scores."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence

from backtrail.models.base import CallFailed, Model
from backtrail.models.spec import ModelSpec
from backtrail.records import Reply, Request, Usage
from backtrail.support.errors import InputError

_TAIL = 20.0
"""A float's sigmoid is exactly 1 from 37 on, and real rewards get there. Logits past this one
grow only by their logarithm, which keeps their order and moves a score by under 3e-9."""
_GOOD = {"positive", "pos", "good", "correct", "chosen", "yes", "true", "+"}
_BAD = {"negative", "neg", "bad", "incorrect", "wrong", "rejected", "no", "false", "-"}


class RewardModel(Model):
    gives_rewards = True

    def __init__(self, spec: ModelSpec, address: str) -> None:
        super().__init__(spec.model_copy(update={"output_price": 0.0}), address)
        self.rewards_steps = spec.step_token is not None
        self.identity.append(spec.step_token or "")

    @abstractmethod
    async def reward(self, request: Request, seed: int) -> Reply: ...

    async def generate(self, request: Request, seed: int) -> Reply:
        raise InputError(
            f"{self.spec.model} is a reward model: it scores solutions, and cannot write or "
            f"choose. Give it a name, as in --model rm={self.spec.model}, and use it with "
            "judge=@rm beside a model that writes."
        )

    choose = likelihood = generate

    def prepare(self, request: Request) -> Request:
        # Nothing is sampled, so arms that differ only in sampling share these calls.
        return Request(request.messages, request.kind, request.options)

    def reservation(self, request: Request) -> Usage:
        return self._priced(self.input_bound(request), 0)

    def score(self, logits: Sequence[float], names: Mapping[int, str]) -> float:
        """The sigmoid of a lone logit, or of two labels the probability of the positive one.

        That is the second, unless the `names` that are known say otherwise.
        """
        if len(logits) not in {1, 2}:
            raise InputError(
                f"{self.spec.model} gives {len(logits)} numbers for a text. A reward model must "
                "give one, or one for each of two labels."
            )
        if not all(map(math.isfinite, logits)):
            raise CallFailed(f"{self.spec.model} gave {list(logits)}, which is no reward.")
        logit = logits[0]
        if len(logits) == 2:
            reverse = names.get(0, "").lower() in _GOOD or names.get(1, "").lower() in _BAD
            logit = logits[0] - logits[1] if reverse else logits[1] - logits[0]
        if abs(logit) > _TAIL:
            logit = math.copysign(_TAIL + math.log(abs(logit) / _TAIL), logit)
        return 1 / (1 + math.exp(-logit))
