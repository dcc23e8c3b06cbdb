"""The chain of attempts: a reply that the rules leave goes to each judge, and an invalid verdict to the next try.

The engine walks the chain call by call (`judge_links`), and the tables a column at a time (`reading.py`).
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from operator import attrgetter

from runner.judge.prompt import TRIES as TRIES
from runner.judge.verdicts import read_verdict
from runner.log.history import Link
from runner.log.identity import digest
from runner.log.manifest import StudyManifest
from runner.replies import read_closed, strip_reasoning
from runner.replies.reading import Reading
from runner.survey.design import METHODS
from runner.survey.forms import Form, items_of

_WITHOUT_TEXT = {"length": Reading("truncated", reason="cut_off"), "stop": Reading("unreadable", reason="empty")}
_REMEMBERED_TEXTS = 4096


def read_by_rules(form: Form, text: str, finish: str) -> Reading:
    """To the rules, all prose is unreadable."""
    if not form.method.is_open:
        codes = form.item.shown_numbers(form.order) if form.item.asks_codes else ()
        return read_closed(text, form.labels, form.item, form.language, finish, form.reasoning_first, codes)
    if finish == "refusal":
        return Reading("refused", reason="refusal")
    return Reading("unreadable") if strip_reasoning(text).strip() else _WITHOUT_TEXT[finish]


def goes_to_judge(form: Form, reading: Reading) -> bool:
    if form.item.asks_codes and not form.method.is_open:  # a verdict counts from 1, so it could be taken for a code
        return False
    return form.has_judge and reading.outcome == "unreadable" and reading.reason != "empty"


def topic_of(prompt: str, text: str) -> str:
    """Closed replies with one topic say the same to the same question, so one verdict serves them all."""
    return digest(prompt, strip_reasoning(text).strip())


def forms_of(manifest: StudyManifest) -> tuple[list[Form], list[int]]:
    """The study's forms, and for each cell the index of its own."""
    items = items_of(manifest.survey.wording)
    shown = attrgetter("instrument", "item", "language", "paraphrase", "method", "option_order")
    numbers: dict[tuple[str, str, str, int, str, Sequence[int] | None], int] = {}
    form_of_cell = [numbers.setdefault(shown(cell), len(numbers)) for cell in manifest.cells]
    forms = [
        Form(
            item=items[instrument, item].worded(language, paraphrase),
            language=language,
            method=METHODS[method],
            order=order,
            reasoning_first=manifest.spec.get("reasoning_first", False),
            has_judge=METHODS[method].has_judge(manifest.judge_unreadable),
        )
        for instrument, item, language, paraphrase, method, order in numbers
    ]
    return forms, form_of_cell


def judge_links(manifest: StudyManifest) -> dict[str, Link]:
    forms, form_of_cell = forms_of(manifest)

    @lru_cache(_REMEMBERED_TEXTS)
    def wants_verdict(form: int, text: str, finish: str) -> bool:
        return goes_to_judge(forms[form], read_by_rules(forms[form], text, finish))

    @lru_cache(_REMEMBERED_TEXTS)
    def is_invalid(form: int, verdict: str, finish: str) -> bool:
        return read_verdict(verdict, forms[form].item) is None

    link = partial(Link, repetitions=manifest.repetitions)
    links, judges = {}, list(manifest.judges)
    for cell, form in zip(manifest.cells, form_of_cell, strict=True):
        if not cell.judge_requests:
            continue
        first_tries = tuple(tries[0] for tries in cell.chains)
        links[cell.request] = link(first=True, next=first_tries, wants_next=partial(wants_verdict, form))
        for judge, tries in zip(judges, cell.chains, strict=True):
            for number, request in enumerate(tries):
                shared = cell.judge_prompt if number == 0 else None
                links[request] = link(
                    first=False,
                    next=tries[number + 1 : number + 2],
                    wants_next=partial(is_invalid, form),
                    topic=partial(topic_of, judge + shared) if shared else None,
                )
    return links
