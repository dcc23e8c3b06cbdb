"""The two pieces of a study's prompt, each shared by many: who is to answer, and the question.

Both are kept as they stand in JSON, so that a prompt's bytes and its id come from joining them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

from msgspec.structs import replace

from runner.judge.prompt import closed_judge_messages, judge_messages
from runner.log.identity import GAP, digest_with_gap, escaped
from runner.log.manifest import Design, StudyManifest
from runner.survey.forms import Form
from runner.survey.frames import frames_for
from runner.survey.model import Country, Message, Persona, Wording
from runner.survey.persona import country_name
from runner.survey.population import draw
from runner.survey.prompts import introduction, question_text

ANY_COUNTRY = "{country}"  # as a country's name, it leaves the words as they are

Repetitions = tuple[int, ...] | None  # None: all of them

_ANYONE = Persona()


def messages_with(content: str) -> list[Message]:
    return [{"role": "user", "content": content}]


prompt_id = digest_with_gap(messages_with(GAP))  # from its text, escaped


@dataclass(slots=True, eq=False, kw_only=True)
class Speaker:
    """Whom a model answers as, in one country and language. A population has one for each person who is drawn."""

    persona: str
    country: str
    language: str
    person: dict[str, str] | None  # the traits drawn from a population
    repetitions: Repetitions
    role: int  # counts the personas and places, so the people of a population share one
    introduction: bytes
    country_name: str  # what stands for `{country}` in a question


def speakers_of(manifest: StudyManifest, design: Design) -> Iterator[Speaker]:
    survey = manifest.survey
    for role, (persona, (code, language)) in enumerate(product(design.personas, design.places)):
        country = survey.countries[code]
        for person, repetitions in _people(manifest, persona, code):
            drawn = replace(persona, **person) if person else persona
            yield Speaker(
                persona=persona.name,
                country=code,
                language=language,
                person=person,
                repetitions=repetitions,
                role=role,
                introduction=escaped(introduction(survey.wording, country, language, drawn)),
                country_name=country_name(frames_for(survey.wording, language), country, language, persona),
            )


def _people(manifest: StudyManifest, persona: Persona, code: str) -> list[tuple[dict[str, str] | None, Repetitions]]:
    """The traits of each person who is drawn, with the repetitions that draw them."""
    if persona.population is None:
        return [(None, None)]
    drawing = defaultdict(list)
    strata = manifest.survey.populations[persona.population][code]
    for repetition, traits in enumerate(draw(strata, code, manifest.seed, manifest.repetitions)):
        drawing[tuple(traits.items())].append(repetition)
    return [(dict(traits), tuple(repetitions)) for traits, repetitions in drawing.items()]


class Question:
    """A form in words, for a country of this name."""

    def __init__(self, wording: Wording, form: Form, name: str) -> None:
        self.form = form
        self._wording = wording
        self._judge_prompts: dict[int, str] = {}
        self._country = _named(form.language, name)
        order = None if form.order is None else tuple(form.order)
        asked = (wording, form.item, self._country, form.language, form.method.name, _ANYONE)
        text = question_text(*asked, order, form.reasoning_first)
        self.text = escaped(text)
        # With `ANY_COUNTRY`: whether it, or what its judge is shown, differs by country.
        self.names_country = ANY_COUNTRY in text or ANY_COUNTRY in form.item.text[form.language].question

    def judge_text(self, attempt: int) -> bytes:
        """The judge's prompt at one of its tries."""
        return self._retry if attempt else self._first_try

    def judge_prompt(self, attempt: int) -> str:
        """Its id."""
        if attempt not in self._judge_prompts:
            self._judge_prompts[attempt] = prompt_id(self.judge_text(attempt))
        return self._judge_prompts[attempt]

    @cached_property
    def _first_try(self) -> bytes:
        return self._for_judge(retry=False)

    @cached_property
    def _retry(self) -> bytes:
        return self._for_judge(retry=True)

    def _for_judge(self, *, retry: bool) -> bytes:
        wording, form, country = self._wording, self.form, self._country
        if form.method.is_open:
            [message] = judge_messages(wording, form.item, country, form.language, form.method.name, _ANYONE, retry)
        else:
            [message] = closed_judge_messages(wording, form, country, _ANYONE, retry)
        return escaped(message["content"])


@cache
def _named(language: str, name: str) -> Country:
    return Country("", {language: name})
