"""The tags around a local model's thinking."""

from typing import Any, NamedTuple


class Tags(NamedTuple):
    opening: str
    ending: str
    closing: str
    """What we write to end the thinking, up to where the answer begins."""

    @property
    def gap(self) -> str:
        """What stands between the ending and the answer."""
        return self.closing.partition(self.ending)[2]

    def respell(self, text: str) -> str:
        """A controller writes `<think>` tags, whichever ones the model knows."""
        return text.replace("<think>", self.opening).replace("</think>", self.closing.strip())

    def begin(self, prompt: str, prefill: str, *, thinks: bool) -> tuple[str, str]:
        """The prompt with its prefill, and the part of both that belongs to the reply.

        Some templates end by opening the thinking, which a prefill must not open a second time.
        """
        prefill = self.respell(prefill)
        if not prompt.rstrip().endswith(self.opening):
            # In gpt-oss every text belongs to a channel, so an answer has to name its own.
            bare = prefill and self.ending == _FINAL and not prefill.startswith("<|channel|>")
            return prompt + (_FINAL if bare else "") + prefill, prefill
        if prefill.lstrip().startswith(self.opening):
            return prompt.rstrip().removesuffix(self.opening) + prefill.lstrip(), prefill
        if self.ending in prefill or (thinks and not prefill):
            return prompt + prefill, self.opening + prefill
        return prompt + self.closing + prefill, prefill

    def is_open(self, text: str) -> bool:
        return text.rfind(self.opening) > text.rfind(self.ending)


_FINAL = "<|channel|>final<|message|>"
_KNOWN = (
    Tags("<think>", "</think>", "\n</think>\n\n"),
    Tags("<|channel|>analysis<|message|>", _FINAL, f"<|end|><|start|>assistant{_FINAL}"),
    Tags("[THINK]", "[/THINK]", "[/THINK]"),
)


def tags_of(tokenizer: Any) -> Tags | None:
    """The tags that the model's chat template or its added tokens mention."""
    known = f"{tokenizer.chat_template} {' '.join(tokenizer.get_added_vocab())}"
    mentioned = (tags for tags in _KNOWN if tags.opening in known or tags.ending in known)
    return next(mentioned, None) if tokenizer.chat_template else None
