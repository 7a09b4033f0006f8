"""What the doubles share: a request read into one neutral form, the prompt cache, and the order of checks."""

import hashlib
import json
from dataclasses import dataclass, field
from itertools import accumulate, count, groupby

from tests.support.driver import KEY
from vamp.scripted import JSON, Error, Raw, Received, ScriptedModel

IMAGE_TOKENS = 800
LEAST_CACHED = 1024


class Refusal(Exception):
    def __init__(self, message, status=400, **details):
        super().__init__(message)
        self.message, self.status, self.details = message, status, details


@dataclass
class Part:
    role: str  # system, user or assistant
    kind: str  # tool, text, image, reasoning, call or result
    text: str
    name: str = ""  # of a tool or a call; for a result, its call's id

    @property
    def tokens(self):
        return IMAGE_TOKENS if self.kind == "image" else len(self.text) // 4 + 1


@dataclass
class Request(Received):
    model: str = ""
    parts: list[Part] = field(default_factory=list)  # all that the model reads, in order
    tools: dict = field(default_factory=dict)  # the schema of each that it may call
    refusal: str | None = None
    losses: list[str] = field(default_factory=list)  # what the service takes without a word, for a worse answer
    cached: int = 0
    written: int = 0

    @property
    def step(self):
        return sum(role == "assistant" for role, _ in groupby(part.role for part in self.parts))

    @property
    def tokens(self):
        return sum(part.tokens for part in self.parts)

    @property
    def text(self):
        return "\n".join(self.of("text", "result"))

    def of(self, *kinds):
        return [part.text for part in self.parts if part.kind in kinds]

    def add(self, role, kind, content, name=""):
        self.parts.append(Part(role, kind, content if isinstance(content, str) else json.dumps(content), name))

    def offer(self, name, schema, definition):
        self.tools[name] = schema
        self.add("system", "tool", definition, name)

    def prefixes(self, *salt):
        """A digest of each beginning of the prompt, with its size."""
        digests = accumulate(self.parts, lambda before, part: digest(before, vars(part)), initial=digest(*salt))
        return list(zip(digests, accumulate((part.tokens for part in self.parts), initial=0), strict=True))[1:]


@dataclass
class Usage:
    prompt: int  # with what was read from the cache and written to it
    cached: int
    written: int
    output: int  # with the reasoning
    reasoning: int


class Double(ScriptedModel):
    """A subclass has `read`, which fills a request or refuses it, `answer` and `error_body`."""

    model: str  # as LiteLLM names it
    base = "/v1"
    key = KEY
    window = 1_000_000

    def __init__(self, script=None):
        super().__init__(script)
        self.url = f"http://127.0.0.1:{self.server_port}{self.base}"
        self.cache = set()
        self._reasoned = set()
        self._serial = count(1)

    def entry(self, **fields):
        """For `models` in the configuration."""
        return {"model": self.model, "api_base": self.url, "api_key_env": "SCRIPTED_KEY"} | fields

    @property
    def refusals(self):
        return [request.refusal for request in self.requests if request.refusal]

    @property
    def losses(self):
        return [loss for request in self.requests for loss in request.losses]

    def respond(self, received):
        request = Request(**vars(received), model=received.body.get("model", ""))
        try:
            self.read(request)
            if request.tokens > self.window:
                raise self.too_long(request.tokens)
        except Refusal as refusal:
            request.refusal = refusal.message
            return self._refuse(refusal)
        finally:
            self.requests.append(request)
        self._miss_reasoning(request)
        reply = self.script(request)
        if isinstance(reply, Error):
            return self._refuse(Refusal(reply.message, reply.status), reply.headers)
        if isinstance(reply, Raw):
            return reply
        self.use_cache(request)
        if reply.calls and reply.reasoning and self.thinks(request):
            self._reasoned.add(_without_reasoning(request.model, request.parts))
        return self.answer(reply, request, _usage(reply, request))

    def thinks(self, request):
        """Whether the reply has reasoning that must come back."""
        return True

    def use_cache(self, request, *salt):
        """Most providers keep every prompt, and reuse the longest beginning that they know."""
        prefixes = [each for each in request.prefixes(request.model, *salt) if each[1] >= LEAST_CACHED]
        request.cached = max((size for prefix, size in prefixes if prefix in self.cache), default=0)
        self.cache.update(prefix for prefix, _ in prefixes)

    def new_id(self, prefix, length=24):
        return prefix + digest(self.server_port, next(self._serial))[:length]

    def _refuse(self, refusal, headers=JSON):
        return Raw(json.dumps(self.error_body(refusal)).encode(), refusal.status, headers)

    def _miss_reasoning(self, request):
        parts = request.parts
        for role, run in groupby(range(len(parts)), lambda at: parts[at].role):
            start, *_ = places = list(run)
            silent = role == "assistant" and all(parts[at].kind != "reasoning" for at in places)
            last = silent and all(part.role != "assistant" for part in parts[places[-1] + 1 :])
            if last and _without_reasoning(request.model, parts[:start]) in self._reasoned:
                request.losses.append("the reasoning behind the last calls was not sent back")


def digest(*values):
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def whole(body):
    return Raw(json.dumps(body).encode(), headers=JSON)


def event(type, **fields):
    return f"event: {type}\ndata: {json.dumps({'type': type} | fields)}\n\n".encode()


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def as_json(args):
    return args if isinstance(args, str) else json.dumps(args)


def subschemas(schema):
    if isinstance(schema, dict):
        yield schema
        for key, value in schema.items():
            if key in ("properties", "$defs", "definitions") and isinstance(value, dict):
                value = list(value.values())
            elif key not in ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties"):
                continue
            for each in value if isinstance(value, list) else [value]:
                yield from subschemas(each)


def _without_reasoning(model, parts):
    return digest(model, [vars(part) for part in parts if part.kind != "reasoning"])


def _usage(reply, request):
    """A script states usage as chat completions does."""
    given = reply.usage or {}
    read, wrote = given.get("prompt_tokens_details", {}), given.get("completion_tokens_details", {})
    counted = "prompt_tokens" not in given
    return Usage(
        prompt=given.get("prompt_tokens", request.tokens),
        cached=read.get("cached_tokens", request.cached * counted),
        written=read.get("cache_write_tokens", request.written * counted),
        output=given.get("completion_tokens", 10),
        reasoning=wrote.get("reasoning_tokens", 4 if reply.reasoning and not given else 0),
    )
