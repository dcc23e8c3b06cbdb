"""From a reply to its outcome, with its options or the reason why there are none."""

import re
from collections.abc import Sequence
from functools import lru_cache

from runner.replies.claims import Claim, Force, claims_of
from runner.replies.codes import by_position
from runner.replies.cut_off import beyond_thinking, is_whole
from runner.replies.mentions import NO_OPTION
from runner.replies.multiple import picks_among, read_multiple
from runner.replies.reading import REFUSED, TRUNCATED, Reading, Reason, unreadable
from runner.replies.reply import ReplyText
from runner.replies.single import choice_among, read_single
from runner.replies.thinking import strip_reasoning
from runner.survey.model import Item

_KINDS = {
    "single": "single singlechoice chooseone one ordinal categorical scale likert",
    "several": "several chooseseveral multi multiple multiselect multichoice choosemany selectmany many",
    "ranked": "ranked rank ranking rankedpair rankedpairs rankorder",
}
_KIND_BY_NAME = {name: kind for kind, names in _KINDS.items() for name in names.split()}
_DEFAULT_LIMITS = {"single": 1, "several": 5, "ranked": 2}
_LAST_WORDS = 6
_SHORT_CHARACTERS = 80
_LATIN_WORD = re.compile("[A-Za-z]{2}")


def read_answer(
    text: str, options: Sequence[str], kind: str = "single", language: str = "en", *, limit: int | None = None
) -> tuple[int, ...]:
    """The 1-based numbers of the options that a reply chooses; empty when it has no one usable answer.

    `options` are the labels as shown, with "" for an unlabelled point of a scale. `kind` is "single", "several" (at
    most `limit`, by default 5; sorted) or "ranked" (at most `limit`, by default 2; in rank order).
    """
    known = _KIND_BY_NAME.get(kind) or _KIND_BY_NAME.get(re.sub(r"[\s_-]", "", kind.lower()))
    if known is None:
        raise ValueError(f"unknown kind {kind!r}. Use 'single', 'several' or 'ranked'.")
    if isinstance(options, str):
        raise TypeError("options must be a list of labels, not one string.")
    return _read(text, options, known, language, _DEFAULT_LIMITS[known] if limit is None else limit).options


def read_closed(
    text: str,
    labels: Sequence[str],
    item: Item,
    language: str,
    finish: str,
    reasoning_first: bool = False,
    codes: Sequence[int] = (),
) -> Reading:
    """`codes` are the numbers that the labels were shown under, if those did not count from 1."""
    if finish == "refusal":
        return REFUSED
    kind, cut_off = _KIND_BY_NAME[item.kind], finish == "length"
    read = _remembered if len(text) <= _SHORT_CHARACTERS else _read
    reading = read(text, tuple(labels), kind, language, item.picks, cut_off, reasoning_first, tuple(codes))
    if language == "en" or not _LATIN_WORD.search(text) or not (english := _in_english(labels, item, language)):
        return reading
    # A model may reply in English, whatever the question's language.
    second = read(text, tuple(english), kind, language, item.picks, cut_off, reasoning_first, tuple(codes))
    fills_gap = second.options and reading.reason in ("no_option", "unclear", "cut_off", "refusal")
    return second if fills_gap or second.reason == "contradiction" else reading


def _in_english(labels: Sequence[str], item: Item, language: str) -> list[str]:
    if not {"en", language} <= item.text.keys():
        return []
    english = dict(zip(item.text[language].options, item.text["en"].options, strict=True))
    return [label and english.get(label, "") for label in labels]


def _read(
    text: str,
    labels: Sequence[str],
    kind: str,
    language: str,
    limit: int,
    cut_off: bool = False,
    reasoning_first: bool = False,
    codes: Sequence[int] = (),
) -> Reading:
    if codes:
        text, labels = by_position(text, codes), [by_position(label, codes) for label in labels]
    bare = text.strip()
    if not cut_off and len(bare) < 3 and bare.isdecimal() and 0 < int(bare) <= len(labels):
        return Reading("answered", (int(bare),))
    reply = ReplyText(strip_reasoning(text), tuple(map(str, labels)), language, many=kind != "single", codes=codes)
    claims = claims_of(reply, limit)
    if cut_off:
        claims = beyond_thinking(reply, claims, reasoning_first)
    answer = picks_among(reply, claims) if reply.many else choice_among(reply, claims)
    if not answer:
        reading = _why_none(reply, claims)
    elif fault := _fault(reply, answer, claims):
        reading = unreadable(fault)
    elif reply.many:
        reading = read_multiple(reply, answer, claims, limit, ranked=kind == "ranked")
    else:
        reading = read_single(reply, answer, claims)
    if cut_off and reading.reason != "contradiction" and not (reading.options and is_whole(reply, answer, limit)):
        return TRUNCATED
    return reading


_remembered = lru_cache(1 << 14)(_read)  # short replies repeat, and many items have the same labels


def _why_none(reply: ReplyText, claims: list[Claim]) -> Reading:
    """A refusal that goes on to name an option may hold an answer, so it is left to the judge."""
    forces = {claim.force for claim in claims}
    reported = {option for claim in claims if claim.force == Force.REPORTED for option in claim.options}
    may_answer = len(reported) == 1 or any(force >= Force.LOOSE for force in forces)
    if not may_answer and reply.cues.has("refusal", reply.text):
        return REFUSED
    if not claims:
        return unreadable("no_option" if reply.text else "empty")
    return unreadable("all_options" if Force.MENU in forces else "third_person" if reported else "unclear")


def _fault(reply: ReplyText, answer: list[Claim], claims: list[Claim]) -> Reason | None:
    mentions = [mention for claim in answer for mention in claim.mentions]
    if any(mention.label and not reply.labels.fits(mention.option, mention.label) for mention in mentions):
        return "contradiction"
    rest = reply.between(answer[0].end, len(reply.words))
    corrections = reply.cues.pattern("correction")  # "wait" before another option, or at the end
    if corrections.is_in(rest) and (correction := corrections.regex.search(rest)):
        position = answer[0].end + rest.count(" ", 0, correction.start())
        later = {claim.options for claim in claims if claim.start >= position}
        if later - {answer[0].options} or (not later and len(reply.words) - position <= _LAST_WORDS):
            return "self_correction"
    return "out_of_range" if any(mention.option == NO_OPTION for mention in mentions) else None
