"""Frames: the words around an item (persona, instructions, cues, the judge's prompt), by language."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache

from runner.errors import InputError
from runner.survey.model import PERSONA_FIELDS, Wording

# Each frame, with the placeholders that it may hold.
QUESTION_FRAMES: dict[str, tuple[str, ...]] = {
    "persona": ("country", *PERSONA_FIELDS),
    "no_country": (),
    "choose_one": (),
    "choose_scale": ("last",),
    "choose_several": ("picks",),
    "choose_ranked": ("picks",),
    "number_only": (),
    "numbers_only": (),
    "reasoning_first": (),
    "opinion": ("proposition",),
    "cue_fo": (),
    "cue_fu": (),
}
# Needed only by a study with a method that gives whole distributions.
DISTRIBUTION_FRAMES: dict[str, tuple[str, ...]] = {
    "letter_only": (),
    "choose_first": (),
    "shares_one": ("country",),
    "shares_first": ("country",),
    "shares_form": ("last",),
}
JUDGE_FRAMES: dict[str, tuple[str, ...]] = {
    "judge": ("question", "closed_question", "options", "reply"),
    "judge_one": ("last",),
    "judge_several": ("picks",),
    "judge_ranked": ("picks",),
    "judge_closed": ("question", "options", "instruction", "reply"),
    "judge_closed_picks": ("picks",),
    "judge_form": (),
    "judge_retry": (),
}
_DEFAULT_PERSONA_WORDS = ("sex.male", "age.under", "marital_status.married", "education.higher", "social_class.middle")

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def fill(template: str, **values: object) -> str:
    """One pass, so that braces in a value, and any others in the template, stay as they are."""
    parts = list(_split(template))
    parts[1::2] = [str(values[name]) if name in values else f"{{{name}}}" for name in parts[1::2]]
    return "".join(parts)


@lru_cache(1024)
def _split(template: str) -> tuple[str, ...]:
    """Words and placeholders' names, by turns."""
    return tuple(PLACEHOLDER.split(template))


def frames_for(wording: Wording, language: str) -> dict[str, str]:
    """A language's frames, or an error that shows the wording file which would complete them."""
    frames = wording.frames.get(language, {})
    if frames.keys() >= QUESTION_FRAMES.keys():
        return frames
    wanted = [*QUESTION_FRAMES, *(() if "persona" in frames else _DEFAULT_PERSONA_WORDS)]
    missing = {name: wording.frames["en"][name] for name in wanted if name not in frames}
    raise InputError(
        f"Language '{language}' lacks the words that go around each question. {how_to_add(language, missing)}"
    )


def how_to_add(language: str, english: Mapping[str, str]) -> str:
    lines = "\n".join(f'"{name}" = {json.dumps(text, ensure_ascii=False)}' for name, text in english.items())
    return (
        "Put this in a file such as wording.toml, translate the right-hand sides, "
        f'and add "wording": ["wording.toml"] to the spec:\n\n[{language}.frames]\n{lines}'
    )
