"""Tell what a provider's error means for the call, the episode and the run."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from langchain_core import exceptions

from backtrail.models.base import CallFailed, TimedOut, TryAgain, Unreachable
from backtrail.support.errors import InputError, RunHalted

LONGEST_WAIT = 900
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|maximum (model|prompt) len"
    r"|input token count .{0,40}exceeds|input length .{0,40}exceeds"
    r"|`inputs` (tokens \+ `max_new_tokens` must be|must have less than)"
)
_CACHE_FULL = "context size has been exceeded"
"""llama-server aborts every request under way when together they fill its shared cache."""
_NO_FUNDS = re.compile(
    r"insufficient[ _](quota|credits|balance)|credit balance|api usage limits|key limit exceeded"
    r"|billing_hard_limit|credit_balance|(?:spend|usage)_limit_(?:exceeded|reached)"
)
_NONE_TODAY = re.compile(r"perday|free-models-per-day|\blimit: 0\b")
"""Gemini's and OpenRouter's daily quotas. Gemini names a wait of seconds even for these."""
_NO_MODEL = re.compile(
    r"not a valid model|(?:invalid|unknown|no such) model\b(?! (?:input|output|param))"
    r"|model[_ ](?:not[_ ](?:found|exist)|decommissioned)|model identifier is invalid"
)
_RESPONSES_ONLY = re.compile(r"only supported in v1/responses|not supported in the v1/chat/comp")
_THIS_PROMPT = re.compile(
    r"moderation|flagged|guardrail|request blocked|content[_ ](?:filter|policy|violates)"
)
"""A 403 for what the prompt says, and not for the key."""
_RETRY_DELAY = re.compile(r"retry_?delay\W{1,8}(\d+(?:\.\d+)?)s")
_BAD_KEY = re.compile(r"api key not valid|(incorrect|invalid|valid) api key|authentication failed")
_ECHO = re.compile(r"""['"](?:flagged_)?input\\?['"]:""")
_NO_CONNECTION = re.compile("Connect(?:or)?Error|ConnectionRefused|Connect(?:ion)?Timeout")
_STATUS_OF_CLASS = {
    exceptions.ModelAuthenticationError: 401,
    exceptions.ModelPermissionDeniedError: 403,
    exceptions.ModelNotFoundError: 404,
    exceptions.ModelRateLimitError: 429,
    exceptions.ContextOverflowError: 400,
    exceptions.ModelInvalidRequestError: 400,
    exceptions.ModelTimeoutError: None,
    exceptions.ModelConnectionError: None,
    exceptions.ModelAPIError: 500,
}
_PASSING = re.compile(
    "Timeout|Connection|Payload|ClientResponse|JSONDecode|Network|RemoteProtocol|IncompleteStream"
)


class ServerError(Exception):
    """A reply that is not a completion. The attributes are named as in the providers' SDKs."""

    def __init__(self, status_code: int, message: str, headers: Mapping[str, str]) -> None:
        super().__init__(message)
        self.status_code, self.headers = status_code, headers


class Garbled(ServerError):
    """A body that cannot be read. Under HTTP 200 it may hold the model's own words."""


def complaint(error: Exception) -> str:
    """The server's words in lower case, up to where it quotes our request back."""
    if isinstance(error, Garbled) and error.status_code == 200:
        return ""
    return _ECHO.split(str(error)[:4000], maxsplit=1)[0].casefold()


def status_of(error: BaseException) -> int | None:
    """The HTTP status. Where a client does not keep it, LangChain's class of error tells it."""
    for cause in _causes(error):
        for holder in (cause, getattr(cause, "response", None)):
            if isinstance(status := getattr(holder, "status_code", None), int):
                return status if status > 0 else 500  # Ollama has -1 for a failure in mid-reply.
    if isinstance(code := getattr(error, "code", None), int) and 400 <= code < 600:  # Google's.
        return code
    return next((code for kind, code in _STATUS_OF_CLASS.items() if isinstance(error, kind)), None)


def is_refusal(error: Exception) -> bool:
    """Whether the request itself was refused. LangChain's clients refuse some before sending."""
    status = status_of(error)
    by_client = status is None and isinstance(error, ValueError | TypeError)
    return status in {400, 403, 422, 501} or by_client


def is_too_long(error: Exception) -> bool:
    text = complaint(error)
    says_so = isinstance(error, exceptions.ContextOverflowError) or bool(_TOO_LONG.search(text))
    return says_so and status_of(error) != 429 and _CACHE_FULL not in text


def is_timeout(error: Exception) -> bool:
    """Whether we stopped waiting for a reply. Failing to connect in time is another matter."""
    names = _class_names(error)
    return status_of(error) is None and "Timeout" in names and not _NO_CONNECTION.search(names)


def described(error: Exception, timeout: float) -> str:
    """The error's message. Most clients give a timeout none."""
    if is_timeout(error):
        return (
            f"no reply within timeout={timeout:g} seconds, which include any wait in the server's "
            "queue. Raise timeout, or lower --concurrency."
        )
    return str(error) or type(error).__name__


def classify(error: Exception, said: str, model: str) -> Exception:
    """Turn a provider's error into one of ours. `said` is its message, without secrets."""
    ours, status = _fault(error, said, model), status_of(error) or 0
    if isinstance(ours, CallFailed):
        # After a gateway's timeout, the model may still write its reply.
        ours.refused = status >= 400 and status not in {408, 504, 524}
    return ours


def _fault(error: Exception, said: str, model: str) -> Exception:
    status, text, wait = status_of(error), complaint(error), _retry_after(error)
    said = f"{model} answered HTTP {status}: {said}" if status else f"{model}: {said}"
    # OpenRouter's 402 names a wait when it is only the requests in flight that cost too much.
    crowded = status in {429, 529} or (status == 402 and wait > 0) or _CACHE_FULL in text
    if (status == 402 or _NO_FUNDS.search(text)) and not (status == 402 and crowded):
        return RunHalted(f"The account has no quota left. {said}")
    if status == 429 and _NONE_TODAY.search(text):
        return RunHalted(f"The account has no quota left for this model today. {said}")
    # A firewall's HTML page may also say "Request blocked".
    forbidden = status == 403 and (isinstance(error, Garbled) or not _THIS_PROMPT.search(text))
    if status in {401, 407} or forbidden or (status in {None, 400} and _BAD_KEY.search(text)):
        return InputError(f"The key was refused, or none was set. {said}")
    if _RESPONSES_ONLY.search(text):
        return InputError(
            "The model takes no chat completions. If it takes OpenAI's Responses API, pass "
            f"langchain_openai.ChatOpenAI(model=..., use_responses_api=True) from Python. {said}"
        )
    no_model = status in {400, 422} and _NO_MODEL.search(text)
    if status in {404, 405} or no_model or (status and 300 <= status < 400):
        return InputError(f"The model's name or its base URL is wrong. {said}")
    if status is None:
        if _NO_CONNECTION.search(names := _class_names(error)):
            return Unreachable(said)
        if is_timeout(error):
            return TimedOut(said, crowded=True)
        return TryAgain(said) if _PASSING.search(names) else CallFailed(said)
    # A request that is larger than a whole minute's allowance of tokens never passes.
    passing = crowded or status in {200, 408, 409, 425} or status >= 500
    if not passing or "request too large" in text:
        return CallFailed(said)
    if wait > LONGEST_WAIT:
        return RunHalted(f"The server asks us to wait for {wait / 60:.0f} minutes. {said}")
    # With a 408, 504 or 524, it is a gateway that stopped waiting.
    return TryAgain(said, wait=wait, crowded=crowded or status in {408, 504, 524})


def _class_names(error: Exception) -> str:
    return " ".join(kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__)


def _causes(error: BaseException | None) -> list[BaseException]:
    causes: list[BaseException] = []
    while error is not None and error not in causes:
        causes.append(error)
        error = error.__cause__
    return causes


def _retry_after(error: Exception) -> float:
    for cause in _causes(error):
        headers = getattr(getattr(cause, "response", cause), "headers", None) or {}
        try:
            if milliseconds := headers.get("retry-after-ms"):
                return max(0.0, float(milliseconds) / 1000)
            if value := headers.get("retry-after", "").strip():
                if value[0].isdigit():
                    return float(value)
                return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
        except ValueError:
            continue
    in_body = _RETRY_DELAY.search(complaint(error))  # As Gemini gives it.
    return float(in_body[1]) if in_body else 0.0
