"""A study's requests: as the log stores them, and as the engine sends them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import orjson

from providers.bounds import input_bound
from providers.types import Body
from runner.engine.jobs import EncodedRequest, Template, encode
from runner.log import records
from runner.log.history import Link
from runner.log.writer import encode_line
from runner.planning.roster import Member
from runner.replies import strip_reasoning
from runner.spec.model import Model, Sampling

_DEFAULT_SAMPLING = Sampling(max_tokens=512)


def shared_body(model: Model, *samplings: Sampling | None) -> Body:
    fields: dict[str, Any] = {}
    for sampling in (_DEFAULT_SAMPLING, *samplings, model.sampling):
        fields.update(msgspec.to_builtins(sampling) or {})
    return {
        "model": model.model,
        **{name: value for name, value in fields.items() if value is not None},
        **model.extra_body,
    }


@dataclass(slots=True)
class Settings:
    """A logical body without messages and seed, which many requests share."""

    member: Member
    body: Body
    template: Template | None = None
    in_identity: tuple[str, ...] = ()  # what sets its requests apart, beyond the member, prompt and method
    needs_first_token: bool = False
    usual_output: int | None = None


@dataclass(slots=True)
class Asked:
    settings: Settings
    prompt: records.Prompt
    repetitions: Sequence[int] = ()  # none for a verdict, which goes when its reply comes
    parent: str | None = None
    reply_room: int = 0
    encoded: EncodedRequest | None = None

    @property
    def body(self) -> Body:
        return {**self.settings.body, "messages": self.prompt.messages}


class RequestBook:
    def __init__(self) -> None:
        self.asked: dict[str, Asked] = {}
        self.links: Mapping[str, Link] = {}
        self._encoded_prompts: dict[str, tuple[bytes, int]] = {}  # with their input bounds

    def lines(self, logged: Collection[str]) -> Iterator[bytes]:
        prompts = {asked.prompt.id: asked.prompt for asked in self.asked.values()}
        yield b"".join(encode_line(prompt) for prompt in prompts.values() if prompt.id not in logged)
        yield b"".join(encode_line(self._record(request)) for request in self.asked if request not in logged)

    def _record(self, request: str) -> records.Request:
        asked = self.asked[request]
        provider = asked.settings.member.record.provider
        return records.Request(request, provider, asked.settings.body, asked.prompt.id, parent=asked.parent)

    def encoded(self, request: str) -> EncodedRequest:
        asked = self.asked[request]
        if asked.encoded is None:
            settings = asked.settings
            settings.template = settings.template or encode(settings.member.target, asked.body, seeded=True)[0]
            asked.encoded = settings.template.request(request, *self._encoded_prompt(asked.prompt), asked.reply_room)
            asked.encoded.needs_first_token = settings.needs_first_token
            asked.encoded.usual_output = settings.usual_output
            if link := self.links.get(request):
                asked.encoded.follow_ups = tuple(map(self.encoded, link.next))
                asked.encoded.wants_follow_up, asked.encoded.topic = link.wants_next, link.topic
                asked.encoded.note = link.note
                asked.encoded.excerpt = strip_reasoning  # a judge never sees a model's thinking
        return asked.encoded

    def _encoded_prompt(self, prompt: records.Prompt) -> tuple[bytes, int]:
        """Every host takes a prompt's one user message as it is, so it is encoded once for all models."""
        if prompt.id not in self._encoded_prompts:
            messages = orjson.dumps(prompt.messages)
            self._encoded_prompts[prompt.id] = messages, input_bound(messages)
        return self._encoded_prompts[prompt.id]
