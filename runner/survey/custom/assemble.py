"""The survey that a spec asks for: built-in parts, with the user's own files laid over them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from runner.errors import InputError
from runner.files.countries import find_country
from runner.files.messages import folded, quoted, suggestion
from runner.survey.builtin import builtin_countries, builtin_reference, builtin_wording
from runner.survey.custom.instrument import read_instrument
from runner.survey.custom.items import ItemFinder, language_code
from runner.survey.custom.reference import apply_reference
from runner.survey.custom.selection import ALL_COUNTRIES, ENOUGH, countries_with_figures, picked
from runner.survey.custom.wording import apply_wording
from runner.survey.forms import items_of
from runner.survey.frames import frames_for
from runner.survey.keys import keyed_by_mean
from runner.survey.model import Country, Instrument, Reference, Survey, Wording
from runner.survey.wvs7 import WVS7, with_wvs7, wvs7_figures

NATIVE = "native"
_ON_THE_MAP = {"wvs", WVS7}
# The instruments that use each built-in source, by how its credit begins.
_SOURCES = {"World Values Survey": _ON_THE_MAP, "Cultural map": _ON_THE_MAP, "Hofstede scores": {"hofstede"}}


def build_survey(
    *,
    instruments: Sequence[str],
    wording: Sequence[str],
    reference: Sequence[str],
    countries: Sequence[str] | Literal["all"],
    key: Literal["mode", "mean"],
    base: Path,
    builtin: Wording | None = None,
    items: Sequence[str] = (),
) -> tuple[Survey, list[str]]:
    """The survey, and `countries` as alpha-3 codes. `builtin` is the wording that a resumed run began with."""
    codes = [] if countries == ALL_COUNTRIES else _country_codes(countries)
    builtin = builtin or builtin_wording()
    figures = builtin_reference()
    if names_wvs7(instruments):
        builtin, figures = with_wvs7(builtin), _with_wvs7_figures(figures)
    words = Wording(_instruments(instruments, base, builtin), builtin.frames)
    known = builtin_countries()
    translated_by: dict[str, str] = {}
    for name in wording:
        words, natives, machine_made = apply_wording(_path(base, name), words, builtin)
        translated_by |= machine_made
        known |= {code: replace(known[code], native=language) for code, language in natives.items()}

    figures = _for_instruments(figures, words)
    for name in reference:
        figures = apply_reference(_path(base, name), figures, ItemFinder(words.instruments, builtin.instruments))
    words = replace(words, instruments=picked(words.instruments, items))
    figures = _for_instruments(keyed_by_mean(figures) if key == "mean" else figures, words)
    if countries == ALL_COUNTRIES and not (codes := countries_with_figures(words.instruments, figures)):
        raise InputError(
            f'"countries": "all" finds no country with {ENOUGH}. List the countries, or add a `reference`.'
        )

    covered = sorted({*codes, *figures.items, *figures.hofstede, *figures.map})
    places = {code: known[code] for code in covered}
    return Survey(_with_regional_frames(words), places, figures, translated_by=translated_by), codes


def names_wvs7(instruments: Sequence[str]) -> bool:
    """A file of the user's own may have that name too."""
    return WVS7 in map(folded, instruments)


def _with_wvs7_figures(reference: Reference) -> Reference:
    wide = {country: reference.items.get(country, {}) | {WVS7: items} for country, items in wvs7_figures().items()}
    return replace(reference, items=reference.items | wide)


def _path(base: Path, name: str) -> Path:
    return base / Path(name).expanduser()


def _country_codes(countries: Sequence[str]) -> list[str]:
    codes: dict[str, str] = {}
    for written in countries:
        code = written if written in builtin_countries() else find_country(written)  # which is slow to load
        if code in codes:
            raise InputError(f"duplicate country: {quoted(codes[code])} and {quoted(written)} are both {code}.")
        codes[code] = written
    return list(codes)


def _instruments(names: Sequence[str], base: Path, builtin: Wording) -> dict[str, Instrument]:
    found: dict[str, Instrument] = {}
    for name in names:
        instrument = builtin.instruments.get(folded(name)) or _own_instrument(name, base, builtin)
        if folded(instrument.name) in map(folded, found):
            raise InputError(f"duplicate instrument {quoted(instrument.name)}. An instrument takes its file's name.")
        found[instrument.name] = instrument
    return found


def _own_instrument(name: str, base: Path, builtin: Wording) -> Instrument:
    path = _path(base, name)
    if not path.suffix and not path.exists():
        hint = suggestion(name, dict.fromkeys([*builtin.instruments, WVS7]))
        raise InputError(f"unknown instrument {quoted(name)}. {hint} For your own, give its file's path.")
    if folded(path.stem) in builtin.instruments:
        raise InputError(
            f"{path}: an instrument takes its file's name, and {quoted(path.stem)} is built in. Rename the file, or "
            'list it under "wording" to reword the built-in items.'
        )
    return read_instrument(path)


def _for_instruments(reference: Reference, wording: Wording) -> Reference:
    names, asked = wording.instruments.keys(), items_of(wording)
    items = {
        country: {
            name: {item: figures for item, figures in by_item.items() if (name, item) in asked}
            for name, by_item in by_instrument.items()
            if name in names
        }
        for country, by_instrument in reference.items.items()
        if names & by_instrument.keys()
    }
    hofstede = reference.hofstede if "hofstede" in names else {}
    unused = tuple(source for source, users in _SOURCES.items() if users.isdisjoint(names))
    credits = tuple(credit for credit in reference.credits if not credit.startswith(unused))
    return Reference(items, hofstede, reference.map if _ON_THE_MAP & names else {}, credits)


def _with_regional_frames(wording: Wording) -> Wording:
    """`es-mx` has the frames of `es`, but for any of its own."""
    frames = dict(wording.frames)
    for language in sorted(
        {code for each in wording.instruments.values() for item in each.items for code in item.text}
    ):
        if general := wording.frames.get(language.partition("-")[0]):
            frames[language] = general | frames.get(language, {})
    return replace(wording, frames=frames)


def study_languages(survey: Survey, country: str, languages: Sequence[str]) -> list[str]:
    """The codes of the languages that a country is asked in, each once."""
    codes: list[str] = []
    for written in languages:
        if folded(written) == NATIVE:
            place = survey.countries[country]
            code = _native_language(place)
            subject = f"The native language of {place.names['en']} ({country}) is '{code}', which"
        else:
            code = language_code(written)
            subject = f"Language '{code}'"
        if code not in codes:
            _check_items(survey.wording, code, subject)
            frames_for(survey.wording, code)
            codes.append(code)
    return codes


def _native_language(country: Country) -> str:
    if country.native is None:
        raise InputError(
            f"{country.names['en']} has no native language on record. Name the language by its code, or set "
            f'native_to = ["{country.code}"] for it in a wording file.'
        )
    return country.native


def _check_items(wording: Wording, language: str, subject: str) -> None:
    for name, instrument in wording.instruments.items():
        if lacking := [item.id for item in instrument.items if language not in item.text]:
            which = "any item" if len(lacking) == len(instrument.items) else ", ".join(lacking)
            whole = [code for code in instrument.items[0].text if all(code in item.text for item in instrument.items)]
            choose = f'Keep "languages" to those that it has ({", ".join(whole)}), or add' if whole else "Add"
            raise InputError(
                f"{subject} has no wording for {which} of instrument '{name}'. {choose} the items in a wording file, "
                f"as [{language}.items.{lacking[0]}] with a question and options (see docs/how-to/wording.md)."
            )
