"""The survey that a study asks: its spec's, with all that a resumed run keeps from before."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from runner.log.manifest import StudyManifest
from runner.planning.kept import with_country_names, with_earlier_shuffles
from runner.planning.languages import in_languages, languages_asked, languages_to_load
from runner.planning.wide import with_asked_items, with_earlier_countries
from runner.spec.load import LoadedSpec, personas_of, survey_of
from runner.spec.model import Spec
from runner.survey.builtin import builtin_wording, with_languages, with_later_frames
from runner.survey.custom.population import populations_of
from runner.survey.design import METHODS
from runner.survey.frames import DISTRIBUTION_FRAMES
from runner.survey.model import Survey, Wording
from runner.survey.paraphrases import with_paraphrases


@dataclass(frozen=True, kw_only=True)
class ResolvedSurvey:
    survey: Survey
    countries: list[str]
    builtin: Wording  # what the run began with, and what it has come to need since


def resolve_survey(loaded: LoadedSpec, before: StudyManifest | None, judge_unreadable: bool) -> ResolvedSurvey:
    spec, kept = loaded.spec, before.survey if before else None
    began_with = before.builtin if before else builtin_wording(())
    builtin = with_languages(began_with, languages_to_load(spec))
    for frames in _frames_that_a_run_may_lack(spec, judge_unreadable):
        builtin = with_later_frames(builtin, frames)
    survey, countries = survey_of(with_earlier_countries(loaded, before), builtin)

    # The log holds just the words that the run uses.
    languages = {*began_with.frames, *languages_asked(spec, survey, countries)}
    survey = replace(survey, wording=in_languages(survey.wording, languages))
    builtin = in_languages(with_asked_items(builtin, spec, survey), languages)

    survey = with_country_names(survey, spec, countries, kept.countries if kept else {})
    if kept:
        survey = with_earlier_shuffles(survey, kept.wording)
    survey = replace(
        survey,
        wording=with_paraphrases(survey.wording, builtin, kept.wording if kept else None, spec.paraphrases > 1),
        populations=populations_of(personas_of(spec), countries, loaded.base, kept.populations if kept else {}),
    )
    return ResolvedSurvey(survey=survey, countries=countries, builtin=builtin)


def _frames_that_a_run_may_lack(spec: Spec, judge_unreadable: bool) -> Iterator[tuple[str, ...]]:
    if judge_unreadable:
        yield "judge_closed", "judge_closed_picks"
    if any(METHODS[method].is_distribution for method in spec.methods):
        yield tuple(DISTRIBUTION_FRAMES)
    if any(persona.population for persona in personas_of(spec)):
        yield "education.lower", "education.middle"
