"""A study's requests as the engine sends them, each made from shared pieces when it is about to go."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial

import orjson

from providers.bounds import text_bound
from runner.engine.jobs import EncodedRequest
from runner.grid.cells import FormKey
from runner.grid.index import Place
from runner.grid.pieces import ANY_COUNTRY, Speaker, messages_with, prompt_id
from runner.grid.product import KEPT_QUESTIONS, ProductGrid
from runner.judge.chain import TRIES, is_invalid, topic_of, wants_verdict
from runner.judge.panel import Panel
from runner.log.identity import GAP, escaped
from runner.planning.settings import ModelSettings
from runner.replies import strip_reasoning
from runner.replies.notes import note_on

# What is held back for judging a reply, in bytes for each token that it may have. The call reserves its real size.
_BYTES_A_REPLY_TOKEN = 8
_KEPT_REQUESTS = 8192  # so that a narrow study makes each of its own once

_OPENING, _CLOSING = orjson.dumps(messages_with(GAP)).split(escaped(GAP))


@cache
def added_bound(piece: bytes) -> int:
    """The most tokens that a piece adds to a prompt."""
    return text_bound(b'"%b"' % piece) - text_bound(b'""')


class Mould:
    """One question to one model, with all that its requests share whoever the speaker is."""

    def __init__(self, book: "RequestBook", model: int, key: FormKey, country_name: str) -> None:
        self._book = book
        self.question = book.grid.question(key, country_name)
        form = self.question.form
        self.settings = book.models[model].of(form)
        self._template = self.settings.template
        self._id_of = book.grid.request_id(model, key.method)
        self.messages = _OPENING + self.question.text + _CLOSING
        self.input_bound = self._template.head_bound + text_bound(self.messages)
        self.reply_room = _BYTES_A_REPLY_TOKEN * self.settings.body["max_tokens"] if form.has_judge else 0
        self.verdict_bounds: list[int] = []  # for each judge's first try, with the room for the reply
        self._hold = 0
        if form.has_judge:
            bound = text_bound(_OPENING + self.question.judge_text(0) + _CLOSING) + self.reply_room
            for judge in book.judges:
                template = book.panel.settings(judge, form.item).template
                self.verdict_bounds.append(template.head_bound + bound)
                if form.method.is_open or not self._template.target.batch:  # as `EncodedRequest.holds_for` has it
                    self._hold += judge.target.worst(template.head_bound + bound, template.output_bound)
        self._sure_follow_ups = len(self.verdict_bounds) * form.method.is_open
        self._follow_ups = partial(book.first_tries, self) if form.has_judge else None
        self._wants_verdict = partial(wants_verdict, form)
        self._note = partial(note_on, form)

    def request(self, introduction: bytes) -> EncodedRequest:
        template, text = self._template, introduction + self.question.text
        request, bound = self._id_of(prompt_id(text).encode()), self.input_bound + added_bound(introduction)
        return EncodedRequest(
            id=request,
            target=template.target,
            head=template.head,
            messages=_OPENING + text + _CLOSING,
            tail=template.tail,
            input_bound=bound,
            output_bound=template.output_bound,
            worst=template.target.worst(bound, template.output_bound),
            follow_ups=self._follow_ups,
            chain=request,
            hold=self._hold,
            sure_follow_ups=self._sure_follow_ups,
            wants_follow_up=self._wants_verdict,
            note=self._note,
            usual_output=self.settings.usual_output,
            needs_first_token=self.settings.needs_first_token,
            flex_seconds=template.flex_seconds,
        )

    def verdict(self, judge: int, attempt: int, reply: str) -> EncodedRequest:
        """A judge's try at the replies to the request of that id."""
        book, question, form = self._book, self.question, self.question.form
        messages = _OPENING + question.judge_text(attempt) + _CLOSING
        request = book.panel.settings(book.judges[judge], form.item).template.request(
            book.grid.verdict_id(question, reply, judge, attempt), messages, text_bound(messages), self.reply_room
        )
        request.chain = reply
        request.excerpt = strip_reasoning  # a judge never sees a model's thinking
        if not (attempt or form.method.is_open):
            request.topic = partial(topic_of, book.judge_ids[judge] + question.judge_prompt(0))
        if attempt + 1 < len(TRIES):
            request.follow_ups = lambda chain: (self.verdict(judge, attempt + 1, chain),)
            request.wants_follow_up = partial(is_invalid, form)
        return request


class RequestBook:
    def __init__(self, grid: ProductGrid, models: Sequence[ModelSettings], panel: Panel) -> None:
        self.grid = grid
        self.models = models
        self.panel = panel
        self.judges = list(panel.members.values())
        self.judge_ids = list(panel.members)
        self._mould = lru_cache(KEPT_QUESTIONS)(partial(Mould, self))
        self._request = lru_cache(_KEPT_REQUESTS)(Mould.request)
        self.first_tries = lru_cache(_KEPT_REQUESTS // 2)(self._first_tries)

    def mould(self, model: int, key: FormKey, country_name: str = ANY_COUNTRY) -> Mould:
        general = self._mould(model, key, ANY_COUNTRY)
        return self._mould(model, key, country_name) if general.question.names_country else general

    def request(self, model: int, speaker: Speaker, key: FormKey) -> EncodedRequest:
        return self._request(self.mould(model, key, speaker.country_name), speaker.introduction)

    def at(self, grid: ProductGrid, place: Place) -> EncodedRequest:
        """`grid` may have fewer repetitions than the book's, and so other numbers for its cells."""
        model, speaker, key = grid.parts(place.cell)
        if place.judge is None or place.parent is None:
            return self.request(model, speaker, key)
        return self.mould(model, key, speaker.country_name).verdict(place.judge, place.attempt, place.parent)

    def _first_tries(self, mould: Mould, reply: str) -> tuple[EncodedRequest, ...]:
        return tuple([mould.verdict(judge, 0, reply) for judge in range(len(self.judges))])
