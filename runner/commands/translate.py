"""`translate`: a wording file made by a spec's judge. Its calls are a run of their own, with a log and a budget."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from providers.types import Body
from runner.analysis.words import language_name
from runner.commands.execute import Outcome
from runner.commands.judge_jobs import ask_judge, replies_in
from runner.commands.session import Notify
from runner.errors import InputError
from runner.files.saving import refuse_the_log, replacing
from runner.judge.panel import judge_body
from runner.planning.options import RunFlags
from runner.spec.load import LoadedSpec, load_spec, personas_of, survey_of
from runner.spec.model import Judge
from runner.survey.builtin import builtin_wording
from runner.survey.custom.assemble import names_wvs7
from runner.survey.custom.items import language_code
from runner.survey.custom.population import populations_of
from runner.survey.paraphrases import with_paraphrases
from runner.survey.wvs7 import with_wvs7
from runner.translation.passages import Passage, passages_for
from runner.translation.rendering import TRIES, LinesRequest, Rendering, rendering_of
from runner.translation.wording_file import is_unedited, wording_text


class Translated(NamedTuple):
    outcome: Outcome  # of all its calls. Its problems include the passages that could not be translated
    is_written: bool


def translate(spec: Path, languages: Sequence[str], out: Path, flags: RunFlags, notify: Notify) -> Translated:
    loaded = load_spec(spec)
    if (judge := loaded.spec.judge) is None:
        raise InputError(f"{spec} has no `judge`, which is the model that translates. Add one.")
    folder = Path("outputs") / f"{loaded.name}-translation"
    _check_out(out, folder)
    passages = _passages(loaded, languages, out, notify)
    replies: dict[str, str] = {}
    answered, told = 0, set()

    def notify_once(text: str) -> None:
        if text not in told:
            told.add(text)
            notify(text)

    # Each round asks for what the replies so far call for: a back-translation, or another try.
    while True:
        requests = [each for passage in passages for each in rendering_of(passage, replies, language_name).requests]
        if all(request.name in replies for request in requests):
            break
        outcome = _ask(loaded, judge, requests, replace(flags, out=folder), notify_once)
        answered += outcome.answered
        if outcome.problems:
            return Translated(replace(outcome, answered=answered), is_written=False)
        replies = {request.name: "" for request in requests} | replies_in(folder)
    renderings = [rendering_of(passage, replies, language_name) for passage in passages]
    with replacing(out) as file:
        file.write(wording_text(renderings, judge.model).encode())
    problems = [_problem(each, out) for each in renderings if not each.back]
    return Translated(replace(outcome, answered=answered, problems=problems), is_written=True)


def _check_out(out: Path, folder: Path) -> None:
    refuse_the_log(folder, out)
    if out.suffix.lower() != ".toml":
        raise InputError(f"--out must end in .toml, which can hold the back-translations as comments. {out} does not.")
    if out.exists() and not (out.is_file() and is_unedited(out.read_bytes())):
        raise InputError(f"{out} exists, and has been edited or is no translation. Move it, or choose another --out.")


def _passages(loaded: LoadedSpec, languages: Sequence[str], out: Path, notify: Notify) -> list[Passage]:
    # The spec may name the file already.
    others = tuple(name for name in loaded.spec.wording if (loaded.base / name).resolve() != out.resolve())
    spec = structs.replace(loaded.spec, wording=others)
    builtin, personas = builtin_wording(), personas_of(spec)
    if names_wvs7(spec.instruments):
        builtin = with_wvs7(builtin)
    survey, countries = survey_of(replace(loaded, spec=spec), builtin)
    survey = structs.replace(
        survey,
        wording=with_paraphrases(survey.wording, builtin, None, spec.paraphrases > 1),
        populations=populations_of(personas, countries, loaded.base, {}),
    )
    passages = []
    for language in dict.fromkeys(map(language_code, languages)):
        if language_name(language) == language:
            raise InputError(f"--to: {language!r} is not the code of a language that ISO 639 knows.")
        found, lacks = passages_for(
            survey, language, countries=countries, personas=personas, paraphrases=spec.paraphrases
        )
        if found and not lacks:
            notify(f"Note: the study has wording in {language_name(language)} already. The file would replace it.")
        passages += found
    if not passages:
        raise InputError("--to names no language but the one that the study is written in.")
    return passages


def _ask(loaded: LoadedSpec, judge: Judge, requests: list[LinesRequest], flags: RunFlags, notify: Notify) -> Outcome:
    settings = judge_body(judge)

    def body(request: LinesRequest) -> Body:
        return {
            "response_format": request.response_format,
            **settings,
            "messages": [{"role": "user", "content": request.prompt}],
            "max_tokens": max(settings["max_tokens"], request.token_room),
        }

    return ask_judge(loaded, ((request.name, body(request)) for request in requests), flags, notify)


def _problem(rendering: Rendering, out: Path) -> str:
    passage = rendering.passage
    what = f"{out} has no back-translation of" if rendering.translated else f"{out} lacks"
    return (
        f"{what} {passage.name} in {language_name(passage.target)}: after {TRIES} tries, {rendering.fault} "
        "Write it by hand, or translate with another judge."
    )
