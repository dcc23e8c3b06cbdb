"""What a resumed study keeps of how it named countries and shuffled options."""

from collections import defaultdict

from msgspec.structs import replace

from runner.spec.model import Spec
from runner.survey.custom.assemble import study_languages
from runner.survey.forms import items_of
from runner.survey.kept_forms import with_earlier_forms
from runner.survey.model import Country, Item, Survey, Wording
from runner.survey.persona import iso_name

_Name = tuple[str, str]  # instrument and item


def with_country_names(survey: Survey, spec: Spec, codes: list[str], earlier: dict[str, Country]) -> Survey:
    """Names are wording too: the manifest records those in use, and a resume keeps them."""
    countries = dict(survey.countries)
    for code, country in survey.countries.items():
        names = country.names | (earlier[code].names if code in earlier else {})
        for language in study_languages(survey, code, spec.languages) if code in codes else ():
            if language not in names and (name := iso_name(code, language)):
                names[language] = name
        countries[code] = replace(country, names=names)
    return replace(survey, countries=countries)


def with_earlier_shuffles(survey: Survey, earlier: Wording) -> Survey:
    """A shuffle follows from an item's name. One that is only renamed keeps its orders, and so its replies."""
    # By the words shown, then by name: what each earlier item was shuffled as.
    worded: defaultdict[object, dict[_Name, _Name]] = defaultdict(dict)
    for name, item in items_of(earlier).items():
        for text in item.text.values():
            worded[text.question, text.options][name] = item.shuffled_as or name

    def kept(instrument: str, item: Item) -> Item:
        name = (instrument, item.id)
        alike = next(filter(None, (worded.get((text.question, text.options)) for text in item.text.values())), {})
        before = alike.get(name) or next(iter(alike.values()), name)
        return item if before == name else replace(item, shuffled_as=before)

    instruments = {
        name: replace(instrument, items=tuple(kept(name, item) for item in instrument.items))
        for name, instrument in survey.wording.instruments.items()
    }
    return replace(survey, wording=with_earlier_forms(replace(survey.wording, instruments=instruments), earlier))
