"""Which built-in languages a study loads and logs: those that it asks in, those that it had, and English."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from runner.errors import InputError
from runner.files.messages import folded
from runner.spec.model import Spec
from runner.survey.builtin import BUILTIN_INSTRUMENTS, builtin_countries, builtin_languages
from runner.survey.custom.assemble import NATIVE, study_languages
from runner.survey.model import Survey, Wording
from runner.survey.wvs7 import WVS7

_BUILT_IN = {*BUILTIN_INSTRUMENTS, WVS7}


def languages_to_load(spec: Spec) -> Collection[str]:
    """Those that the spec plainly names. Otherwise all, for a wording file to build on or an error to list."""
    named = {folded(language) for language in spec.languages}
    if NATIVE in named:
        known = builtin_countries()
        named |= {str(known[country].native) if country in known else "" for country in spec.countries}
        named.remove(NATIVE)
    files = ["frames", *(name for name in map(folded, spec.instruments) if name in _BUILT_IN)]
    is_plain = not spec.wording and all(named.issubset(builtin_languages(file)) for file in files)
    return named if is_plain else builtin_languages()


def languages_asked(spec: Spec, survey: Survey, countries: Sequence[str]) -> set[str]:
    """With `es` for `es-mx`. An error names every country that cannot be asked in its language."""
    asked: set[str] = set()
    faults: dict[str, str] = {}
    for country in countries:
        try:
            asked.update(study_languages(survey, country, spec.languages))
        except InputError as error:
            faults.setdefault(str(error), f"{country} ({survey.countries[country].native or 'none on record'})")
    if faults:
        first, *others = faults
        also = f" The native language is also missing for {', '.join(map(faults.__getitem__, others))}."
        raise InputError(first + also if others else first)
    return asked | {language.partition("-")[0] for language in asked}


def in_languages(wording: Wording, languages: Collection[str]) -> Wording:
    """Without the frames and built-in items of any other language."""
    instruments = dict(wording.instruments)
    for name in instruments.keys() & _BUILT_IN:
        items = (
            replace(item, text={code: text for code, text in item.text.items() if code in languages})
            for item in instruments[name].items
        )
        instruments[name] = replace(instruments[name], items=tuple(items))
    return Wording(instruments, {code: frames for code, frames in wording.frames.items() if code in languages})
