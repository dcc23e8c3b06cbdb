"""Further wordings of a study's items: the built-in ones, and the check that there are enough."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from runner.errors import InputError
from runner.survey.forms import items_of
from runner.survey.model import Item, ItemText, Paraphrase, Wording
from runner.survey.wvs7 import WVS7, wvs7_paraphrases

_LANGUAGES = Path(__file__).parent / "data" / "languages"


@cache
def _builtin(language: str) -> dict[str, dict[str, tuple[Paraphrase, ...]]]:
    path = _LANGUAGES / language / "paraphrases.toml"
    shape = dict[str, dict[str, tuple[Paraphrase, ...]]]
    return msgspec.toml.decode(path.read_bytes(), type=shape) if path.is_file() else {}


def _todays(instrument: str, item: str, language: str) -> tuple[Paraphrase, ...]:
    by_item = wvs7_paraphrases(language) if instrument == WVS7 else _builtin(language).get(instrument, {})
    return by_item.get(item, ())


def with_paraphrases(wording: Wording, builtin: Wording, earlier: Wording | None, wanted: bool) -> Wording:
    """Items in their built-in words gain the paraphrases that the run has used or, if `wanted`, today's.

    An item that the user has reworded gains none, since ours may no longer mean the same.
    """
    if not (wanted or earlier):
        return wording
    originals, before = items_of(builtin), items_of(earlier) if earlier else {}

    def extended(name: tuple[str, str], language: str, text: ItemText) -> ItemText:
        if name not in originals or text != originals[name].text.get(language):
            return text
        used = before[name].text.get(language) if name in before else None
        if used and used.paraphrases and replace(used, paraphrases=()) == text:
            return used
        return replace(text, paraphrases=_todays(*name, language)) if wanted else text

    def item_of(instrument: str, item: Item) -> Item:
        return replace(
            item, text={code: extended((instrument, item.id), code, text) for code, text in item.text.items()}
        )

    instruments = {
        name: replace(instrument, items=tuple(item_of(name, item) for item in instrument.items))
        for name, instrument in wording.instruments.items()
    }
    return replace(wording, instruments=instruments)


def check_paraphrases(instrument: str, item: Item, language: str, count: int) -> None:
    """Two equal wordings would be one call, counted twice."""
    text = item.text[language]
    where = f"Item '{item.id}' of instrument '{instrument}', in language '{language}',"
    if len(text.paraphrases) < count - 1:
        has = "one wording" if not text.paraphrases else f"{len(text.paraphrases) + 1} wordings"
        raise InputError(
            f"{where} has {has}, and `paraphrases` asks for {count}. Ask for fewer, or write more "
            "(see docs/how-to/paraphrases.md)."
        )
    wordings: list[ItemText | Paraphrase] = [text, *text.paraphrases[: count - 1]]
    for words in ([each.question for each in wordings], [each.proposition or each.open_question for each in wordings]):
        if repeated := [each for each in words if each and words.count(each) > 1]:
            raise InputError(f"{where} has the same words in two paraphrases: {repeated[0]!r}. Reword one of them.")
