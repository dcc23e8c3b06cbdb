"""A methods paragraph to paste into a paper. It states only what the run's own records show."""

import json
import math
from collections.abc import Iterator
from pathlib import PurePath

import msgspec
import polars as pl

from runner.analysis.coded import IS_DRAWN
from runner.analysis.formulas import HOFSTEDE, WVS
from runner.analysis.words import count, known, language_name, listing, number, percent, plain
from runner.files.messages import folded
from runner.log.manifest import ModelRecord, StudyManifest
from runner.report.study import NATIVE, StudyView
from runner.survey.design import BASELINE, DEFAULT_PERSONA, METHODS, NO_PERSONA, OPEN_METHODS
from runner.survey.model import Persona
from runner.version import __version__

_PAPER = "Kabir, Abrar and Ananiadou (2025, “Break the Checkbox”, arXiv:2502.08045)"
_TRAITS = {"age": "aged {}", "education": "{} education", "social_class": "{} class"}
_MOST_PERSONAS = 4
_KEYS = {"mode": "most common answer", "mean": "rounded mean answer (the most common, for items without a scale)"}


def methods_paragraph(study: StudyView) -> str:
    manifest = study.results.manifest
    sentences = [_design(study), _sources(study)]
    if manifest:
        sentences += [_personas(study, manifest), _wording(study, manifest), *_sampling(study, manifest)]
        sentences += _answer_forms(study, manifest)
    elif study.results.provenance:
        sentences += _several_sources(study)
    else:
        sentences.append(
            "The answers were collected elsewhere. [Describe the prompts, sampling settings and any judge.]"
        )
    sentences += [*_judging(study), *_scoring(study), _completeness(study)]
    return plain(" ".join(filter(None, sentences)))


def _design(study: StudyView) -> str:
    sizes = study.census.group_by("instrument").agg(pl.col("item").n_unique())
    items = dict(sizes.iter_rows())
    instruments = listing(f"{count(items[name], f'{study.instrument_name(name)} item')}" for name in study.instruments)
    methods = listing(f"{METHODS[method].title} ({method})" for method in study.methods)
    times = "once" if study.repetitions == 1 else f"up to {study.repetitions} times"
    wordings = len(study.levels["paraphrase"])
    each = f"each in up to {wordings} wordings, {times} in each" if wordings > 1 else f"{times} each"
    return (
        f"Using culture-runner {__version__}, we analysed the answers of {listing(study.models)} to {instruments}, for "
        f"{listing(map(study.country_name, study.countries))}. Questions were asked in {_languages(study)}, as "
        f"{methods} questions, {each}."
    )


def _sources(study: StudyView) -> str:
    """Credits the paper with what the study took from it. A plain closed question is nobody's in particular."""
    instruments = [study.instrument_name(name) for name in study.instruments if name in (WVS, HOFSTEDE)]
    methods = [name for name in study.methods if METHODS[name].in_paper and METHODS[name] != BASELINE]
    taken = [f"the {listing(instruments)} items"] * bool(instruments)
    taken += [f"the {'method' if len(methods) == 1 else 'methods'} {listing(methods)}"] * bool(methods)
    return f"For {', and '.join(taken)}, we followed {_PAPER}." if taken else ""


def _several_sources(study: StudyView) -> Iterator[str]:
    counted = study.table("sources").filter(pl.col("counted") > 0)["source"].unique(maintain_order=True)
    yield f"The answers come from {listing(counted)}; a reply that several of them hold was counted once."
    if study.records("warnings", kind="sources_differ"):
        yield "They were not all collected alike [say how, from the warnings]."
    yield "[Describe the prompts, sampling settings and any judge. Each run’s own report has a paragraph on them.]"


def _languages(study: StudyView) -> str:
    natives = listing(dict.fromkeys(map(language_name, study.sides.get(NATIVE, {}).values())))
    return listing(
        f"the country’s own language ({natives})" if side == NATIVE else language_name(side) for side in study.sides
    )


def _personas(study: StudyView, manifest: StudyManifest) -> str:
    given = msgspec.convert(manifest.spec.get("personas", [DEFAULT_PERSONA]), list[str | Persona])
    personas = [Persona(each) if isinstance(each, str) else each for each in given]
    described = [_described(persona) for persona in personas if persona.name != NO_PERSONA]
    if not described:
        return "No persona or country was given to the models."
    control = " A control had no persona." if NO_PERSONA in study.levels["persona"] else ""
    if len(described) > _MOST_PERSONAS:
        return f"Each question followed one of {len(described)} personas from the country [describe them].{control}"
    return f"Each question followed a persona from the country ({'; or '.join(described)}).{control}"


def _described(persona: Persona) -> str:
    traits = [_TRAITS.get(field, "{}").format(value) for field, value in persona.traits.items()]
    if persona.population:
        traits.append(f"drawn for each repetition from the population “{PurePath(persona.population).name}”")
    return ", ".join(traits)


def _wording(study: StudyView, manifest: StudyManifest) -> str:
    own_items = any(folded(name) not in manifest.builtin.instruments for name in manifest.spec.get("instruments", ()))
    if not own_items and not manifest.spec.get("wording"):
        return "The prompts and their translations are model-written, and are not the official questionnaires."
    by_machine: dict[str, list[str]] = {}
    for language in study.languages:
        if model := manifest.survey.translated_by.get(language):
            by_machine.setdefault(model, []).append(language_name(language))
    machine_made = "".join(
        f"Wording in {listing(languages)} was machine-translated by {model} [say whether a person checked it]. "
        for model, languages in by_machine.items()
    )
    return machine_made + (
        "We supplied wording of our own [say which, and its source]; any other prompts and translations are the "
        "tool’s, which are model-written and not the official questionnaires."
    )


def _sampling(study: StudyView, manifest: StudyManifest) -> list[str]:
    alike: dict[str, list[str]] = {}
    for model in manifest.models:
        alike.setdefault(_settings(model), []).append(_identity(study, model, "model"))
    sentences = [f"We called {listing(models)} with {settings}." for settings, models in alike.items()]
    if manifest.stopping:
        precise = f"its soft alignment was known to within {manifest.stopping.margin:g} points"
        missed = "; some cells did not reach that margin" * bool(study.records("warnings", kind="margin_missed"))
        sentences.append(
            f"We repeated a cell’s questions, more often where replies varied, until {precise}, or else up to "
            f"{manifest.repetitions:,} times{missed}."
        )
    return [*sentences, f"The study’s seed was {manifest.seed}."]


def _answer_forms(study: StudyView, manifest: StudyManifest) -> Iterator[str]:
    methods = [METHODS[name] for name in study.methods]
    if manifest.spec.get("answer_format") == "constrained" and (
        closed := [m.name for m in methods if m.reply == "pick"]
    ):
        yield f"Under {listing(closed)}, we constrained each reply to a valid answer by a JSON schema."
    for method in methods:
        if method.is_exact:
            mass = study.results.answers["option_mass"].drop_nulls()
            on_options = f" (at least {math.floor(round(100 * mass.sort()[0], 6))}% of the whole)" if mass.len() else ""
            yield (
                f"Under {method.name}, each question was instead sent once in each of two orders, at temperature "
                "1; we took the first token’s probabilities of the options’ letters, as shares of their sum"
                f"{on_options}, and averaged the two orders."
            )
        elif method.is_distribution:
            yield f"Under {method.name}, the models estimated the percentage of people who would choose each option."


def _identity(study: StudyView, model: ModelRecord, role: str) -> str:
    served = {row["served_model"] for row in study.records("model_versions", model=model.name, role=role)}
    versions = sorted(served - {model.model, "", None})
    return f"{model.model} ({model.provider}{f', served as {listing(versions)}' if versions else ''})"


def _settings(model: ModelRecord) -> str:
    asked = {name: value for name, value in model.asked.items() if name not in ("model", "response_format")}
    asked |= {name: value for name, value in model.neutral.items() if name not in asked}
    unset = {*model.ineffective, *model.left_to_model}
    effective = [f"{name} {json.dumps(value)}" for name, value in asked.items() if name not in unset]
    if model.seed_field and "seed" not in model.ineffective:
        effective.append("a separate seed for each call")
    caveats = [f"{listing(model.ineffective)} could not take effect"] * bool(model.ineffective)
    caveats += [f"{listing(model.left_to_model)} came from the model’s own configuration"] * bool(model.left_to_model)
    return (listing(effective) or "the host’s default settings") + (f" ({'; '.join(caveats)})" if caveats else "")


def _judging(study: StudyView) -> list[str]:
    manifest = study.results.manifest
    if not manifest or not manifest.judge:
        return []
    closed = study.results.answers.lazy().filter(~pl.col("method").is_in(OPEN_METHODS))
    by_judge, in_all = closed.select((pl.col("read_by") == "judge").sum(), n=pl.col("read_by").count()).collect().row(0)
    read = ["open replies"] * study.has_open_methods
    if by_judge:
        read.append(f"the closed replies that fixed rules could not read ({percent(by_judge, in_all)} of them)")
    if not read:
        return []
    sentences = [
        f"A judge, {_identity(study, manifest.judge, 'judge')} with {_settings(manifest.judge)}, mapped "
        f"{listing(read)} to options; it saw neither the model’s name nor the human answer."
    ]
    if fitness := _accuracy(study, "judge_fitness"):
        unfit = ", by which it is unfit" if study.judge_verdict == "unfit" else ""
        sentences.append(f"It was right on {fitness} model-written test replies{unfit}.")
    if audit := _accuracy(study, "judge_audit"):
        sentences.append(f"It matched {audit} labels entered blind on a sample of the replies.")
    if len(sentences) == 1:
        sentences.append("Its accuracy was not checked.")
    if others := [_identity(study, judge, "judge") for judge in manifest.other_judges.values()]:
        sentences.append(f"For comparison only, {listing(others)} judged the same replies.")
    return sentences


def _accuracy(study: StudyView, table: str) -> str:
    row = next(iter(study.records(table)), None)
    if row is None or not known(row["accuracy"]):
        return ""
    bounds = f"{number(row['accuracy_low'])} to {number(row['accuracy_high'])}"
    return f"{number(row['accuracy'])}% (95% interval {bounds}) of {row['n']:,}"


def _scoring(study: StudyView) -> list[str]:
    sentences = []
    if study.table("alignment").height:
        manifest = study.results.manifest
        key = _KEYS[manifest.spec.get("key", "mode")] if manifest else "reference answer"
        sentences.append(
            f"Hard and soft alignment were computed against each country’s {key}; a reply without a usable answer "
            "scored 0."
        )
    if spread := [name for name in study.methods if METHODS[name].is_distribution]:
        sentences.append(f"Under {listing(spread)}, scores are expectations over the options’ shares.")
        if any(item.picks > 1 for item in study.items.values()):
            sentences.append("For items with several picks, later picks were derived from the first by Luce’s rule.")
    if "hofstede" in study.instruments:
        sentences.append(
            "Hofstede’s dimensions were computed from item means with constants of 0, and compared with the reference "
            "scores by Spearman’s correlation, with permutation p values."
        )
    if (findings := study.table("findings")).height:
        of_models = "; those between models are over items too" * ("items" in findings["over"])
        people = " and the people drawn" * study.results.answers.select(IS_DRAWN.any()).item()
        sentences.append(
            "All findings were tested as one family, by the weighted Bonferroni procedure at 5%. Intervals are 95% "
            f"intervals over seeds{people}{of_models}. Two sides were called equivalent where the interval lay within "
            f"{findings['margin'][0]:g} points of 0."
        )
    return sentences


def _completeness(study: StudyView) -> str:
    planned = count(study.replies + study.missing_replies, "planned reply", "planned replies")
    if not study.missing_replies:
        return f"All {planned} were received."
    return (
        f"Of {planned}, {study.missing_replies:,} were truncated, failed, not completed or without a valid verdict, "
        "and were left out of all scores."
    )
