"""The grid of a manifest with a design: every model, times every speaker, times every form in the speaker's language.

Nothing is made before it is asked for, and a cell is never kept.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import orjson

from runner.grid.cells import CellBlock, FormKey, Grid, Verdicts
from runner.grid.pieces import ANY_COUNTRY, Question, Repetitions, Speaker, messages_with, prompt_id, speakers_of
from runner.judge.prompt import TRIES
from runner.log.identity import GAP, digest_of_texts, digest_with_gap
from runner.log.manifest import Cell, StudyManifest
from runner.survey.design import METHODS
from runner.survey.model import Message
from runner.survey.prompts import option_order

KEPT_QUESTIONS = 1 << 14  # shuffling can make a new one for every job

_Order = tuple[int, ...] | None


class _Showing(NamedTuple):
    """One item under one method. Its forms are each paraphrase in each order."""

    method: str
    instrument: str
    item: str
    orders: list[_Order]
    shuffles: list[int] | None  # by repetition, a place in `orders`. None: each repetition shows them all


class _Asked(NamedTuple):
    """What a speaker is asked."""

    forms: list[int]  # among those of one language
    questions: list[int]
    repetitions: list[Repetitions]


class ProductGrid(Grid):
    def __init__(self, manifest: StudyManifest) -> None:
        super().__init__(manifest)
        assert manifest.design
        self.design = manifest.design
        self.languages = {code: at for at, code in enumerate(dict.fromkeys(code for _, code in self.design.places))}
        self._form = lru_cache(KEPT_QUESTIONS)(self.form)
        self._question = lru_cache(KEPT_QUESTIONS)(self._new_question)
        self._texts = lru_cache(256)(self._new_texts)
        self._asked = lru_cache(4)(self._new_asked)
        self.request_id = cache(self._request_id)
        self._verdict_id = lru_cache(KEPT_QUESTIONS)(self._new_verdict_id)

    @cached_property
    def speakers(self) -> list[Speaker]:
        return list(speakers_of(self.manifest, self.design))

    def fingerprint(self) -> str:
        """A digest of every speaker, and of the ids of one question of each kind in the last repetition."""
        ids, last = [], self.manifest.repetitions - 1
        for speaker in {speaker.language: speaker for speaker in self.speakers}.values():
            keys = (key for method in self.design.methods for key in self.keys_in(last, speaker.language, method))
            for key in {self._kind_of(key): key for key in keys}.values():
                question = self.question(key, speaker.country_name)
                ids.append(request := self._request(0, speaker, question))
                ids += (self.verdict_id(question, request, 0, at) for at in range(len(TRIES) * question.form.has_judge))
        speakers = [(prompt_id(speaker.introduction), speaker.repetitions) for speaker in self.speakers]
        return digest_of_texts(ids, speakers)

    def _kind_of(self, key: FormKey) -> tuple[object, ...]:
        item = self._items[key.instrument, key.item]
        return key.method, item.kind, all(item.text[key.language].options), bool(item.off_scale), item.asks_codes

    def question(self, key: FormKey, country_name: str = ANY_COUNTRY) -> Question:
        general = self._question(key, ANY_COUNTRY)
        return self._question(key, country_name) if general.names_country else general

    def _new_question(self, key: FormKey, country_name: str) -> Question:
        return Question(self.manifest.survey.wording, self._form(key), country_name)

    def _request_id(self, model: int, method: str) -> Callable[[bytes], str]:
        """From its prompt's id."""
        constrained = ["constrained"] * (self.design.constrained and METHODS[method].reply == "pick")
        return digest_with_gap(self.design.identities[model], GAP, self.manifest.seed, method, *constrained)

    def _new_verdict_id(self, judge: int, prompt: str) -> Callable[[bytes], str]:
        return digest_with_gap(self.design.judge_identities[judge], prompt, GAP)

    def verdict_id(self, question: Question, request: str, judge: int, attempt: int) -> str:
        return self._verdict_id(judge, question.judge_prompt(attempt))(request.encode())

    def keys_in(self, repetition: int, language: str, method: str) -> list[FormKey]:
        """The forms that one repetition shows, without a look at the others."""
        return [
            FormKey(language, method, instrument, item, paraphrase, order)
            for instrument, item in self._items
            for orders in [self._orders_in(repetition, method, instrument, item)]
            for paraphrase in range(self.design.paraphrases)
            for order in orders
        ]

    def _orders_in(self, repetition: int, method: str, instrument: str, item_id: str) -> list[_Order]:
        item = self._items[instrument, item_id]
        if METHODS[method].order == "both":
            return list(dict.fromkeys((tuple(range(1, item.n_options + 1)), item.reversed_order)))
        return [option_order(instrument, item, method, self.manifest.seed, repetition)]

    @cached_property
    def _showings(self) -> list[_Showing]:
        showings = []
        for method, name in product(self.design.methods, self._items):
            if METHODS[method].order == "shuffled":
                places: dict[_Order, int] = {}
                drawn = (self._orders_in(at, method, *name)[0] for at in range(self.manifest.repetitions))
                shuffles = [places.setdefault(order, len(places)) for order in drawn]
                showings.append(_Showing(method, *name, list(places), shuffles))
            else:
                showings.append(_Showing(method, *name, self._orders_in(0, method, *name), None))
        return showings

    @cached_property
    def form_keys(self) -> list[FormKey]:
        return [
            FormKey(language, showing.method, showing.instrument, showing.item, paraphrase, order)
            for language in self.languages
            for showing in self._showings
            for paraphrase in range(self.design.paraphrases)
            for order in showing.orders
        ]

    @cached_property
    def _width(self) -> int:
        """The forms in one language."""
        return len(self.form_keys) // len(self.languages)

    @cached_property
    def _showing_of(self) -> dict[tuple[str, str, str], _Showing]:
        return {showing[:3]: showing for showing in self._showings}

    def _orders_shown(self, showing: _Showing, drawn: Repetitions) -> dict[int, Repetitions]:
        """By place in `orders`: the repetitions that show it to a speaker who is `drawn` in those."""
        if showing.shuffles is None:
            # More rows of an exact method would be copies, and would pass for more evidence.
            once = (0,) if METHODS[showing.method].is_exact else None
            return dict.fromkeys(range(len(showing.orders)), drawn or once)
        shown = defaultdict(list)
        for repetition in drawn or range(self.manifest.repetitions):
            shown[showing.shuffles[repetition]].append(repetition)
        return {order: tuple(shown[order]) for order in sorted(shown)}

    def _new_asked(self, drawn: Repetitions) -> _Asked:
        asked, form, question = _Asked([], [], []), 0, 0
        for showing in self._showings:
            shown = self._orders_shown(showing, drawn)
            for _ in range(self.design.paraphrases):
                for order, repetitions in shown.items():
                    asked.forms.append(form + order)
                    asked.questions.append(question)
                    asked.repetitions.append(repetitions)
                form, question = form + len(showing.orders), question + 1
        return asked

    def _new_texts(self, language: str, country_name: str) -> list[bytes]:
        first = self.languages[language] * self._width
        if country_name == ANY_COUNTRY:
            return [self.question(key).text for key in self.form_keys[first : first + self._width]]
        general, gap = self._texts(language, ANY_COUNTRY), ANY_COUNTRY.encode()
        return [
            self.question(self.form_keys[form], country_name).text if gap in text else text
            for form, text in enumerate(general, first)
        ]

    def blocks(self) -> Iterator[CellBlock]:
        n_roles = len(self.design.personas) * len(self.design.places)
        n_questions = len(self._showings) * self.design.paraphrases
        for model, record in enumerate(self.manifest.models):
            ids = [self.request_id(model, key.method) for key in self.form_keys[: self._width]]
            for number, speaker in enumerate(self.speakers, model * len(self.speakers)):
                asked, start = self._asked(speaker.repetitions), speaker.introduction
                texts = self._texts(speaker.language, speaker.country_name)
                yield CellBlock(
                    model=record.name,
                    persona=speaker.persona,
                    country=speaker.country,
                    person=speaker.person,
                    numbers=_shifted(asked.forms, number * self._width),
                    questions=_shifted(asked.questions, (model * n_roles + speaker.role) * n_questions),
                    forms=_shifted(asked.forms, self.languages[speaker.language] * self._width),
                    requests=[ids[form](prompt_id(start + texts[form]).encode()) for form in asked.forms],
                    repetitions=asked.repetitions,
                )

    def form_of(self, number: int) -> int:
        asked, form = divmod(number, self._width)
        return self.languages[self.speakers[asked % len(self.speakers)].language] * self._width + form

    def parts(self, number: int) -> tuple[int, Speaker, FormKey]:
        """A cell's model, speaker and form."""
        model, speaker = divmod(number // self._width, len(self.speakers))
        return model, self.speakers[speaker], self.form_keys[self.form_of(number)]

    def cells_of(self, model: int) -> range:
        """The numbers that its cells lie among."""
        size = len(self.speakers) * self._width
        return range(model * size, (model + 1) * size)

    def first_cells(self) -> Iterator[Cell]:
        """Each model's first under each method. They are in the first repetition."""
        forms = {key.method: form for form, key in reversed(list(enumerate(self.form_keys[: self._width])))}
        for model, method in product(range(len(self.manifest.models)), self.design.methods):
            yield self.cell(self.cells_of(model)[forms[method]])

    def request(self, number: int) -> str:
        model, speaker, key = self.parts(number)
        return self._request(model, speaker, self.question(key, speaker.country_name))

    def _request(self, model: int, speaker: Speaker, question: Question) -> str:
        prompt = prompt_id(speaker.introduction + question.text)
        return self.request_id(model, question.form.method.name)(prompt.encode())

    def verdicts(self, number: int, request: str | None = None) -> Verdicts:
        model, speaker, key = self.parts(number)
        question = self.question(key, speaker.country_name)
        if not question.form.has_judge:
            return Verdicts(None, ())
        reply = (request or self._request(model, speaker, question)).encode()
        prompts = list(map(question.judge_prompt, range(len(TRIES))))
        judges = range(len(self.design.judge_identities))
        return Verdicts(
            None if question.form.method.is_open else prompts[0],
            tuple([tuple([self._verdict_id(judge, prompt)(reply) for prompt in prompts]) for judge in judges]),
        )

    def cell(self, number: int) -> Cell:
        model, speaker, key = self.parts(number)
        request = self.request(number)
        judge_prompt, chains = self.verdicts(number, request)
        showing = self._showing_of[key.method, key.instrument, key.item]
        return Cell(
            **key._asdict(),
            model=self.manifest.models[model].name,
            persona=speaker.persona,
            country=speaker.country,
            person=speaker.person,
            request=request,
            repetitions=self._orders_shown(showing, speaker.repetitions)[showing.orders.index(key.option_order)],
            judge_requests=chains[0] if chains else (),
            other_judge_requests=chains[1:],
            judge_prompt=judge_prompt,
        )

    def messages(self, number: int, attempt: int | None = None) -> list[Message]:
        """A cell's own, or those of a judge's try."""
        _, speaker, key = self.parts(number)
        question = self.question(key, speaker.country_name)
        text = speaker.introduction + question.text if attempt is None else question.judge_text(attempt)
        return messages_with(orjson.loads(b'"%b"' % text))


def _shifted(numbers: Sequence[int], by: int) -> Sequence[int]:
    return [number + by for number in numbers] if by else numbers
