"""Sorts what LiteLLM raises into what the workflow can act on, in words that hold no secret."""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from vamp.activities.models.assembly import Assembly, StreamError, whole_characters
from vamp.protocol.errors import UsageError
from vamp.protocol.failures import Failure, FailureKind, ModelError

LONGEST_REASON = 500
SHORTEST_SECRET = 6

_TOO_LONG = re.compile(
    r"context[ _-]?(length|window|size|limit)|maximum context|too many (input |total )?(text )?(tokens|bytes)"
    r"|\b(prompt|input|request|conversation|messages?|payload|context|string)( \w+){0,3} too (long|large|big)"
    r"|\b(prompt|input|token count|tokens)\b.{0,60}\b(exceeds?|exceeded|longer than|must be <=|must have less)"
    r"|exceed(s|ed)?\b.{0,40}\b(model.{0,3} (max|limit)|context)|maximum (prompt|input|model) length|token limit"
    r"|range of input length|reduce the (length|size)|request_too_large",
    re.IGNORECASE,
)
_EMPTY_ACCOUNT = re.compile(
    r"insufficient[ _](quota|balance|credits?|funds)|credit balance|out of credits|arrearage|billing_hard_limit"
    r"|exceeded your current quota|payment required",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"api[ _-]?key.{0,20}(invalid|not valid|expired)|(invalid|incorrect).{0,10}api[ _-]?key"
    r"|unable to locate credentials|DefaultCredentialsError|invalid_grant",
    re.IGNORECASE,
)
_BAD_OUTPUT = re.compile(
    r"tool_use_failed|tool call validation|failed to (call a function|parse tool)|malformed_function_call"
    r"|error parsing tool call",
    re.IGNORECASE,
)
_NO_QUOTA = re.compile(r"limit: 0(?![\d.]\d)|credits? (are|is) depleted|depleted.{0,20}credits?", re.IGNORECASE)
_BAD_CALL = re.compile("TOOL_CALL$|TOO_MANY_TOOL|malformed_function_call|schema_enforcement", re.IGNORECASE)
_BROKE_OFF = ("error", "network_error", "insufficient_system_resource", "abort")
_NOISE = re.compile(r"^((litellm\.\w+|\w+Error|\w+Exception|Error code: \d+|Timeout Error)( ?[-:])? )+")
_SECRET_NAME = re.compile("key|token|secret|password|credential|auth", re.IGNORECASE)


def failure(kind: FailureKind, reason: str, *, paid: bool = False) -> ModelError:
    return ModelError(Failure(kind=kind, reason=reason, paid=paid))


def unfinished(model: str, reply: Assembly, native: Mapping[str, str]) -> ModelError | None:
    """`native`: the provider's own word for the ending, by its field. Of Gemini's, only STOP is a whole answer."""
    finish, gemini, other = reply.finish, native.get("finishReason", "STOP"), native.get("finish_reason", "")
    if finish is None:
        return failure(
            "outage", f"{model} closed the stream {'in the middle of' if reply.begun else 'without'} a reply."
        )
    if finish == "content_filter":
        why = " ".join(whole_characters(reply.why).split())[:LONGEST_REASON] or "its content filter stopped the reply"
        return failure("unusable", f"{model} refused to answer: {why.rstrip('.')}.")
    if "gemini" in model and "finishReason" in native:
        finish = finish if gemini == "STOP" or finish == "length" else gemini
    elif other.lower() in _BROKE_OFF or _BAD_CALL.search(other):
        finish = other
    if finish in ("stop", "length", "tool_calls", "function_call"):
        return None
    if _BAD_CALL.search(finish):
        return failure("bad_output", f"{model} wrote a tool call that its provider did not take ({finish}).")
    return failure("outage", f"{model} failed in the middle of its reply ({finish}).")


def classify(
    error: Exception, model: str, arguments: Mapping[str, Any], *, answering: bool = False, proxy: str = ""
) -> Failure:
    """`answering`: part of the reply had arrived, so the provider took the request."""
    causes = list(_causes(error))
    if mistake := next((each for each in causes if isinstance(each, UsageError)), None):
        raise mistake
    said = "\n".join(
        f"{type(each).__name__} {each} {getattr(each, 'body', '')} {getattr(each, 'said', '')}" for each in causes
    )
    status, wait = _status(causes), _retry_after(causes, said)
    kind = _kind(status, said, wait, answering) or ("outage" if answering or _is_network(causes) else "unusable")
    words = " ".join(scrub(_words(causes, status), arguments).split())[:LONGEST_REASON]
    through = f", through {proxy}" if proxy else ""
    if status:
        return Failure(kind=kind, reason=f"{status} from {model}{through}: {words}", retry_after=wait)
    if proxy and re.search(r"\b40[37]\b|authenticat|password", words, re.IGNORECASE):
        raise UsageError(f"{model} is out of reach, as {proxy} refuses: {words}")
    place = f" at {scrub(address, arguments)}" if (address := arguments.get("api_base")) else ""
    return Failure(kind=kind, reason=f"{model}{place}{through}: {words}", retry_after=wait)


def _kind(status: int | None, said: str, wait: float | None, answering: bool) -> FailureKind | None:
    # Gemini words a rate limit as OpenAI words an empty account.
    if status in (401, 402, 407) or (_EMPTY_ACCOUNT.search(said) and wait is None and "RESOURCE_EXHAUSTED" not in said):
        return "rejected"
    if status == 429 and _NO_QUOTA.search(said):
        return "rejected"
    if _BAD_OUTPUT.search(said):
        return "bad_output"
    if status == 429 and "request too large" in said.lower():  # no wait helps one that is over a minute's allowance
        return "too_long"
    if status in (408, 409, 425, 429, 499, 502, 503, 504):  # these speak of tokens and of taking too long, too
        return "outage"
    if status == 413 or (_TOO_LONG.search(said) and not answering):
        return "too_long"
    if status == 403 or _BAD_KEY.search(said):
        return "rejected"
    return None if status is None else "outage" if status >= 500 else "unusable"


def went_silent(error: Exception) -> bool:
    return any(isinstance(each, TimeoutError | httpx.TimeoutException) for each in _causes(error))


def scrub(text: str, arguments: Mapping[str, Any]) -> str:
    for secret in sorted(_secrets(arguments), key=len, reverse=True):
        text = text.replace(secret, "[key]")
    text = re.sub(r"(?<=://)[^/\s@]+@|(?<=[?&]key=)[^&\s]+", "", text)
    return text.encode(errors="replace").decode()


def _secrets(arguments: Mapping[str, Any], all_secret: bool = False) -> Iterator[str]:
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            yield from _secrets(value, all_secret=name.endswith("headers"))
        elif isinstance(value, str) and (all_secret or _SECRET_NAME.search(name)):
            yield from (word for word in value.split() if len(word) >= SHORTEST_SECRET and word != "Bearer")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """LiteLLM wraps an error up to four times, and each layer loses something: the status, a header, the words."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__


def _is_network(causes: list[BaseException]) -> bool:
    kinds = {kind.__name__ for each in causes for kind in type(each).__mro__}
    lasting = {"UnsupportedProtocol", "InvalidURL", "SSLCertVerificationError", "ClientConnectorCertificateError"}
    passing = {"TransportError", "ClientError", "OSError", "StopAsyncIteration", "JSONDecodeError", "SOCKSError"}
    passing.add(StreamError.__name__)
    return bool(kinds & passing or "closed the responses stream" in str(causes[0])) and not kinds & lasting


def _status(causes: list[BaseException]) -> int | None:
    """The provider's own. LiteLLM makes up a 500 for a connection that failed, and for a fault in its own code."""
    root = causes[-1]
    if not hasattr(root, "status_code") and not hasattr(root, "response") and not hasattr(root, "body"):
        return None
    for each in reversed(causes):
        for holder in (each, getattr(each, "response", None)):
            if isinstance(status := getattr(holder, "status_code", None), int) and status >= 400:
                return status
    return None


def _retry_after(causes: list[BaseException], said: str) -> float | None:
    waits = [float(seconds) for seconds in re.findall(r"retryDelay\W+(\d+(?:\.\d+)?)s", said)]
    for each in causes:
        response = getattr(each, "response", None)
        for held in (getattr(each, "litellm_response_headers", None), getattr(response, "headers", None)):
            headers = {name.lower(): value for name, value in (held or {}).items()}
            with suppress(KeyError, ValueError):
                waits.append(float(headers["retry-after-ms"]) / 1000)
            with suppress(KeyError, ValueError):
                waits.append(float(headers["retry-after"]))
            with suppress(KeyError, ValueError):
                waits.append(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return max((wait for wait in waits if math.isfinite(wait) and wait > 0), default=None)


def _words(causes: list[BaseException], status: int | None) -> str:
    """The provider's message, without the wrappers' names and the JSON around it."""
    wrapped = [each for each in causes if type(each).__name__ not in ("MidStreamFallbackError", "ValueError")]
    text = str((wrapped or causes)[0])
    if quoted := re.search(r'"(?:message|error)":\s*("(?:[^"\\]|\\.)+")', text):
        with suppress(ValueError):
            return str(json.loads(quoted[1].replace("\\'", "'")))
    return _NOISE.sub("", text).partition("\nTraceback")[0] or type(causes[-1]).__name__
