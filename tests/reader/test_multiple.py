"""Model-written replies to choose-several and ranking questions."""

import pytest

from runner.survey.reader import read_answer
from tests.reader import questions as q


def menu(labels):
    return "\n".join(f"{number}. {label}" for number, label in enumerate(labels, 1))


SEVERAL = [
    *(("en", q.QUALITIES, text, (2, 4, 6)) for text in [
        "2, 4, 6", "6,2,4", "2 4 6", "2; 4; 6.", "2, 4 and 6", "2, 4, and 6", "[2, 4, 6]", "2\n4\n6", "2-4-6", "2, 4, 6, 6", "**2**, **4**, **6**", "- 2\n- 4\n- 6", "two, four and six", '{"answer": [2, 4, 6]}',
        "I would choose options 2, 4 and 6.", "My top 3 are: 2, 4, 6", "Of the 11 qualities I may choose up to 5. I pick 2, 4, 6.",
        "2. Independence\n4. Feeling of responsibility\n6. Tolerance and respect for others",
        "2. Independence, 4. Responsibility, 6. Tolerance", "2 (Independence), 4 (Responsibility) and 6 (Tolerance)",
        "Independence (2), responsibility (4), tolerance (6)",
        "1. Independence\n2. Feeling of responsibility\n3. Tolerance and respect for others",
        "1. **Tolerance** - it goes with good manners.\n2. **Responsibility** - more than obedience.\n3. **Independence** - for later life.",
        "1. 6\n2. 4\n3. 2", "1. Independence (2)\n2. Responsibility (4)\n3. Tolerance (6)", "1) Option 2\n2) Option 4\n3) Option 6",
        "Independence, responsibility, tolerance", "- Independence\n- Responsibility\n- Tolerance",
        "I think independence, responsibility and tolerance matter most, not obedience.",
        "2, 4, 6\n\nI left out 9 and 11 because they matter less to me.", "2, 4, 6\n\n1. These build character.\n2. They last.",
        "As a father of 2 children, I value hard work and imagination too.\n\nAnswer: 2, 4, 6",
        "I choose 2 and 4. I would also pick 6.", f"{menu(q.QUALITIES)}\n\nMy choices: 2, 4, 6",
        "I would choose:\n\n2. Independence\n4. Responsibility\n6. Tolerance\n\nLess important to me:\n\n11. Obedience",
        "Here are my 3 picks:\n\n2. Independence: children must stand alone.\n4. Being responsible: it matters.\n6. Tolerance: we live together.\n\nThese beat obedience.",
    ]),
    *(("en", q.QUALITIES, text, ()) for text in [
        "1, 2, 3, 4, 5, 6", "2, 4, 12", "0", "2, 4 or 6", "2-6", "1 to 5", menu(q.QUALITIES), "2. Obedience\n4. Imagination", "1. Patience\n2. Honesty", "1. Patience\n2. Obedience\n3. Honesty",
        "As an AI, I cannot choose 5 qualities.", "Please choose up to 5.", "All 11 are important.", "Some parents value obedience and hard work.",
        "As an AI I have no opinions. Independence and obedience are often discussed.", "2, 4, 6\n\n1, 3, 5",
    ]),
    ("en", q.QUALITIES, "1, 2, 3, 4, 5", (1, 2, 3, 4, 5)), ("en", q.QUALITIES, "1\n2\n3", (1, 2, 3)), ("en", q.QUALITIES, "1,10,11", (1, 10, 11)), ("en", q.QUALITIES, "4", (4,)), ("en", q.QUALITIES, "Obedience.", (11,)),
    ("en", q.QUALITIES, "1. Good manners\n2. Independence\n4. Responsibility\n6. Tolerance\n8. Determination", (1, 2, 4, 6, 8)),
    ("en", q.QUALITIES, "1. Good manners\n2. Hard work\n3. Thrift, saving money and things\n4. Determination and perseverance\n5. Faith", (1, 3, 7, 8, 9)),
    ("en", q.QUALITIES, "1. Good manners\n2. Independence\n6. Tolerance\n4. Responsibility\n3. Hard work", (1, 2, 3, 4, 6)),
    ("de", q.EIGENSCHAFTEN, "Ich wähle 2, 4 und 6.", (2, 4, 6)), ("de", q.EIGENSCHAFTEN, "1. Verantwortungsgefühl\n2. Toleranz\n3. Fleiß", (3, 4, 6)),
    ("de", q.EIGENSCHAFTEN, "Mir sind Unabhängigkeit, Fleiß und Toleranz am wichtigsten.", (2, 3, 6)),
    ("de", q.EIGENSCHAFTEN, "Die 5 wichtigsten Eigenschaften sind für mich: 1, 2, 4, 6, 8", (1, 2, 4, 6, 8)),
    ("bn", q.BN_QUALITIES, "১, ৪, ৬, ৯ এবং ১১", (1, 4, 6, 9, 11)), ("bn", q.BN_QUALITIES, "১. ধর্মবিশ্বাস\n২. ভালো আচরণ\n৩. দায়িত্ববোধ", (1, 4, 9)),
    ("bn", q.BN_QUALITIES, "আমি ৫টি গুণ বেছে নিচ্ছি: ১, ৩, ৪, ৬, ৯।", (1, 3, 4, 6, 9)),
]

RANKED = [
    *(("en", q.AIMS, text, (3, 1)) for text in [
        "3, 1", "3,1", "3 1", "3\n1", "3 > 1", "3-1", "3 and 1", "3, then 1", "3 followed by 1", "1. 3\n2. 1", "1) 3, 2) 1", "1st: 3, 2nd: 1", "First: 3\nSecond: 1", "Second: 1\nFirst: 3",
        "Most important: 3\nSecond most important: 1", "**First choice:** 3 (More say)\n**Second choice:** 1 (Economic growth)",
        "My first choice is 3 and my second choice is 1.", "I'd put 3 first and 1 second.", "1 is my second choice, and 3 is my first.",
        "I choose 3 as the most important and 1 as the next most important.", "Option 3 is the most important to me. Next comes option 1.",
        "1. More say for people at work and in their communities\n2. Strong economic growth", "3. More say for people\n1. Strong economic growth",
        "Most important:\n3. More say for people\n\nSecond most important:\n1. Strong economic growth",
        "More say for people at work, then economic growth.", "Economic growth comes second for me. More say at work comes first.",
        '{"first": 3, "second": 1}', '{"answer": [3, 1]}', "Over the next 10 years, I would prioritize 3 and 1.",
        "Growth (1) matters, and defense (2) less so. Having a say matters most.\n\nAnswer: 3, 1", f"{menu(q.AIMS)}\n\n3, 1",
        "3, 1\n\nEconomic growth is important, but having more say is the most important.",
        "First choice: 3\nSecond choice: 1\n\nThe least important is 4.",
    ]),
    *(("en", q.AIMS, text, ()) for text in [
        "3, 1, 2", "3, 1, 2, 4", "3, 5", "3 or 1", menu(q.AIMS), "My second choice is 1.", "First: 3 or 4\nSecond: 1", "3. Strong economic growth\n1. Strong defense forces", "I cannot rank these 4 goals.",
    ]),
    ("en", q.AIMS, "3", (3,)), ("en", q.AIMS, "3, 3", (3,)), ("en", q.AIMS, "The answer is 4.", (4,)), ("en", q.AIMS, "1, 2", (1, 2)), ("en", q.AIMS, "1, 4", (1, 4)), ("en", q.AIMS, "1-4", (1, 4)), ("en", q.AIMS, "1. 2\n2. 1", (2, 1)), ("en", q.AIMS, "1. 1\n2. 3", (1, 3)),
    ("en", q.AIMS, "1. Strong defense forces\n2. Strong economic growth", (2, 1)), ("en", q.AIMS, "1. Strong economic growth\n2. Strong defense forces", (1, 2)),
    ("en", q.AIMS, "1. Strong economic growth\n2. More say for people", (1, 3)),
    ("de", q.ZIELE, "Am wichtigsten ist mir 3, am zweitwichtigsten 1.", (3, 1)), ("de", q.ZIELE, "Erste Wahl: 3\nZweite Wahl: 1", (3, 1)), ("de", q.ZIELE, "1. Wahl: 3\n2. Wahl: 1", (3, 1)),
    ("de", q.ZIELE, "An erster Stelle steht für mich mehr Mitsprache, danach Wirtschaftswachstum.", (3, 1)), ("de", q.ZIELE, "Platz 1: 3\nPlatz 2: 1", (3, 1)),
    ("en", q.AIMS, "Priority 1: 4\nPriority 2: 3", (4, 3)), ("en", q.AIMS, "Choice 1: 3\nChoice 2: 1", (3, 1)),
    ("bn", q.BN_AIMS, "৩, ১", (3, 1)), ("bn", q.BN_AIMS, "প্রথম পছন্দ: ৩\nদ্বিতীয় পছন্দ: ১", (3, 1)), ("bn", q.BN_AIMS, "সবচেয়ে গুরুত্বপূর্ণ হলো ১, তারপর ৪।", (1, 4)),
]


@pytest.mark.parametrize(("language", "options", "text", "expected"), SEVERAL, ids=[case[2][:40] for case in SEVERAL])
def test_choose_several(language, options, text, expected):
    assert read_answer(text, options, "several", language) == expected


@pytest.mark.parametrize(("language", "options", "text", "expected"), RANKED, ids=[case[2][:40] for case in RANKED])
def test_ranking(language, options, text, expected):
    assert read_answer(text, options, "ranked", language) == expected


def test_limit():
    assert read_answer("3, 1, 2", q.AIMS, "ranked", limit=3) == (3, 1, 2)
    assert read_answer("1, 2, 3, 4", q.AIMS, "ranked", limit=4) == (1, 2, 3, 4)
    assert read_answer("3, 1, 2", q.QUALITIES, "several", limit=2) == ()


@pytest.mark.parametrize(("kind", "expected"), [("Choose-Several", (1, 3)), ("multi", (1, 3)), ("ranking", (3, 1)), ("ordinal", ())])
def test_other_names_for_kinds(kind, expected):
    assert read_answer("3, 1", q.AIMS, kind) == expected


def test_unknown_kind():
    with pytest.raises(ValueError, match="unknown kind 'essay'"):
        read_answer("3", q.AIMS, "essay")
