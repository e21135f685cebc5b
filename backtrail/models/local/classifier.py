"""Batched scoring with a transformers sequence classifier."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from backtrail.models.local.loading import Pretrained, library, load_as
from backtrail.records import Message
from backtrail.support.errors import InputError

Encoded = Mapping[str, list[int]]
"""The network's inputs for one text, by name."""


@lru_cache(maxsize=2)
def load(name: str) -> "Classifier":
    return load_as(Classifier, "reward", name)


class Classifier(Pretrained):
    def __init__(self, name: str, **where: Any) -> None:
        config = library.AutoConfig.from_pretrained(name, **where)
        super().__init__(library.AutoModelForSequenceClassification, name, config, **where)
        if self._missing:
            raise InputError(
                f"reward:{name} is no sequence classifier: its files lack {self._missing[0]}, so "
                "its scores would be random. If it needs code of its own, serve it with vLLM."
            )
        self.labels: dict[int, str] = config.id2label
        if not self.template:  # RoBERTa's config counts two positions that no text can use.
            self.context = min(self.context, self._tokenizer.model_max_length)
        # A decoder finds the end of a text by the config's padding token, not the tokenizer's.
        self._padding: int | None = getattr(self._text_config, "pad_token_id", None)
        reads_last_position = getattr(config, "summary_type", None) == "last"
        self.can_pad = self._padding is not None and self._padding >= 0 and not reads_last_position

    def encode(self, messages: Sequence[Message], variables: Mapping[str, Any]) -> Encoded:
        """The whole text, however long. `variables` go to the chat template."""
        encoded: Encoded
        if self.template:
            turns = [turn._asdict() for turn in messages]
            text = self._tokenizer.apply_chat_template(turns, tokenize=False, **variables)
            encoded = self._tokenizer(text, add_special_tokens=False, truncation=False)
        else:
            question = "\n\n".join(turn.content for turn in messages[:-1])
            # As a batch of one, since a lone pair loses its separator if the solution is empty.
            pair = self._tokenizer([question], [messages[-1].content], truncation=False)
            encoded = {name: rows[0] for name, rows in pair.items()}
        return {**encoded, "attention_mask": [1] * len(encoded["input_ids"])}

    @torch.inference_mode()
    def logits(self, texts: list[Encoded]) -> list[list[float]]:
        inputs = {
            name: pad_sequence(
                [torch.tensor(text[name]) for text in texts],
                batch_first=True,
                padding_value=(self._padding or 0) if name == "input_ids" else 0,
            ).to(self._device)
            for name in texts[0]
        }
        rows: list[list[float]] = self._network(**inputs).logits.float().tolist()
        return rows
