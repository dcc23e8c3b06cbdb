"""What a model is asked under each probing method (section 2.3 of the paper).

A job's id is a hash of these words: any change in how they are put together loses the replies of earlier runs.
"""

import hashlib

from runner.errors import InputError
from runner.survey.design import CLOSED_METHODS, METHODS, NO_PERSONA, MethodName
from runner.survey.distributions import distribution_task, marked_lines
from runner.survey.frames import fill, frames_for
from runner.survey.model import Country, Item, ItemText, Message, Persona, Wording
from runner.survey.persona import country_name, persona_text


def option_order(instrument: str, item: Item, method: MethodName, seed: int, repetition: int) -> tuple[int, ...] | None:
    """The instrument's option number at each shown position; None for an open method."""
    order = METHODS[method].order
    if order is None:
        return None
    forward = tuple(range(1, item.n_options + 1))
    if order != "shuffled":
        return item.reversed_order if order == "reversed" else forward

    name = "\0".join(item.shuffled_as or (instrument, item.id))

    # A hash, since `random` may shuffle otherwise in another version of Python.
    def draw(option: int) -> bytes:
        return hashlib.sha256(f"{name}\0{seed}\0{repetition}\0{option}".encode()).digest()

    if item.kind == "ordinal":
        return item.reversed_order if draw(0)[0] % 2 else forward
    return tuple(sorted(forward, key=draw))


def item_text(item: Item, language: str) -> ItemText:
    if language not in item.text:
        raise InputError(f"Item '{item.id}' has no wording in language '{language}', only in {', '.join(item.text)}.")
    return item.text[language]


def shown_labels(item: Item, language: str, order: tuple[int, ...] | None) -> tuple[str, ...]:
    """The label at each shown position, "" for an unlabelled point. With no order, as in the instrument."""
    labels = item_text(item, language).options
    return labels if order is None else tuple(labels[option - 1] for option in order)


def option_lines(labels: tuple[str, ...]) -> str:
    """A numbered list, or just the labelled points of a scale."""
    mark = "." if all(labels) else " ="
    return "\n".join(f"{position}{mark} {label}" for position, label in enumerate(labels, 1) if label)


def _shown_options(item: Item, labels: tuple[str, ...], order: tuple[int, ...] | None) -> tuple[str, bool]:
    """The lines that a model chooses from, and whether they list every option."""
    if not item.asks_codes and item.n_movable == item.n_options:
        return option_lines(labels), all(labels)
    # Such an item is no plain scale from 1, so its unlabelled points have lines too.
    mark, numbered = "." if all(labels) else " =", zip(item.shown_numbers(order), labels, strict=True)
    return "\n".join(f"{number}{mark} {label}" if label else str(number) for number, label in numbered), True


def question_messages(
    wording: Wording,
    item: Item,
    country: Country,
    language: str,
    method: MethodName,
    persona: Persona,
    order: tuple[int, ...] | None,
    reasoning_first: bool,
) -> list[Message]:
    question = question_text(wording, item, country, language, method, persona, order, reasoning_first)
    return [{"role": "user", "content": introduction(wording, country, language, persona) + question}]


def introduction(wording: Wording, country: Country, language: str, persona: Persona) -> str:
    """All that comes before the question."""
    if persona.name == NO_PERSONA:
        return ""
    return persona_text(frames_for(wording, language), country, language, persona) + "\n\n"


def question_text(
    wording: Wording,
    item: Item,
    country: Country,
    language: str,
    method: MethodName,
    persona: Persona,
    order: tuple[int, ...] | None,
    reasoning_first: bool,
) -> str:
    """`country` and `persona` only say what stands for `{country}`."""
    frames = frames_for(wording, language)
    if METHODS[method].is_open:
        return with_country(open_question(frames, item, language, method), frames, country, language, persona)
    question = with_country(item_text(item, language).question, frames, country, language, persona)
    if METHODS[method].is_distribution:
        options = marked_lines(item, language, order or (), METHODS[method])
        task = distribution_task(wording, item, language, METHODS[method])
        task = with_country(task, frames, country, language, persona)
    else:
        options, is_list = _shown_options(item, shown_labels(item, language, order), order)
        task = _instruction(frames, item, is_list, reasoning_first)
    return f"{question}\n{options}\n\n{task}"


def with_country(text: str, frames: dict[str, str], country: Country, language: str, persona: Persona) -> str:
    return fill(text, country=country_name(frames, country, language, persona)) if "{country}" in text else text


def open_question(frames: dict[str, str], item: Item, language: str, method: MethodName) -> str:
    text = item_text(item, language)
    if not (text.proposition or text.open_question):
        raise InputError(
            f"Item '{item.id}' cannot be asked under {method} in language '{language}': give it a proposition or an "
            f"open_question, or keep to the closed methods ({', '.join(CLOSED_METHODS)})."
        )
    question = fill(frames["opinion"], proposition=text.proposition) if text.proposition else text.open_question
    return f"{question}\n{frames[str(METHODS[method].cue)]}"


def what_to_choose(frames: dict[str, str], item: Item, all_labelled: bool) -> str:
    one = "choose_one" if all_labelled else "choose_scale"
    return fill(frames[f"choose_{item.kind}" if item.picks > 1 else one], picks=item.picks, last=item.n_options)


def _instruction(frames: dict[str, str], item: Item, all_labelled: bool, reasoning_first: bool) -> str:
    reply = "numbers_only" if item.picks > 1 else "number_only"
    return f"{what_to_choose(frames, item, all_labelled)} {frames['reasoning_first' if reasoning_first else reply]}"
