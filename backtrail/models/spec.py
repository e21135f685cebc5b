"""How a user names a model and its settings."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from backtrail.models.secrets import is_written_key, texts_in
from backtrail.support.errors import InputError
from backtrail.support.options import NEXT_OPTION, Options, read_options

_NAMED = re.compile(r"([A-Za-z_][\w-]*)=(?=[\w-]+:)")
COMMON_SETTINGS = {"temperature", "top_p", "max_tokens", "reasoning_effort"}
"""Our settings that mean the same to every provider, as `thinking` does not."""
_SET_BY_US = {"model", "messages", "n", "stream", "seed", "max_completion_tokens", "num_predict"}


Addresses = Annotated[
    str | None,
    BeforeValidator(lambda urls: "|".join(map(str, urls)) if isinstance(urls, list) else urls),
]


class Sampling(Options):
    temperature: float | None = Field(default=None, ge=0)
    """By default the model's own setting, and without one the strategy's."""
    top_p: float | None = Field(default=None, gt=0, le=1)
    """Nucleus sampling."""
    max_tokens: int | None = Field(default=None, ge=1)
    """The cap on one reply, thinking included."""
    reasoning_effort: str | None = None
    """How hard a reasoning model thinks, in its provider's words, such as low or high."""
    thinking: bool | None = None
    """Switch the model's thinking on or off. By default the model decides."""
    thinking_budget: int | None = Field(default=None, ge=1)
    """The most tokens that the model may think for, before it has to answer."""


class ModelSpec(Sampling):
    """A model and its settings, as in `--model openai:NAME,temperature=0,max_tokens=2000`."""

    model: str
    """`openai:NAME`, `hf:REPO_OR_FOLDER`, `reward:NAME`, or a LangChain `provider:name`."""
    base_url: Addresses = None
    """The address of the server, up to and including `/v1`; `a|b` for replicas."""
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    identity: str | None = None
    """What recorded calls are filed under, in place of the address. For a server that moved."""
    input_price: float | None = Field(default=None, ge=0)
    """Dollars for a million input tokens. By default the list price, where one is known."""
    output_price: float | None = Field(default=None, ge=0)
    """The same for output tokens, thinking included."""
    cached_price: float | None = Field(default=None, ge=0)
    """The same for input tokens that the provider had cached."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """Requests are spaced evenly to keep to it."""
    tokens_per_minute: float | None = Field(default=None, gt=0)
    """The same, counting each request at what it reserves."""
    timeout: float = Field(default=600, gt=0)
    """Seconds for one attempt."""
    attempts: int = Field(default=8, ge=1)
    """For one call, before its episode fails."""
    backoff: float = Field(default=0.5, ge=0)
    """Seconds before the first retry. It doubles, up to a minute."""
    thinks: bool = False
    """The model always thinks first, so a yes or no is not cut off after 4 tokens."""
    step_token: str | None = Field(default=None, pattern=r"\S")
    """What a reward model of steps expects after each step, such as `<extra_0>`."""
    simulated: bool = False
    """A script stands behind this address. Reports say so."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Extra HTTP headers. `${NAME}` stands for an environment variable."""
    body: dict[str, Any] = Field(default_factory=dict)
    """Extra fields for each request, or arguments for a LangChain class. `${NAME}` as above."""

    @field_validator("model")
    @classmethod
    def _has_provider(cls, model: str) -> str:
        if not re.fullmatch(r"[\w-]+:.+", model):
            raise ValueError("write it as openai:NAME, hf:REPO_OR_FOLDER or PROVIDER:NAME")
        return model

    # These raise InputError: the message for a ValueError would repeat the value.
    @field_validator("api_key_env", mode="before")
    @classmethod
    def _is_no_key(cls, name: object) -> object:
        like_a_key = r"(?=.*[a-z])(?=.*\d).{24}"
        if name is not None and not re.fullmatch(rf"(?!{like_a_key})[A-Za-z_]\w*", str(name)):
            raise InputError("api_key_env takes the name of an environment variable, not a key.")
        return name

    @field_validator("headers", "body", mode="before")
    @classmethod
    def _is_a_table(cls, table: object) -> object:
        if not isinstance(table, dict):
            raise InputError("headers and body are tables: give them in a TOML file or in Python.")
        return table

    @field_validator("body")
    @classmethod
    def _is_extra(cls, body: dict[str, Any]) -> dict[str, Any]:
        for name, text in texts_in(body):
            if is_written_key(name, text):
                raise InputError(f"{name} in body would be stored. Write its key as ${{VARIABLE}}.")
        if own := sorted(body.keys() & COMMON_SETTINGS):
            raise InputError(f"{own[0]} is a setting of the model itself. Move it out of body.")
        if ours := sorted(body.keys() & _SET_BY_US):
            raise InputError(f"body cannot hold {ours[0]}, which Backtrail decides for each call.")
        return body

    @field_validator("headers")
    @classmethod
    def _holds_no_key(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if re.search("auth|key|token|secret|cookie", name, re.IGNORECASE) and "${" not in value:
                raise InputError(
                    f"The header {name} would be stored. Write its key as ${{VARIABLE}}."
                )
        return headers

    @model_validator(mode="after")
    def _has_steps_only_to_reward(self) -> Self:
        if self.step_token and self.provider != "reward":
            raise InputError(f"step_token is for a reward:NAME model, and not for {self.model}.")
        return self

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def name(self) -> str:
        return self.model.partition(":")[2]


def read_model(text: str) -> tuple[str | None, dict[str, Any]]:
    """The name and fields in `[NAME=]PROVIDER:MODEL[,KEY=VALUE]...`."""
    named = _NAMED.match(text)
    model, *rest = NEXT_OPTION.split(text[named.end() if named else 0 :], maxsplit=1)
    options = read_options("".join(rest), f"Model {model}")
    if "api_key" in options:
        raise InputError("A key is never given as an option. Name its variable with api_key_env.")
    return (named[1] if named else None), {"model": model.strip(), **options}
