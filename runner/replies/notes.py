"""Reading a reply to a form, and the note of that reading which is logged with the reply.

Reading prose costs more than all else that is done with a reply, so it is done once. A note is `<key>:<options>` or
`<key>:<reason>`. Its key names the rules and the item's options, and a note with another key is passed over.
"""

import unicodedata
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import get_args

from runner.replies.answers import read_closed
from runner.replies.reading import REFUSED, TRUNCATED, Reading, Reason, unreadable
from runner.replies.thinking import strip_reasoning
from runner.survey.builtin import LANGUAGE_FOLDERS
from runner.survey.forms import Form

_WITHOUT_TEXT = {"length": TRUNCATED, "stop": unreadable("empty")}
_BY_REASON = {reason: unreadable(reason) for reason in get_args(Reason)} | {"refusal": REFUSED, "cut_off": TRUNCATED}
_SHORT_CHARACTERS = 40  # such replies repeat


def read_by_rules(form: Form, text: str, finish: str, note: str = "") -> Reading:
    """To the rules, all prose is unreadable."""
    if note and (noted := reading_in(note, key_of(form))):
        return noted
    return (_remembered if len(text) <= _SHORT_CHARACTERS else _read)(form, text, finish)


def _read(form: Form, text: str, finish: str) -> Reading:
    if not form.method.is_open:
        codes = form.item.shown_numbers(form.order) if form.item.asks_codes else ()
        return read_closed(text, form.labels, form.item, form.language, finish, form.reasoning_first, codes)
    if finish == "refusal":
        return REFUSED
    return Reading("unreadable") if strip_reasoning(text).strip() else _WITHOUT_TEXT[finish]


_remembered = lru_cache(1 << 13)(_read)


def note_on(form: Form, text: str, finish: str) -> str:
    """Empty for a reply that is as quickly read again, and where the key would not cover the numbers shown."""
    if len(text) < 3 or form.method.reply != "pick" or form.item.asks_codes or not strip_reasoning(text).strip():
        return ""
    return note_of(read_by_rules(form, text, finish), key_of(form))


@lru_cache(1 << 14)
def note_of(reading: Reading, key: str) -> str:
    return f"{key}:{reading.reason or ','.join(map(str, reading.options))}"


@lru_cache(1 << 14)
def reading_in(note: str, key: str) -> Reading | None:
    """None unless the note has that key."""
    own_key, _, said = note.partition(":")
    if own_key != key:
        return None
    return _BY_REASON.get(said) or Reading("answered", tuple(map(int, said.split(","))))


@lru_cache(1 << 13)
def key_of(form: Form) -> str:
    """It leaves out the options' order, since a reply is to one prompt, which shows them in one order."""
    item = form.item
    own, english = item.text.get(form.language), item.text.get("en")
    return _key(
        item.kind, item.picks, own and own.options, english and english.options, form.language, form.reasoning_first
    )


@cache
def _key(*question: object) -> str:
    return sha256(_rules() + repr(question).encode()).hexdigest()[:8]


@cache
def _rules() -> bytes:
    """A digest of their source, so that no change to them can be left unmarked."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), *sorted(LANGUAGE_FOLDERS.glob("*/cues.toml"))]
    return sha256(b"".join(map(Path.read_bytes, files)) + unicodedata.unidata_version.encode()).digest()
