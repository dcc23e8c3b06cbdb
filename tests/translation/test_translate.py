"""A judge on loopback whose foreign language is English spelt backwards, word by word."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import runner
from runner.commands.translate import translate
from runner.errors import InputError
from runner.log.plans import read_plans
from runner.planning.options import RunFlags
from tests.driving import cli, write_study

OUT = Path("foreign.toml")


def foreign(text):
    return re.sub(r"\{\w+\}|[A-Za-z]+", lambda word: word[0] if "{" in word[0] else word[0][::-1], text)


def translator(call, change=lambda lines: lines):
    if not call.prompt.startswith("Translate"):
        return "1"
    lines = json.loads(call.prompt.partition("\n\n")[2])
    return f"```json\n{json.dumps(change({name: foreign(text) for name, text in lines.items()}))}\n```"


def translated(spec, languages=("is",), **flags):
    return translate(Path(spec), languages, OUT, RunFlags(**flags), print)


@pytest.mark.slow
def test_a_study_runs_in_the_translation_and_says_that_it_was_machine_made(server):
    server.respond = translator
    personas = ["default", {"education": "a trade school"}]
    spec = write_study(languages=["is"], wording=[OUT.name], personas=personas, paraphrases=2, countries=["XKX"])
    cli("translate", spec, "--to", "is,YO", "--out", OUT)
    text = OUT.read_text(encoding="utf-8")
    assert tomllib.loads(text).keys() == {"is", "yo"}
    notes = re.findall(r"# original: (.*)\n *# back:     (.*)\n", text)
    assert len(notes) > 200
    assert all(original == back for original, back in notes)
    assert not any("anthropologist" in call.prompt for call in server.calls if "as literally as" in call.prompt)
    server.calls.clear()
    run = runner.run(spec)
    assert len(server.calls) == 2 * 2 * 11
    assert all(foreign("Reply with the") in call.prompt and "ovosoK" in call.prompt for call in server.calls)
    assert sum(foreign("a trade school") in call.prompt for call in server.calls) == 22
    assert read_plans(run.folder).manifest.survey.translated_by == {"is": "judge", "yo": "judge"}
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert "Icelandic was machine-translated by judge" in page
    assert "Yoruba" not in page


@pytest.mark.slow
def test_it_stops_at_its_budget_and_resumes_without_paying_twice(server):
    server.respond = translator
    spec = write_study(budget_usd=0.011)
    stopped = translated(spec)
    assert "budget" in stopped.outcome.problems[0]
    assert server.calls
    assert not OUT.exists()
    assert stopped.outcome.spend.known <= 11_000_000
    assert translated(spec, budget=1).outcome.problems == []
    assert translated(spec, budget=1).outcome.answered == 0
    assert len(server.calls) == len({call.prompt for call in server.calls}) == 2 * (11 + 2)


def test_a_lost_placeholder_is_asked_again_and_a_hopeless_passage_is_left_out(server):
    def respond(call):
        def change(lines):
            if "choose_scale" in lines and "Try 1" not in call.prompt:
                lines["choose_scale"] = lines["choose_scale"].replace("{last}", "{síðast}")
            if "God" in call.prompt:
                lines["option 1"] = lines["option 10"]
            return lines

        return translator(call, change)

    server.respond = respond
    spec = write_study(languages=["is"], wording=[OUT.name])
    (problem,) = translated(spec).outcome.problems
    assert "lacks wvs.god in Icelandic: after 3 tries, duplicate option" in problem
    assert "{last}" in tomllib.loads(OUT.read_text(encoding="utf-8"))["is"]["frames"]["choose_scale"]
    with pytest.raises(InputError, match="no wording for god"):
        runner.run(spec, report=False)


def test_only_what_is_lacking_is_translated_and_a_models_text_stays_text(server):
    odd = ' "\n[de]\x7f\x1b #'
    server.respond = lambda call: translator(call, lambda lines: lines | {"question": lines["question"] + odd})
    Path("own.csv").write_text(
        "item,kind,language,question,options\na,ordinal,es,¿Cuánto?,0 - Nada||2 - Mucho|9 - No sé"
    )
    assert translated(write_study(instruments=["wvs", "own.csv"]), ["de"]).outcome.problems == []
    assert "from Spanish (es) into German (de)" in server.calls[0].prompt
    (item,) = tomllib.loads(OUT.read_text(encoding="utf-8"))["de"]["items"].values()
    assert item == {"question": foreign("¿Cuánto?") + odd, "options": ["adaN", "", "ohcuM", "oN sé"]}


@pytest.mark.parametrize(
    ("fields", "language", "existing", "message"),
    [
        ({"judge": None}, "is", None, "has no `judge`"),
        ({}, "qqq", None, "not the code of a language"),
        ({}, "en", None, "no language but"),
        ({}, "is", "[is]\n", "has been edited"),
    ],
)
def test_faults_cost_nothing(server, fields, language, existing, message):
    if existing:
        OUT.write_text(existing)
    with pytest.raises(InputError, match=message):
        translated(write_study(**fields), [language])
    assert not server.calls


@pytest.mark.slow
def test_the_wide_surveys_paraphrases_are_translated_too(server):
    server.respond = translator
    spec = write_study(instruments=["wvs7"], items=["Q1"], languages=["is"], wording=[OUT.name], paraphrases=3)
    translated(spec)
    server.calls.clear()
    runner.run(spec, report=False)
    assert len({call.prompt for call in server.calls if foreign("family") in call.prompt}) == 3
