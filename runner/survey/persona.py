"""The anthropological persona, and the country's name, in a prompt's language."""

import re
from functools import cache, lru_cache

from runner.errors import InputError
from runner.survey.builtin import builtin_country_name
from runner.survey.design import NO_PERSONA
from runner.survey.frames import PLACEHOLDER, fill, how_to_add
from runner.survey.model import PERSONA_FIELDS, Country, Persona

_SENTENCE_ENDS = ".।。۔።"
_AGE_IN_DIGITS = re.compile(r"\d+( ?[-–] ?\d+|\+)?")
_AGE_BOUND = re.compile(r"(under|over) (\d+)")


def persona_text(frames: dict[str, str], country: Country, language: str, persona: Persona) -> str:
    template, traits = frames["persona"], persona.traits
    for field in PERSONA_FIELDS:
        if field not in traits:
            template = _without_trait(template, field, language)
    words = {
        field: _translated(frames, language, field, value)
        for field, value in traits.items()
        if f"{{{field}}}" in template
    }
    return fill(template, country=country_name(frames, country, language, persona), **words)


@lru_cache(1024)
def _without_trait(template: str, field: str, language: str) -> str:
    sentence = re.search(rf"[^{_SENTENCE_ENDS}\n]*\{{{field}\}}[^{_SENTENCE_ENDS}\n]*[{_SENTENCE_ENDS}]?", template)
    if sentence and len(PLACEHOLDER.findall(sentence[0])) > 1:
        raise InputError(
            f"The population gives no {field}, and the frame 'persona' in language '{language}' cannot do without it. "
            f"Set {field} beside `population`, or give {{{field}}} a sentence of its own in that frame."
        )
    return template.replace(sentence[0], "") if sentence else template


def _translated(frames: dict[str, str], language: str, field: str, value: str) -> str:
    known = value.casefold()
    name, english = f"{field}.{known}", value
    if name in frames:
        return frames[name]
    if field == "age" and _AGE_IN_DIGITS.fullmatch(known):
        return value
    if field == "age" and (bound := _AGE_BOUND.fullmatch(known)):
        name, english = f"age.{bound[1]}", f"{bound[1]} {{age}}"
        if name in frames:
            return fill(frames[name], age=bound[2])
    if language == "en":
        return value
    others = [other.partition(".")[2] for other in frames if other.startswith(f"{field}.") and field != "age"]
    listed = f" (it has: {', '.join(others)})" if others else ""
    raise InputError(
        f"The persona's {field} '{value}' has no translation in language '{language}'{listed}. "
        + how_to_add(language, {name: english})
    )


def is_in_digits(age: str) -> bool:
    """Whether an age such as `30` or `under 50` needs no frame of its own."""
    return bool(_AGE_IN_DIGITS.fullmatch(age) or _AGE_BOUND.fullmatch(age.casefold()))


def country_name(frames: dict[str, str], country: Country, language: str, persona: Persona) -> str:
    """What stands for `{country}`. The control is told of no country."""
    if persona.name == NO_PERSONA:
        return frames["no_country"]
    frame = f"country.{country.code}"
    name = frames.get(frame) or country.names.get(language) or iso_name(country.code, language)
    if name is None:
        raise InputError(
            f"The name of {country.code} in language '{language}' is not known. "
            + how_to_add(language, {frame: country.names["en"]})
        )
    return name


@cache
def iso_name(code: str, language: str) -> str | None:
    """The name in the language's own file, or else in the translations of ISO 3166."""
    if name := builtin_country_name(code, language) or builtin_country_name(code, language.partition("-")[0]):
        return name

    import gettext

    import pycountry

    class Untranslated(gettext.NullTranslations):
        def gettext(self, message: str) -> str:
            return ""

    entry = pycountry.countries.get(alpha_3=code)
    base, _, region = language.partition("-")
    # Some languages, such as Chinese, are filed only under a region.
    locales = [f"{base}_{region.upper()}", base, f"{base}_{entry.alpha_2 if entry else ''}"]
    catalogue = gettext.translation("iso3166-1", pycountry.LOCALES_DIR, locales, fallback=True)
    catalogue.add_fallback(Untranslated())
    names = (getattr(entry, field, None) for field in ("common_name", "name"))
    return next((found for name in names if name and (found := catalogue.gettext(name))), None)
