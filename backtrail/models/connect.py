"""Make the model that a spec names."""

import json
import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

from langchain_core.language_models import BaseChatModel

from backtrail.models.base import Model
from backtrail.models.chat.http import OPENAI, ChatEndpoint, base_of
from backtrail.models.chat.providers import CAP_FIELDS, LangChainModel
from backtrail.models.chat.replicas import EndpointModel
from backtrail.models.local.model import LocalModel
from backtrail.models.reward.local import LocalRewardModel
from backtrail.models.reward.served import ServedRewardModel, root_of
from backtrail.models.secrets import (
    HIDDEN,
    expanded,
    expanded_all,
    from_environment,
    public_url,
    scrubbed,
    secrets_in,
)
from backtrail.models.spec import COMMON_SETTINGS, ModelSpec
from backtrail.support.errors import InputError, import_extra
from backtrail.support.seeds import digest


def connect(spec: ModelSpec, *, offline: bool = False) -> Model:
    """A model that is `offline` can key and price requests, but needs no key or package."""
    if spec.provider == "hf":
        return LocalModel(spec)
    if spec.provider == "reward":
        return _reward_model(spec, offline=offline)
    written = spec.base_url or (OPENAI if spec.provider == "openai" else "")
    address = _address(written)
    if offline:
        return EndpointModel(spec, [], address, ())
    if spec.provider == "object":
        raise InputError(f"{spec.name} was a Python object. Pass it again, from Python.")
    urls, key, headers, given = _access(spec, written)
    secrets = secrets_in(given, getproxies())
    if spec.provider != "openai":
        if len(urls) > 1:
            raise InputError(f"{spec.model} takes one address. Only openai: models have replicas.")
        chat = _from_langchain(spec, "".join(urls), key, headers, secrets)
        return LangChainModel(spec, chat, address, _keys_of(chat, given))
    shared: dict[str, Any] = {"headers": headers, "timeout": spec.timeout, "api_key": key or None}
    endpoints = [ChatEndpoint(model=spec.name, base_url=url, **shared) for url in urls]
    return EndpointModel(spec, endpoints, address, secrets)


def _access(spec: ModelSpec, written: str) -> tuple[list[str], str, dict[str, str], list[Any]]:
    """The addresses, key and headers to call with, and all that may hold a secret."""
    urls = [_usable(expanded(url)) for url in written.split("|") if written]
    key = from_environment(spec.api_key_env) if spec.api_key_env else ""
    headers = expanded_all(spec.headers)
    if not all(text.isprintable() for text in (key, *headers, *headers.values())):
        raise InputError(f"{spec.model}: its key or one of its headers has a control character.")
    return urls, key, headers, [{"key": key}, written.split("|"), urls, spec.headers, spec.body]


def _reward_model(spec: ModelSpec, *, offline: bool) -> Model:
    if not spec.base_url:
        return LocalRewardModel(spec)
    if spec.name.startswith("hf:"):
        raise InputError(f"{spec.model} runs in this process. Remove its base_url, or the hf:.")
    address = root_of(_address(spec.base_url))
    if offline:
        return ServedRewardModel(spec, None, address, ())
    (url, *replicas), key, headers, given = _access(spec, spec.base_url)
    if replicas:
        raise InputError(f"{spec.model} takes one address. Only openai: models have replicas.")
    shared: dict[str, Any] = {"headers": headers, "timeout": spec.timeout, "api_key": key or None}
    endpoint = ChatEndpoint(model=spec.name, base_url=root_of(url), **shared)
    return ServedRewardModel(spec, endpoint, address, secrets_in(given, getproxies()))


def with_defaults(spec: ModelSpec, base_url: str | None, on_openai: bool) -> ModelSpec:
    """Give an `openai:` model the run's address and OpenAI's key, unless it has its own address.

    So a key meant for one server never goes to another. The run's address goes to LangChain's
    providers only in a run that has no `openai:` model for it to be meant for.
    """
    if spec.provider == "reward":
        if not (base_url and _follows_the_run(spec)):
            return spec
        keyed = on_openai and os.environ.get("OPENAI_API_KEY", "").strip()
        variable = spec.api_key_env or ("OPENAI_API_KEY" if keyed else None)
        return spec.model_copy(update={"base_url": base_url, "api_key_env": variable})
    if not on_openai and spec.provider not in {"hf", "object"}:
        return spec.model_copy(update={"base_url": spec.base_url or base_url})
    if spec.provider != "openai" or (spec.base_url or OPENAI).rstrip("/") != OPENAI:
        return spec
    url = spec.base_url or base_url or OPENAI
    wanted = url.rstrip("/") == OPENAI or os.environ.get("OPENAI_API_KEY", "").strip()
    variable = spec.api_key_env or ("OPENAI_API_KEY" if wanted else None)
    return spec.model_copy(update={"base_url": url, "api_key_env": variable})


def moved(spec: ModelSpec, old_base_url: str | None) -> ModelSpec:
    """Keep a model's calls filed under the old address, when the run's address changes."""
    if spec.provider == "reward" and _follows_the_run(spec):
        if not old_base_url:  # It ran in this process, and goes on there.
            return spec.model_copy(update={"base_url": ""})
        identity = spec.identity or root_of(_address(old_base_url))
        return spec.model_copy(update={"identity": identity})
    if spec.provider != "openai" or spec.base_url or spec.identity:
        return spec
    return spec.model_copy(update={"identity": _address(old_base_url or OPENAI)})


def _follows_the_run(reward: ModelSpec) -> bool:
    return reward.base_url is None and not reward.name.startswith("hf:")


def _address(urls: str) -> str:
    """The address in a call's key: the first replica's, so that more can be added later."""
    return base_of(public_url(urls.partition("|")[0]))


def describe_object(chat: BaseChatModel) -> dict[str, Any]:
    """The spec that stands for a Python object, with the sampling settings that it was given."""
    name = getattr(chat, "model_name", None) or getattr(chat, "model", None)
    places = ("base_url", "openai_api_base", "anthropic_api_url")
    address = next((str(url) for place in places if (url := getattr(chat, place, None))), None)
    given = chat.model_fields_set & COMMON_SETTINGS
    caps = [cap for field in CAP_FIELDS if (cap := getattr(chat, field, None)) and cap > 0]
    return {
        "model": f"object:{type(chat).__name__}" + (f"/{name}" if isinstance(name, str) else ""),
        "identity": f"{public_url(address or '')}#{digest(_own_settings(chat))[:12]}",
        **({"max_tokens": caps[0]} if caps and chat.model_fields_set & set(CAP_FIELDS) else {}),
        **{field: getattr(chat, field) for field in given if getattr(chat, field) is not None},
    }


def _own_settings(chat: BaseChatModel) -> dict[str, str]:
    """The object's settings that can change a reply, other than those that we send."""
    settings = {}
    for field in chat.model_fields_set - {*COMMON_SETTINGS, *CAP_FIELDS}:
        if not re.search("key|token$|header|url|base|proxy|timeout|retries|client", field):
            # What is not plain data has no form that is the same in another process.
            with suppress(TypeError, ValueError):
                settings[field] = json.dumps(getattr(chat, field), sort_keys=True)
    return settings


def wrap(spec: ModelSpec, chat: BaseChatModel) -> Model:
    if type(chat) is ChatEndpoint:
        return EndpointModel(spec, [chat.model_copy()], "", _keys_of(chat))
    return LangChainModel(spec, chat, "", _keys_of(chat))


def _usable(url: str) -> str:
    if HIDDEN in url:
        raise InputError(
            f"The run did not keep the credentials in {url}. Give the address again with "
            "--base-url, or write ${VARIABLE} in their place when you start a run."
        )
    try:
        parts = urlsplit(url)
        valid = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"{public_url(url)!r} is no address like http://localhost:8000/v1.")
    return base_of(url)


def _keys_of(chat: BaseChatModel, given: object = ()) -> list[str]:
    ollama = {"key": os.environ.get("OLLAMA_API_KEY", "")}  # Its client reads this by itself.
    return secrets_in(vars(chat), given, ollama, getproxies())


def _from_langchain(
    spec: ModelSpec, url: str, key: str, headers: dict[str, str], secrets: list[str]
) -> BaseChatModel:
    make = import_extra("langchain.chat_models", "providers").init_chat_model
    given: dict[str, Any] = {"base_url": url, "api_key": key, "default_headers": headers}
    if spec.provider == "ollama":  # Its class has no field for a key or for headers.
        bearer = {"Authorization": f"Bearer {key}"} if key else {}
        given = {"base_url": url, "client_kwargs": {"headers": bearer | headers}}
    given = {name: value for name, value in given.items() if value} | expanded_all(spec.body)
    try:
        chat: BaseChatModel = make(
            spec.name, model_provider=spec.provider, **({"max_retries": 0} | given)
        )
    except Exception as error:
        # Pydantic quotes the two ends of its input, which may be a part of a key.
        said = " ".join(re.sub(r"\[type=.*", "", scrubbed(str(error), secrets)).split())
        raise InputError(
            f"{spec.model} cannot be used: {said}. Backtrail's own providers are openai and hf."
        ) from None
    if "default_headers" in given and "default_headers" not in type(chat).model_fields:
        raise InputError(f"{spec.model} takes no headers. Give its class's own argument in body.")
    return chat
