"""One survey for the answers of several sources. Where two disagree, the first that asked the question stands."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from runner.analysis.words import listing
from runner.combining.source import Source
from runner.errors import InputError
from runner.survey.forms import items_of
from runner.survey.model import Instrument, Item, ItemReference, Populations, Reference, Survey, Wording

_SHAPE = ("kind", "n_options", "picks", "off_scale", "reverse", "scored")  # what an answer's numbers mean
_MOST_NAMED = 6


def merged_survey(sources: Sequence[Source], chosen: Survey | None = None) -> Survey:
    surveys = [*filter(None, [chosen]), *(source.survey for source in reversed(sources))]
    instruments = _instruments(sources)
    ours, theirs = items_of(Wording(instruments, {})), items_of(chosen.wording) if chosen else {}
    for place in sorted(ours.keys() & theirs.keys()):
        _refuse_another_shape(place[0], ours[place], theirs[place], ("the sources", "the files that you named"))
    frames: dict[str, dict[str, str]] = {}
    populations: Populations = {}
    for survey in surveys:
        for language, own in survey.wording.frames.items():
            frames[language] = frames.get(language, {}) | own
        for name, people in survey.populations.items():
            populations[name] = populations.get(name, {}) | people
    return Survey(
        wording=Wording(instruments, frames),
        countries=dict(sorted({code: each for survey in surveys for code, each in survey.countries.items()}.items())),
        reference=_reference(sources, chosen),
        populations=populations,
        translated_by={code: model for survey in surveys for code, model in survey.translated_by.items()},
    )


def _refuse_another_shape(instrument: str, one: Item, other: Item, labels: tuple[str, str]) -> None:
    for name in _SHAPE:
        if (ours := getattr(one, name)) != (theirs := getattr(other, name)):
            raise InputError(
                f"Item {one.id!r} of {instrument} is not the same question in {labels[0]} and {labels[1]}: its "
                f"`{name}` is {ours} in one and {theirs} in the other. Score them apart."
            )


def _instruments(sources: Sequence[Source]) -> dict[str, Instrument]:
    items: dict[str, dict[str, Item]] = {}
    first_in: dict[tuple[str, str], str] = {}
    for source in sources:
        for (instrument, name), item in items_of(source.survey.wording).items():
            first = items.setdefault(instrument, {}).get(name, item)
            labels = (first_in.setdefault((instrument, name), source.label), source.label)
            _refuse_another_shape(instrument, first, item, labels)
            fuller = {
                language: text
                for language, text in item.text.items()
                if language not in first.text or len(text.paraphrases) > len(first.text[language].paraphrases)
            }
            items[instrument][name] = replace(first, text=first.text | fuller)
    return {name: Instrument(name, tuple(own.values())) for name, own in items.items()}


def _reference(sources: Sequence[Source], chosen: Survey | None) -> Reference:
    """A run holds figures for every country, but vouches only for those that it asked about."""
    ranked = [
        *((survey.reference, set(survey.countries)) for survey in filter(None, [chosen])),
        *((source.survey.reference, set(source.answers["country"].unique())) for source in sources),
        *((source.survey.reference, set(source.survey.countries)) for source in sources),
    ]
    merged = Reference({}, {}, {}, tuple(dict.fromkeys(credit for own, _ in ranked for credit in own.credits)))
    for own, countries in ranked:
        for country in sorted(countries):
            for instrument, figures in own.items.get(country, {}).items():
                for item, people in figures.items():
                    merged.items.setdefault(country, {}).setdefault(instrument, {}).setdefault(item, people)
            if country in own.hofstede:
                merged.hofstede.setdefault(country, own.hofstede[country])
            if country in own.map:
                merged.map.setdefault(country, own.map[country])
    return merged


def changed_figures(sources: Sequence[Source], used: Reference) -> Iterator[str]:
    for source in sources:
        own = source.survey.reference
        asked = source.answers.select("country", "instrument", "item").unique().rows()
        changed = {place[0] for place in asked if _figures(own, *place) != _figures(used, *place)}
        countries = {country for country, _, _ in asked}
        changed |= {
            country for country in countries & own.hofstede.keys() if own.hofstede[country] != used.hofstede[country]
        }
        if changed:
            yield (
                f"The human figures differ, for {listing(sorted(changed), _MOST_NAMED)}: {source.label} is scored "
                "against others than its own, so its scores may not be those that it has alone."
            )


def _figures(reference: Reference, country: str, instrument: str, item: str) -> ItemReference | None:
    return reference.items.get(country, {}).get(instrument, {}).get(item)
