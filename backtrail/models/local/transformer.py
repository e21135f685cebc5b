"""Batched generation and scoring with transformers, for causal and encoder-decoder models."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from backtrail.models.local import tools
from backtrail.models.local.draft import Draft
from backtrail.models.local.loading import Pretrained, library, load_as
from backtrail.models.local.thinking import tags_of
from backtrail.records import Reply, Request
from backtrail.support.replies import split_thinking

Tokens = tuple[int, ...]
_WORTH_SHARING = 16


@dataclass(frozen=True)
class Tokenized:
    """A request, with its prompt and its options as tokens."""

    request: Request
    seed: int
    prompt: Tokens
    spellings: Sequence[Sequence[Tokens]]
    """For each option, the ways to write it."""
    cap: int
    """The most tokens to write, or 0 to score the options."""
    budget: int | None
    """The most tokens to think for."""
    opened: bool
    """The prompt ends inside the thinking."""
    opening: Tokens
    """What the model would write next if it were about to think. Empty where it cannot."""
    begun: str = ""
    """How the reply begins: its prefill, and any thinking tag that the template opened."""
    prefix: Tokens = ()
    """The prefill of an encoder-decoder, which its decoder reads."""

    @property
    def length(self) -> int:
        return len(self.prompt) + len(self.prefix)


@lru_cache(maxsize=2)
def load(name: str) -> "Transformer":
    """Load a model once, so that one run after another in a notebook shares it."""
    return load_as(Transformer, "hf", name)


class Transformer(Pretrained):
    def __init__(self, name: str, **where: Any) -> None:
        config = library.AutoConfig.from_pretrained(name, **where)
        self._causal = not config.is_encoder_decoder
        kind = library.AutoModelForCausalLM if self._causal else library.AutoModelForSeq2SeqLM
        super().__init__(kind, name, config, **where)
        text, ends = self._text_config, self._network.generation_config.eos_token_id
        self._ends = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id}
        # Sharing leaves padding in the middle, which a sliding window or a recurrent layer would
        # count as text.
        kinds = set(getattr(text, "layer_types", None) or ())
        plain = kinds <= {"full_attention"} and not getattr(text, "sliding_window", None)
        self._shares = self._causal and plain
        self.tags = tags_of(self._tokenizer) if self._causal else None
        marks = "".join(self.tags or ()) + "<tool_call></tool_call>"
        added = self._tokenizer.added_tokens_decoder.items()
        self._hidden = {i for i, token in added if token.special and token.content not in marks}
        """Special tokens to leave out of a reply: all but those that mark thinking or a call."""
        opening = self._encode(self.tags.opening) if self.tags else ()
        self._opening = opening[:1] if opening and opening[0] in dict(added) else opening

    @cached_property
    def _takes_tools(self) -> bool:
        return tools.takes_tools(self._tokenizer)

    def _prompt(self, request: Request, variables: Mapping[str, Any]) -> str:
        native = bool(request.tools) and self._takes_tools
        turns, offered = tools.for_template(request, takes_tools=native)
        if not self.template:
            return "\n\n".join(turn["content"] for turn in turns) + ("\n" if self._causal else "")
        text: str = self._tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, tokenize=False, **{"tools": offered, **variables}
        )
        return text

    def tokenize(
        self, request: Request, seed: int, variables: Mapping[str, Any], budget: int | None
    ) -> Tokenized:
        """`variables` go to the chat template, and `budget` limits the thinking."""
        text, begun, prefix = self._prompt(request, variables), request.prefill or "", Tokens()
        if self.tags:
            text, begun = self.tags.begin(text, begun, thinks=budget != 0)
        elif self._causal:
            text += begun
        else:
            prefix = self._encode(begun)
        opened = bool(self.tags and self.tags.is_open(begun))
        prompt = tuple(self._tokenizer.encode(text, add_special_tokens=not self.template))
        spellings = [self._spell(option, request) for option in request.options]
        cap = request.max_tokens if request.kind == "generate" else 0
        return Tokenized(
            request, seed, prompt, spellings, cap, budget, opened, self._opening, begun, prefix
        )

    def at_answer(self, item: Tokenized, thinking: Draft | None) -> Tokenized:
        """The item with its thinking, or an empty one, added to its prompt."""
        assert self.tags
        if thinking:
            more = (*thinking.tokens, *self._encode(self.tags.gap))
        else:
            more = self._encode(self.tags.opening + self.tags.closing)
        return replace(item, prompt=item.prompt + more, opened=False, opening=())

    def _encode(self, text: str) -> Tokens:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False))

    def _spell(self, option: str, request: Request) -> list[Tokens]:
        forms = {option}
        if request.kind == "choose" and option.isalpha() and len(option) > 1:
            forms |= {option.lower(), option.capitalize()} - set(request.options)
        # Without an end, "room 1" would always be at least as likely as "room 12".
        ambiguous = any(other != option and other.startswith(option) for other in request.options)
        end = [self._tokenizer.eos_token_id] if ambiguous or not option.strip() else []
        return sorted({(*self._encode(form), *end) for form in forms})

    @torch.inference_mode()
    def score(self, items: list[Tokenized]) -> list[Reply | None]:
        """Each prompt is read once, and options that differ only at their end share a row.

        None stands for a model that is about to think, whose scores there would mean nothing.
        """
        rows: dict[tuple[int, Tokens], int] = {}
        for owner, item in enumerate(items):
            for tokens in (item.opening, *chain(*item.spellings)):
                if tokens:
                    rows.setdefault((owner, tokens[:-1]), len(rows))
        logprobs = self._continue([item.prompt for item in items], list(rows))

        def likelihood(owner: int, tokens: Tokens) -> Tensor:
            return logprobs[rows[owner, tokens[:-1]], range(len(tokens)), list(tokens)].sum()

        replies: list[Reply | None] = []
        for owner, item in enumerate(items):
            if item.opening and likelihood(owner, item.opening).exp() > 0.5:
                replies.append(None)
                continue
            scores = torch.stack(
                [
                    torch.stack([likelihood(owner, tokens) for tokens in forms]).logsumexp(0)
                    for forms in item.spellings
                ]
            ).double()
            best = int(scores.argmax())
            chooses = item.request.kind == "choose"
            replies.append(
                Reply(
                    item.request.options[best],
                    probabilities=tuple(scores.softmax(0).tolist()) if chooses else None,
                    log_likelihood=None if chooses else float(scores[0]),
                    method="likelihood",
                    output_tokens=min(map(len, item.spellings[best])),
                )
            )
        return replies

    def _continue(self, prompts: list[Tokens], rows: list[tuple[int, Tokens]]) -> Tensor:
        """Next-token log-probabilities, after a row's prompt and after each of its tokens."""
        owners = torch.tensor([owner for owner, _ in rows], device=self._device)
        ids, mask, cache = self._begin(prompts)
        if not self._causal:
            encoded = self._network.get_encoder()(input_ids=ids, attention_mask=mask)[0]
            start = self._network.generation_config.decoder_start_token_id
            logits: Tensor = self._network(
                encoder_outputs=(encoded[owners],),
                attention_mask=mask[owners],
                decoder_input_ids=self._pad([(start, *tokens) for _, tokens in rows])[0],
                use_cache=False,
            ).logits
            return logits.float().log_softmax(-1).cpu()
        logits, cache = self._step(ids, mask, cache, keep=1)
        logits = logits[owners]
        if any(tokens for _, tokens in rows):
            cache.reorder_cache(owners)
            more, more_mask = self._pad([tokens for _, tokens in rows])
            later, _ = self._step(more, torch.cat([mask[owners], more_mask], 1), cache, keep=0)
            logits = torch.cat([logits, later], 1)
        return logits.float().log_softmax(-1).cpu()

    def _begin(self, prompts: list[Tokens]) -> tuple[Tensor, Tensor, Any]:
        """The tokens still to be read, the mask of all, and the cache of what has been read.

        A causal model reads the beginning that all prompts share just once.
        """
        first, last = min(prompts), max(prompts)
        shared = next(n for n in range(len(first)) if first[n] != last[n] or n == len(first) - 1)
        if len(prompts) == 1 or shared < _WORTH_SHARING or not self._shares:
            return *self._pad(prompts, left=self._causal), None
        ids, mask = self._pad([first[:shared]])
        _, cache = self._step(ids, mask, None, keep=1)
        cache.reorder_cache(torch.zeros(len(prompts), dtype=torch.long, device=self._device))
        ids, rest = self._pad([prompt[shared:] for prompt in prompts], left=True)
        return ids, torch.cat([mask.expand(len(prompts), -1), rest], 1), cache

    def _step(self, ids: Tensor, mask: Tensor, cache: Any, keep: int) -> tuple[Tensor, Any]:
        positions = (mask.cumsum(1) - 1).clamp(0, self.context - 1)[:, -ids.shape[1] :]
        result = self._network(
            input_ids=ids,
            attention_mask=mask,
            position_ids=positions,
            cache=cache,
            use_cache=True,
            logits_to_keep=keep,
        )
        return result.logits, result.past_key_values

    @torch.inference_mode()
    def write(self, items: list[Tokenized]) -> list[Draft]:
        """Each request samples from its own seed, so its text does not depend on its batch.

        `generate` in transformers has one random stream for a batch, and keeps finished rows.
        """
        ids, mask, cache = self._begin([item.prompt for item in items])
        if not self._causal:
            encoded = self._network.get_encoder()(input_ids=ids, attention_mask=mask)[0]
            ids = torch.full_like(
                ids[:, :1], self._network.generation_config.decoder_start_token_id
            )
        streams = [torch.Generator().manual_seed(item.seed) for item in items]
        drafts = [self._draft(item) for item in items]
        prefixes = [deque(item.prefix) for item in items]
        active, defaults = list(range(len(items))), self._network.generation_config
        while active:
            if self._causal:
                logits, cache = self._step(ids, mask, cache, keep=1)
            else:
                result = self._network(
                    encoder_outputs=(encoded[active],),
                    attention_mask=mask,
                    decoder_input_ids=ids,
                    cache=cache,
                    use_cache=True,
                )
                logits, cache = result.logits, result.past_key_values
            fed = []
            for row, i in zip(logits[:, -1].float().cpu(), active, strict=True):
                if prefixes[i]:
                    fed.append(prefixes[i].popleft())
                    continue
                if drafts[i].forced:
                    drafts[i].add(drafts[i].forced.popleft())
                else:
                    drafts[i].add(_sample(row, items[i].request, defaults, streams[i]), row)
                fed.append(drafts[i].tokens[-1])
            kept = [row for row, i in enumerate(active) if not self._done(items[i], drafts[i])]
            if 0 < len(kept) < len(active):
                cache.reorder_cache(torch.tensor(kept, device=self._device))
            active, mask = [active[row] for row in kept], mask[kept]
            ids = torch.tensor([[fed[row]] for row in kept], device=self._device)
            if self._causal and active:
                mask = torch.cat([mask, torch.ones_like(ids)], 1)
        return drafts

    def _draft(self, item: Tokenized) -> Draft:
        draft = Draft(self._tokenizer, item.request, self.tags, item.opened, item.budget)
        if self.tags and item.spellings and not item.opened:  # It writes only in order to think.
            draft.forced += self._encode(self.tags.opening)
        return draft

    def _done(self, item: Tokenized, draft: Draft) -> bool:
        limit = min(item.cap, self.context - len(item.prompt if self._causal else item.prefix))
        ready_to_score = bool(item.spellings) and draft.closed
        return self._has_ended(draft) or len(draft.tokens) >= limit or ready_to_score

    def _has_ended(self, draft: Draft) -> bool:
        return draft.stop_at is not None or (bool(draft.tokens) and draft.tokens[-1] in self._ends)

    def read(self, item: Tokenized, draft: Draft) -> Reply:
        written, logprobs = draft.read(self._hidden)
        if item.prefix and item.begun[-1].isspace():  # T5's tokenizer drops a space at the end.
            written = written.removeprefix(" ")
        thinking, text = split_thinking(item.begun + written)
        finish: Any = "stop" if self._has_ended(draft) else "length"
        return Reply(text, thinking, finish, logprobs=logprobs, output_tokens=len(draft.tokens))

    def _pad(self, rows: Sequence[Tokens], *, left: bool = False) -> tuple[Tensor, Tensor]:
        ids = torch.zeros(len(rows), max(map(len, rows)), dtype=torch.long)
        mask = torch.zeros_like(ids)
        for i, row in enumerate(rows):
            place = slice(ids.shape[1] - len(row), None) if left else slice(len(row))
            ids[i, place], mask[i, place] = torch.tensor(row, dtype=torch.long), 1
        return ids.to(self._device), mask.to(self._device)


def _sample(logits: Tensor, request: Request, defaults: Any, stream: torch.Generator) -> int:
    """Without a temperature, sample as the model's generation config (`defaults`) says."""
    temperature, top_p, top_k = request.temperature, request.top_p, None
    if temperature is None:
        temperature = 1.0 if defaults.temperature is None else defaults.temperature
        temperature = temperature if defaults.do_sample else 0
        top_p, top_k = top_p or defaults.top_p, defaults.top_k
    if temperature == 0:
        return int(logits.argmax())
    if top_k and 0 < top_k < len(logits):
        logits = logits.masked_fill(logits < logits.topk(top_k).values[-1], -torch.inf)
    shares = (logits / temperature).softmax(0)
    if top_p is not None:
        ordered, order = shares.sort(descending=True)
        shares[order[ordered.cumsum(0) - ordered >= top_p]] = 0
    return int(torch.multinomial(shares, 1, generator=stream))
