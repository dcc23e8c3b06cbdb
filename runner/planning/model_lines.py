"""A job file's lines for one model."""

from array import array

import orjson
from msgspec import Raw, Struct

from providers.bounds import input_bound, text_bound, token_limit, unbounded
from providers.images import USUAL_TOKENS, is_image, most_tokens, without_attachments
from providers.types import Body
from runner.engine.jobs import EncodedRequest, Template, encode
from runner.files.messages import quoted, suggestion
from runner.log import records
from runner.log.files import decoder_for
from runner.log.identity import digest, digest_of_texts
from runner.planning.roster import Member, no_effect_warnings

_MOST_TEMPLATES = 1000
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_FIXED_ROLES = ("openai", "azure", "anthropic", "mistral")  # elsewhere a model's chat template may have its own


class _Messages(Struct, gc=False):
    messages: Raw


class _Record(Struct, gc=False):
    id: str
    body: _Messages


class ModelLines:
    def __init__(self, member: Member, capped: bool, image_tokens: int | None = None) -> None:
        """`image_tokens` is the user's bound for an image, in place of the host's."""
        self.member = member
        self.places = array("I")  # in the file's order, from 0
        self.worst = array("q")
        self.warnings: dict[str, None] = {}
        self._capped = capped
        self._image_tokens = image_tokens
        self._message_bounds = array("I")
        # Most lines differ only in what their messages say, so the rest is checked and encoded once for each shape.
        self._templates: list[Template | None] = []  # by line; None where the line has to be encoded whole
        self._by_shape: dict[tuple[bytes, tuple[str, ...]], tuple[Template, str]] = {}

    def add(self, place: int, name: str, body: Body) -> str:
        """Gives the line's request id. Raises ValueError if a cap cannot be held for it."""
        settings = body.copy()
        messages = settings.pop("messages")
        encoded = orjson.dumps(messages)
        roles = tuple(
            turn["role"] for turn in messages if len(turn) == 2 and "role" in turn and type(turn.get("content")) is str
        )
        shape = (orjson.dumps(settings), roles) if len(roles) == len(messages) else None
        known = self._by_shape.get(shape) if shape else None
        if known:
            template, settings_id = known
        else:
            self._check(body)
            settings_id = digest(self.member.identity, settings)
            template, sent = encode(self.member.target, body, seeded=False)
            if shape and sent == encoded and len(self._by_shape) < _MOST_TEMPLATES:
                self._by_shape[shape] = template, settings_id
            encoded = sent
        bound = text_bound(encoded) if shape else self._bound_of_parts(messages, encoded)
        self.places.append(place)
        self.worst.append(template.target.worst(template.head_bound + bound, template.output_bound))
        self._message_bounds.append(bound)
        self._templates.append(template if known else None)
        return (digest_of_texts if known else digest)(settings_id, name, messages)

    def id_of(self, name: str, body: Body) -> str:
        settings = {field: value for field, value in body.items() if field != "messages"}
        return digest(digest(self.member.identity, settings), name, body["messages"])

    def _bound_of_parts(self, messages: list[Body], encoded: bytes) -> int:
        attachments: list[Body] = []
        text = [without_attachments(message, attachments.append) for message in messages]
        if not attachments:
            return input_bound(encoded)
        return min(input_bound(orjson.dumps(text)) + sum(map(self._tokens_of, attachments)), 2**32 - 1)

    def _tokens_of(self, attachment: Body) -> int:
        target = self.member.target
        tokens = is_image(attachment) and (self._image_tokens or most_tokens(target.host, target.model, attachment))
        if self._capped and not tokens:
            raise ValueError(
                f"a budget needs the most tokens that {target.name} can bill for an image. Pass --image-tokens N."
            )
        return tokens or USUAL_TOKENS

    def _check_roles(self, messages: list[Body]) -> None:
        host = self.member.target.host
        roles = {str(message["role"]) for message in messages if "role" in message}
        if host.dialect in _FIXED_ROLES and (unknown := roles.difference(_ROLES)):
            role = min(unknown)
            raise ValueError(f"{host.name} does not know the role {quoted(role)}. {suggestion(role, _ROLES)}")
        if host.kind == "anthropic" and roles <= {"system", "developer"}:
            raise ValueError(f"{host.name} does not take only system messages. Add one of the role 'user'.")

    def _check(self, body: Body) -> None:
        self._check_roles(body["messages"])
        if self._capped and token_limit(body) is None:
            raise ValueError(
                "a budget needs `max_tokens`. Set it in the line, or pass --max-tokens. "
                "That makes it another job: if it is done already, it is paid for again."
            )
        if self._capped and (surcharge := unbounded(body, images_bounded=True)):
            raise ValueError(f"a budget cannot be held for a job that is charged for {surcharge}.")
        if self._capped and (doubt := self.member.doubt_about_price(body)):
            raise ValueError(f"a budget cannot be held for {body['model']}: {doubt}.")
        self.warnings.update(dict.fromkeys(no_effect_warnings(self.member.target, body)))

    def request(self, index: int, logged: bytes) -> EncodedRequest:
        """From the line's record in the log."""
        if template := self._templates[index]:
            record = decoder_for(_Record).decode(logged)
            return template.request(record.id, bytes(record.body.messages), self._message_bounds[index])
        whole = decoder_for(records.Request).decode(logged)
        template, messages = encode(self.member.target, whole.body, seeded=False)
        return template.request(whole.id, messages, self._message_bounds[index])
