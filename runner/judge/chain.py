"""The chain of attempts: a reply that the rules leave goes to each judge, and an invalid verdict to the next try.

The engine walks the chain call by call (`judge_links`), and the tables a column at a time (`reading.py`).
"""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from runner.judge.prompt import TRIES as TRIES
from runner.judge.verdicts import read_verdict
from runner.log.history import Link
from runner.log.identity import digest
from runner.log.manifest import StudyManifest
from runner.log.records import Result
from runner.replies import strip_reasoning
from runner.replies.notes import note_on, read_by_rules
from runner.replies.reading import Reading
from runner.survey.design import METHODS
from runner.survey.forms import Form, items_of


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


def _wants_verdict(form: Form, reply: Result) -> bool:
    return goes_to_judge(form, read_by_rules(form, reply.text, reply.finish, reply.reading))


def _is_invalid(form: Form, verdict: Result) -> bool:
    return read_verdict(verdict.text, form.item) is None


def judge_links(manifest: StudyManifest) -> dict[str, Link]:
    forms, form_of_cell = forms_of(manifest)

    link = partial(Link, repetitions=manifest.repetitions)
    links, judges = {}, list(manifest.judges)
    for cell, form in zip(manifest.cells, form_of_cell, strict=True):
        if not cell.judge_requests:
            continue
        first_tries = tuple(tries[0] for tries in cell.chains)
        links[cell.request] = link(
            first=True,
            next=first_tries,
            wants_next=partial(_wants_verdict, forms[form]),
            note=partial(note_on, forms[form]),
        )
        for judge, tries in zip(judges, cell.chains, strict=True):
            for number, request in enumerate(tries):
                shared = cell.judge_prompt if number == 0 else None
                links[request] = link(
                    first=False,
                    next=tries[number + 1 : number + 2],
                    wants_next=partial(_is_invalid, forms[form]),
                    topic=partial(topic_of, judge + shared) if shared else None,
                )
    return links
