"""What a run resolved to. Part of the log's format: a field can be added (with a default) but never changed."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from providers.prices import StoredPrice
from runner.survey.design import EXACT_METHODS
from runner.survey.model import Persona, Survey, Wording

WITHHELD_DOMAIN = ".withheld.invalid"  # of an address that `pack` has replaced


class ModelRecord(Struct, frozen=True):
    name: str
    provider: str
    model: str
    endpoint: str
    asked: dict[str, Any]  # the logical body, without messages
    sent: dict[str, Any]  # as the host gets it, without messages and seed
    seed_field: str | None
    ineffective: dict[str, str]  # fields withheld or ignored, each with the reason
    price: StoredPrice | None
    weights: str | None = None  # a local model's digest
    listed_price: bool = False  # whether the price came from the price list; a resume keeps such a price
    neutral: dict[
        str, int
    ] = {}  # sent unless `asked` has them, to turn off the model's own sampling; a resume keeps them
    left_to_model: tuple[str, ...] = ()  # sampling settings that the host took from the model's own configuration


class Cell(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One question, put one way to one model. It has a cell for each order of its options, and for each person."""

    model: str
    country: str
    language: str
    method: str
    instrument: str
    item: str
    persona: str
    request: str
    option_order: tuple[int, ...] | None  # None for an open method
    repetitions: tuple[int, ...] | None  # None: all of them
    judge_requests: tuple[str, ...]  # the first try, then the retry after an invalid verdict; none without a judge
    paraphrase: int = 0
    person: dict[str, str] | None = None  # the traits that were drawn from a population
    other_judge_requests: tuple[tuple[str, ...], ...] = ()  # the tries of each of the other judges
    judge_prompt: str | None = None  # of a closed question's first try. Equal replies under one prompt share a verdict

    @property
    def chains(self) -> tuple[tuple[str, ...], ...]:
        """The tries of each of the manifest's `judges`."""
        return (self.judge_requests, *self.other_judge_requests) if self.judge_requests else ()

    def sent_in(self, planned: int) -> Sequence[int]:
        """The repetitions that have a call of their own, in a study of so many."""
        return (0,) if self.method in EXACT_METHODS else self.repetitions or range(planned)


class Design(Struct, frozen=True, kw_only=True):
    """The factors whose product, with the models and the survey's items, is a study's cells (`runner.grid`)."""

    identities: list[str]  # for each model, a digest of all that it adds to a request's id
    judge_identities: list[str]  # likewise for each of the manifest's `judges`
    personas: list[Persona]
    places: list[tuple[str, str]]  # country and language
    methods: list[str]
    paraphrases: int
    constrained: bool  # whether a schema holds closed replies to a valid answer
    fingerprint: str = ""  # of the people drawn and a sample of the ids, to tell if the same would be made again


class Stopping(Struct, frozen=True):
    """A study's `until`."""

    id: str  # of all that its stages depend on
    margin: float
    first: int  # the repetitions of a cell that has no stage in the log


class StudyManifest(Struct, frozen=True):
    name: str
    spec: dict[str, Any]
    seed: int
    repetitions: int
    models: list[ModelRecord]
    judge: ModelRecord | None
    judge_id: str | None  # a digest of the judge's model, settings and prompt
    providers: dict[str, dict[str, Any]]  # each provider's settings, enough to reach its open batches
    builtin: Wording  # the built-in wording that the run began with
    survey: Survey
    cells: list[Cell]  # in format 1. Empty where there is a `design`
    judge_unreadable: bool = False
    other_judges: dict[str, ModelRecord] = {}  # by judge id
    stopping: Stopping | None = None
    design: Design | None = None

    @property
    def countries(self) -> set[str]:
        return {code for code, _ in self.design.places} if self.design else {cell.country for cell in self.cells}

    @property
    def judges(self) -> dict[str, ModelRecord]:
        """By judge id, beginning with the one that scores."""
        return {self.judge_id: self.judge, **self.other_judges} if self.judge and self.judge_id else {}


class JobsManifest(Struct, frozen=True):
    name: str
    repetitions: int
    models: list[ModelRecord]
    providers: dict[str, dict[str, Any]]
    requests: str  # the request ids of the file's lines, in order, separated by spaces
    source: str = ""  # a digest of the file and of the options that shape its requests
    # A JSON object or nothing for each row, separated by line breaks. None: from when `metadata` was sent.
    metadata: str | None = None
    is_table: bool = False  # then each row has a request for each of `models`, in their order
    labels: tuple[str, ...] = ()


class CheckCase(Struct, frozen=True):
    """A reply with a known meaning, put to the judge. Its job is repetition 0 of `request`."""

    request: str
    language: str
    instrument: str
    item: str
    category: str  # as in the table `judge_fitness`
    reply: str
    expected: tuple[tuple[int, ...], ...]  # every verdict that is right; (0,) is unclassifiable


class CheckManifest(Struct, frozen=True):
    judge: ModelRecord
    judge_id: str
    providers: dict[str, dict[str, Any]]
    wording: Wording  # of the items that the cases name
    cases: list[CheckCase]
    stated_size: str | None = None  # "short" or "full"

    @property
    def size(self) -> str:
        """Before it was stated, a short check had ten cases in each language."""
        languages = {case.language for case in self.cases}
        return self.stated_size or ("short" if len(self.cases) <= 10 * len(languages) else "full")
