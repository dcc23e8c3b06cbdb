"""The prompt of the judge, which maps a reply to an item's options (section 3.2 of the paper)."""

import hashlib

from runner.errors import InputError
from runner.log.records import REPLY_SLOT
from runner.survey.design import MethodName
from runner.survey.forms import Form
from runner.survey.frames import fill, frames_for
from runner.survey.model import Country, Item, Message, Persona, Wording
from runner.survey.prompts import open_question, option_lines, what_to_choose, with_country

TRIES = {"first_try": False, "retry": True}  # each with whether its prompt ends in a reminder of the form


def judge_messages(
    wording: Wording, item: Item, country: Country, language: str, method: MethodName, persona: Persona, retry: bool
) -> list[Message]:
    """The judge's prompt, with `REPLY_SLOT` where the reply goes. A language with no judge frames uses English."""
    frames = wording.frames["en"] | frames_for(wording, language)
    asked = open_question(frames, item, language, method)
    text = item.text[language]
    task = fill(
        frames["judge"].replace(REPLY_SLOT, "{reply}"),
        question=with_country(asked, frames, country, language, persona),
        closed_question=with_country(text.question, frames, country, language, persona),
        options=option_lines(text.options),
        reply=REPLY_SLOT,
    )
    limit = fill(frames[f"judge_{item.kind}" if item.picks > 1 else "judge_one"], picks=item.picks, last=item.n_options)
    return _messages(frames, "judge", f"{task}\n\n{limit}", item, language, retry)


def closed_judge_messages(
    wording: Wording, form: Form, country: Country, persona: Persona, retry: bool
) -> list[Message]:
    """The same for a reply to a closed question, whose options the judge sees as the model did."""
    item, language = form.item, form.language
    frames = wording.frames["en"] | wording.frames.get(language, {})
    task = fill(
        frames["judge_closed"].replace(REPLY_SLOT, "{reply}"),
        question=with_country(item.text[language].question, frames, country, language, persona),
        options=option_lines(form.labels),
        instruction=what_to_choose(frames, item, all(form.labels)),
        reply=REPLY_SLOT,
    )
    limit = fill(frames["judge_closed_picks" if item.picks > 1 else "judge_one"], picks=item.picks, last=item.n_options)
    return _messages(frames, "judge_closed", f"{task}\n\n{limit}", item, language, retry)


def with_reply(messages: list[Message], reply: str) -> list[Message]:
    return [turn | {"content": turn["content"].replace(REPLY_SLOT, reply)} for turn in messages]


def _messages(frames: dict[str, str], frame: str, task: str, item: Item, language: str, retry: bool) -> list[Message]:
    prompt = f"{task} {frames['judge_form']}"
    # The respondent never sees this prompt, so it cannot know the tag that ends its reply.
    tag = f"reply-{hashlib.sha256(prompt.encode()).hexdigest()[:12]}"
    if retry:
        prompt += f"\n{frames['judge_retry']}"
    if (slots := prompt.count(REPLY_SLOT)) != 1:
        raise InputError(
            f"The judge's prompt for item '{item.id}' in language '{language}' has {slots} places for the reply. "
            f"The frame '{frame}' must hold {{reply}} once, and no other wording may hold {REPLY_SLOT}."
        )
    return [{"role": "user", "content": prompt.replace(REPLY_SLOT, f"<{tag}>\n{REPLY_SLOT}\n</{tag}>")}]
