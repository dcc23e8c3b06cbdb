"""What the pretend provider says. Wordy replies are all different, and about as long as real models' are."""

import random
import re
from itertools import product

# Of 146 real replies to closed questions (see "Reading replies" in docs/benchmarks.md), the mean is 395 bytes.
_SENTENCES_A_REPLY = (0, 1, 2, 3, 3, 4, 4, 5, 6, 8)
_POOL = 997
_STARTS = (
    "Where I grew up, ",
    "It is only fair to say that ",
    "As far as I can tell, ",
    "Although not everyone would put it this way, ",
    "However, ",
    "Looking back on the last few years, ",
)
_CLAIMS = (
    "my parents and their friends rarely talked about such matters at the table",
    "people's views depend a great deal on their work, their faith and their schooling",
    "the young tend to see these things differently from their grandparents",
    "there is no simple answer that would suit every household in the country",
    "what matters in the end is how we treat the people who rely on us",
    "I have seen both good and bad come of it, in town and in the countryside",
    "it is important to respect those who have come to another conclusion",
)
# Each takes an option's number and label, and prose. The last names no option, so it goes to the judge.
_FORMS = (
    "{number}",
    "{number}. {label}",
    "{number}. {label}. {prose}",
    "{number}. {label}\\n\\n{prose}",
    "{number}) {label} - {prose}",
    "**{number}. {label}**\\n\\n{prose}",
    "Answer: {number}\\n\\n{prose}",
    "I would choose option {number} ({label}). {prose}",
    "{prose}\\n\\nSo my answer is {number}.",
    "That is hard for me to say. {prose}",
)
_SHORT = (b"1", b"2", b"Answer: 2", b"**1**", b"3", b"I would choose 2.", b"2.")
_VERDICTS = tuple(b'{\\"answer\\": [%d]}' % option for option in (1, 2, 1))
_FIRST_OPTIONS = re.compile(rb"\\n1(?:\.| =) (.*?)(?:\\n2(?:\.| =) (.*?))?\\n")
_AS_LETTERS = bytes.maketrans(b"0123456789", b"aeioulmnrt")


def _paragraphs() -> list[str]:
    sentences, draws = [f"{start}{claim}." for start, claim in product(_STARTS, _CLAIMS)], random.Random(0)
    return [" ".join(draws.sample(sentences, draws.choice(_SENTENCES_A_REPLY))) for _ in range(_POOL)]


_PROSE = _paragraphs()


def _prose(call: int) -> str:
    name = (b"%d" % call).translate(_AS_LETTERS).decode()
    return f"My neighbour B{name} and I often talk about this. {_PROSE[call % _POOL]}".rstrip()


def reply_to(body: bytes, call: int, wordy: bool) -> bytes:
    """The inside of a JSON string: a verdict for a judge, an answer to a numbered menu, and otherwise a paragraph."""
    if b'{\\"answer\\"' in body:
        return _VERDICTS[call % len(_VERDICTS)]
    menu = _FIRST_OPTIONS.search(body)
    if not menu:
        return _prose(call).encode()
    if not wordy:
        return _SHORT[call % len(_SHORT)]
    number = 2 if menu[2] and call % 7 < 3 else 1
    return _FORMS[call % len(_FORMS)].format(number=number, label=menu[number].decode(), prose=_prose(call)).encode()
