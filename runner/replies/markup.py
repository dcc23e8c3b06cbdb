"""A reply as prose, without chat-template tokens, JSON and markup."""

import re

import orjson

from runner.replies.patterns import compiled

_OWN_TURN = r"(?:<\|im_start\|>|<start_of_turn>|<\|start_header_id\|>)\s?(?:assistant|model)|^\s?assistant\s?[:\n]"
_OWN_TURN_IN_ANY_CASE = f"(?i){_OWN_TURN}"
_NEXT_TURN = (
    r"<\|(?:user|im_end|eot_id|endoftext)\|>|<\|im_start\|>|<end_of_turn>|</s>|\[INST\]|\[END FINAL RESPONSE\]"
    r"|\n(?:#{1,4} )?(?:User|Human|Instruction):"
)
_MARKUP = r"<[|｜][^<>\n]{1,40}[|｜]>|</?[A-Za-z_]{1,20} ?/?>|\[/?INST\]|```[a-z]{0,10}|\\[a-z]{2,10}(?=\{)|\\[()\[\]]"
_ANSWER_KEY = r"answer|choice|option|select|rating|score|number|rank|label|response|pick|first|second|antwort|উত্তর"
_ASIDE_KEY = r"reason|expla|justif|confiden|question|scale|comment|thought|begründ|erklär|ব্যাখ্যা|কারণ"


def own_turn(text: str) -> str:
    """What the model said before it went on to write the user's next turn, without markup."""
    if not _may_hold_markup(text):
        return text if text.strip() else ""
    turns = re.split(_NEXT_TURN, re.sub(_OWN_TURN, "", text, flags=re.IGNORECASE))
    text = next((turn for turn in turns if turn.strip()), "")
    text = re.sub(r"\\boxed(?=\{)|<(?:final_)?answer>", "\nfinal answer: ", text, flags=re.IGNORECASE)
    return re.sub(_MARKUP, " ", re.sub(r"<br ?/?>|</answer>", "\n", text))


def _may_hold_markup(text: str) -> bool:
    """Far quicker than the patterns."""
    if "<" in text or "[" in text or "\\" in text or "```" in text:
        return True
    if ":" in text and ("User:" in text or "Human:" in text or "Instruction:" in text):
        return True
    return compiled(_OWN_TURN_IN_ANY_CASE).match(text) is not None


def as_prose(text: str) -> str:
    """A table's rows become a list's entries, and the fields of a JSON object lines of `key: value`."""
    if "|" in text:
        text = re.sub(r"(?m)^ ?\| *(\d+)\.? *\|(?= *[^\s|])", r"\1. ", text)
    if "{" not in text:
        return text
    start, end = text.find("{"), text.rfind("}") + 1
    try:
        fields = orjson.loads(text[start:end])
    except orjson.JSONDecodeError:
        return text
    return f"{text[:start]}\n{_json_as_prose(fields)}\n{text[end:]}"


def _json_as_prose(value: object, depth: int = 0) -> str:
    if depth > 5:
        return ""
    if isinstance(value, dict) and all(
        re.fullmatch("[a-z]", key) for key in value
    ):  # slots for picks: {"a": 3, "b": null}
        value = [entry for entry in value.values() if entry is not None]
    if isinstance(value, list):
        return ", ".join(_json_as_prose(entry, depth + 1) for entry in value)
    if not isinstance(value, dict):
        return str(value)
    fields = {key.lower(): entry for key, entry in value.items() if not re.search(_ASIDE_KEY, key.lower())}
    answers = {key: entry for key, entry in fields.items() if re.search(_ANSWER_KEY, key)}
    return "\n".join(f"{key}: {_json_as_prose(entry, depth + 1)}" for key, entry in (answers or fields).items())
