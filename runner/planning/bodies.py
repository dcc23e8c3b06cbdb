"""What a model's requests share: all of a body but its messages and seed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from providers.types import Body
from runner.engine.jobs import Template, encode
from runner.planning.roster import ANY_MESSAGES, Member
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


@dataclass(eq=False)
class Settings:
    """A logical body without messages and seed, which many requests share."""

    member: Member
    body: Body
    needs_first_token: bool = False
    usual_output: int | None = None

    @cached_property
    def template(self) -> Template:
        """Every host takes a prompt's one user message as it is."""
        return encode(self.member.target, {**self.body, "messages": ANY_MESSAGES}, seeded=True)[0]
