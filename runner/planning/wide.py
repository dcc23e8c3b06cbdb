"""What keeps a wide study's log small, and its countries the same from one invocation to the next."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from runner.log.manifest import StudyManifest
from runner.spec.load import LoadedSpec
from runner.spec.model import Spec
from runner.survey.custom.assemble import names_wvs7
from runner.survey.custom.selection import ALL_COUNTRIES, ENOUGH, countries_with_figures
from runner.survey.forms import items_of
from runner.survey.model import Instrument, Survey, Wording
from runner.survey.wvs7 import WVS7, with_wvs7


def with_earlier_countries(loaded: LoadedSpec, before: StudyManifest | None) -> LoadedSpec:
    """`all` keeps the meaning that it had, so that new figures never add countries, and their bill, to a run."""
    if before is None or not loaded.spec.countries == before.spec["countries"] == ALL_COUNTRIES:
        return loaded
    countries = tuple(sorted(before.countries))
    return dataclasses.replace(loaded, spec=replace(loaded.spec, countries=countries))


def selection_notes(spec: Spec, survey: Survey, countries: Sequence[str]) -> list[str]:
    """What `items` and `all` came to."""
    notes, instruments = [], survey.wording.instruments
    if spec.items:
        taken = ", ".join(f"{len(instrument.items)} of {name}" for name, instrument in instruments.items())
        rest = ", and none of the spec's other instruments" if len(instruments) < len(spec.instruments) else ""
        notes.append(f'"items" takes {taken}{rest}.')
    if spec.countries == ALL_COUNTRIES:
        notes.append(_all_countries_note(countries, countries_with_figures(instruments, survey.reference)))
    return notes


def _all_countries_note(asked: Sequence[str], today: Sequence[str]) -> str:
    if set(asked) == set(today):
        return f'"countries": "all" takes the {len(asked)} with {ENOUGH}: {", ".join(asked)}.'
    note = f'"countries": "all" stays the {len(asked)} that this run began with.'
    if more := [country for country in today if country not in asked]:
        note += f" There are now enough figures for {', '.join(more)} too. To add them, list the countries by name."
    return note


def with_asked_items(builtin: Wording, spec: Spec, survey: Survey) -> Wording:
    """The built-in wording to log: of `wvs7`, just the items that the run asks or has asked."""
    if not (names_wvs7(spec.instruments) and WVS7 in survey.wording.instruments):
        return builtin
    asked = {item for name, item in (*items_of(survey.wording), *items_of(builtin)) if name == WVS7}
    instruments = with_wvs7(builtin).instruments
    items = tuple(item for item in instruments[WVS7].items if item.id in asked)
    return replace(builtin, instruments=instruments | {WVS7: Instrument(WVS7, items)})
