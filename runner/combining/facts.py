"""How a run was made, as facts that can be set against another run's."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import polars as pl

from runner.analysis.words import language_name, listing
from runner.combining.source import Facts, Subject
from runner.log.identity import digest
from runner.log.manifest import WITHHELD_DOMAIN, ModelRecord, StudyManifest
from runner.survey.forms import items_of

_SEED: Subject = ("settings", "the seed")
_REPETITIONS: Subject = ("settings", "`repetitions`")
_ADDRESS: Subject = ("settings", "the provider’s address")
NO_OTHER_WAY = (_SEED, _REPETITIONS, _ADDRESS)  # worth saying, but the model is still asked in the same way
JUDGE_NAME: Subject = ("judge", "its name")
UNSHOWN = "\0"  # begins a value that is only compared: a digest, or an address that may be private
_NOT_SET = "not set"
_SAMPLING = ("temperature", "top_p", "max_tokens")


def study_facts(manifest: StudyManifest, answers: pl.DataFrame) -> Facts:
    spec = manifest.spec
    facts: Facts = {
        _SEED: str(manifest.seed),
        _REPETITIONS: str(manifest.repetitions),
        ("settings", "`reasoning_first`"): json.dumps(spec.get("reasoning_first", False)),
        ("settings", "`answer_format`"): spec.get("answer_format", "free"),
    }
    for name in _SAMPLING:
        values = sorted({_shown(model.asked.get(name)) for model in manifest.models})
        facts["settings", f"`{name}`"] = listing(values)
    for persona in spec.get("personas", ()):
        if isinstance(persona, dict):
            people = manifest.survey.populations.get(persona.get("population") or "")
            traits = {name: value for name, value in persona.items() if name != "population"}
            facts["wording", f"the persona {persona['name']}"] = _hidden([traits, people is None])
            for country, strata in (people or {}).items():
                facts["wording", f"the people of {persona['name']} in {country}"] = _hidden(strata)
    return facts | _wording(manifest, answers) | _judge(manifest)


def model_facts(record: ModelRecord, versions: pl.DataFrame) -> Facts:
    """`versions` is the run's table `model_versions`."""
    own = versions.filter(model=record.name, role="model")
    facts: Facts = {
        ("settings", "the provider"): record.provider,
        ("settings", "the model asked for"): _called(record),
        ("settings", "which settings took effect"): _hidden([record.neutral, sorted(record.ineffective)]),
        ("settings", "`extra_body`"): _hidden(_without(record.asked, ("model", *_SAMPLING))),
    }
    if WITHHELD_DOMAIN not in record.endpoint:
        facts[_ADDRESS] = _hidden(record.endpoint)
    for name in _SAMPLING:
        facts["settings", f"`{name}`"] = _shown(record.asked.get(name))
    if not record.weights and (served := own["served_model"].drop_nulls().unique().sort().to_list()):
        facts["settings", "the model that answered"] = listing(served)
    return facts


def judge_named_in(answers: pl.DataFrame) -> Facts:
    return {JUDGE_NAME: names[0]} if (names := answers["judge"].drop_nulls()).len() else {}


def _wording(manifest: StudyManifest, answers: pl.DataFrame) -> Facts:
    facts: Facts = {}
    items, wording = items_of(manifest.survey.wording), manifest.survey.wording
    asked = answers.select("instrument", "item", "language", "paraphrase").unique(maintain_order=True)
    for instrument, name, language, paraphrase in asked.iter_rows():
        text = items[instrument, name].worded(language, paraphrase).text[language]
        subject = f"{f'paraphrase {paraphrase} of ' * bool(paraphrase)}{instrument} item {name}"
        words = [text.question, text.options, text.proposition, text.open_question]
        facts["wording", f"{subject} in {language_name(language)}"] = _hidden(words)
    for code, language in answers.select("country", "language").unique(maintain_order=True).iter_rows():
        if name := manifest.survey.countries[code].names.get(language):
            facts["wording", f"the name of {code} in {language_name(language)}"] = _hidden(name)
    for language in asked["language"].unique(maintain_order=True):
        for name, frame in wording.frames.get(language, {}).items():
            if not name.startswith("judge"):
                facts["wording", f"the frame `{name}` in {language_name(language)}"] = _hidden(frame)
            elif manifest.judge:
                facts["judge", f"its frame `{name}` in {language_name(language)}"] = _hidden(frame)
    return facts


def _judge(manifest: StudyManifest) -> Facts:
    facts: Facts = {("judge", "`judge_unreadable`"): json.dumps(manifest.judge_unreadable)}
    if judge := manifest.judge:
        facts[JUDGE_NAME] = judge.name
        facts["judge", "its model"] = f"{_called(judge)} at {judge.provider}"
        facts["judge", "its settings"] = _hidden(_without(judge.asked, ("model",)))
    return facts


def _called(record: ModelRecord) -> str:
    """A local model is its weights, whatever their file is named."""
    return f"weights {record.weights[:19]}" if record.weights else record.model


def _without(body: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name, value in body.items() if name not in names}


def _shown(value: float | None) -> str:
    return _NOT_SET if value is None else f"{value:g}"


def _hidden(value: object) -> str:
    return UNSHOWN + digest(msgspec.to_builtins(value))
