"""The wide survey's data, against the survey's own codes and some of its published figures."""

import re
import tomllib

import pytest
from msgspec.structs import asdict

from runner.replies import read_closed
from runner.survey.custom.items import TextEntry, checked_text
from runner.survey.wvs7 import SHARES_FILE, item_references, wvs7_figures, wvs7_instrument, wvs7_paraphrases

ITEMS = {item.id: item for item in wvs7_instrument().items}
LANGUAGES = ("ar", "bn", "de", "en", "es", "zh")

# What each code of the survey means, in the order of its scale, as a pattern that our English label must match.
AGREEMENT = "1=^firmly agree;2=^agree"
MEANINGS = {
    "1-6 234": "1=great;2=some;3=little;4=no weight",
    "18-26": "1=against;2=fine",
    "27-32 169-170": f"{AGREEMENT};3=^disagree;4=firmly disagree",
    "33-41": f"{AGREEMENT};3=between;4=^disagree;5=firmly disagree",
    "42": "1=revolution;2=reform;3=defend",
    "43-45": "1=welcome;2=indifferent;3=regret",
    "46": "1=thoroughly happy;2=fairly happy;3=rather unhappy;4=thoroughly unhappy",
    "48": "1=out of my hands;10=in my hands",
    "49-50": "1=discontent;10= content",
    "57": "1=trustworthy;2=guard",
    "58-63": "1=full;2=some;3=little;4=no trust",
    "64-81 83-89": "1=very high;2=fairly high;3=low;4=nonexistent",
    "90": "1=results;10=democratic",
    "106": "1=incomes closer;10=effort",
    "107": "1=private;10=state",
    "108": "1=state;10=each person",
    "109": "1=benefit;10=damage",
    "110": "1=effort;10=luck",
    "111": "1=environment;2=growth",
    "119": f"{AGREEMENT};0=undecided;3=^disagree;4=firmly disagree",
    "121": "1=very harmful;2=somewhat harmful;3=neutral;4=somewhat helpful;5=very helpful",
    "122-129": "0=^disagree;1=undecided;2=^agree",
    "130": "1=all;2=while there is work;3=capped;4=none",
    "146-148": "1=extremely;2=considerably;3=slightly;4=not",
    "149": "1=liberty;2=equality",
    "150": "1=liberty;2=safety",
    "151": "1=would be;2=would not",
    "158-162": "1=reject;10=accept",
    "163": "1=harm;10=good",
    "164": "1=no part;10=very large",
    "165-168": "1=I believe;2=not believe",
    "173": "1=^religious;2=non-religious;3=atheist",
    "174": "1=rules;2=others",
    "175": "1=death;2=here",
    "176": "1=accept;10=reject",
    "177-195": "1=no case;10=every case",
    "196-198": "1=certainly yes;2=probably yes;3=probably not;4=certainly not",
    "199": "1=keen;2=moderate;3=slight;4=nonexistent",
    "209-220": "1=already;2=open to it;3=rule it out",
    "235-239": "1=highly desirable;2=rather desirable;3=rather undesirable;4=highly undesirable",
    "240": "1=left;10=right",
    "241-249": "1=not central;10=absolutely",
    "250": "1=not matter;10=utmost",
    "254": "1=great;2=some;3=little;4=no pride",
    "255-259": "1=strong;2=moderate;3=weak;4=nonexistent",
}
LISTS = {
    "Q7-Q17": "polite self-reli diligen responsib imagin toleran frugal persist religious selfless obedien",
    "Q152-Q153": "growing military voice prettier",
    "Q154-Q155": "order voice inflation speech",
    "Q156-Q157": "economy kinder ideas crime",
}


def questions(spans):
    ends = ([int(end) for end in span.split("-")] for span in spans.split())
    return [f"Q{number}" for span in ends for number in range(span[0], span[-1] + 1)]


def test_each_option_has_the_code_that_the_survey_gives_its_meaning():
    assert {*LISTS, *questions(" ".join(MEANINGS))} == set(ITEMS)
    for spans, meanings in MEANINGS.items():
        expected = [meaning.split("=") for meaning in meanings.split(";")]
        for item in map(ITEMS.get, questions(spans)):
            labelled = [pair for pair in zip(item.survey_codes, item.text["en"].options, strict=True) if pair[1]]
            assert [code for code, _ in labelled] == [int(code) for code, _ in expected], item.id
            for (_, label), (_, pattern) in zip(labelled, expected, strict=True):
                assert re.search(pattern, label, re.IGNORECASE), (item.id, label)
    for name, stems in LISTS.items():
        assert list(ITEMS[name].columns) == questions(name.replace("Q", ""))
        for label, stem in zip(ITEMS[name].text["en"].options, stems.split(), strict=True):
            assert stem in label.lower()
    assert [(ITEMS[name].kind, ITEMS[name].picks) for name in LISTS] == [("several", 5), *[("ranked", 2)] * 3]


def test_whoever_agrees_with_a_proposition_leans_to_the_end_that_it_is_said_to_state():
    leanings = (
        "Great weight|I would be fine with it|Firmly agree|Agree|Thoroughly happy|Wholly in my hands|Wholly contented|"
        "People are mostly trustworthy|Full trust|Very high|Getting results|Bring incomes closer together|"
        "More in private hands|The state|It brings benefit|Their own effort|Care for the environment|Very helpful|"
        "Extremely|I would be ready|Wholly accept|Much good|A very large part|I believe so|Defensible in no case|"
        "Certainly yes|Keen|Highly desirable|Absolutely central|It matters to the utmost|Great pride|Strong"
    )
    sections = tomllib.loads(SHARES_FILE.with_name("items.toml").read_text(encoding="utf-8"))
    stated = {
        name: {"first": 0, "last": -1}[line["proposition"]]
        for lines in sections.values()
        for line in lines
        if "proposition" in line
        for name in questions(f"{line['first']}-{line.get('last', line['first'])}")
    }
    assert set(stated) == {name for name, item in ITEMS.items() if item.text["en"].proposition}
    assert {ITEMS[name].text["en"].options[end] for name, end in stated.items()} == set(leanings.split("|"))


def test_shares_follow_the_options_and_leave_out_what_was_volunteered():
    rows = {
        "Q119": "0.5 0.1 0.2 0.15 0.05",  # codes 0 to 4
        "Q122": "0.7 0.1 0.2",
        "Q111": "0.2 0.6 0.2",
        "Q241": "0.5 0.1 0 0 0 0 0 0 0 0 0.4",  # codes 0 to 10
        "Q152": "0.4 0.3 0.2 0.1",
        "Q153": "0.35 0.1 0.25 0.3",
        "Q154": "0.4 0.3 0.2 0.1",  # with no second pick
        "Q47": "1 0 0 0 0",  # no value question
    }
    figures = item_references((name, shares, "1000", "") for name, shares in rows.items())
    assert {name: (each.key, each.shares, each.n) for name, each in figures.items()} == {
        "Q119": ((3,), (0.1, 0.2, 0.5, 0.15, 0.05), 1000),
        "Q122": ((1,), (0.7, 0.1, 0.2), 1000),
        "Q111": ((2,), (0.25, 0.75), 800),
        "Q241": ((10,), (0.2, 0, 0, 0, 0, 0, 0, 0, 0, 0.8), 500),
        "Q152-Q153": ((1, 4), (0.4, 0.3, 0.2, 0.1), 1000),
    }


def test_the_shipped_figures():
    figures = wvs7_figures()
    assert [sum(len(by_item) >= least for by_item in figures.values()) for least in (1, 87, 173)] == [66, 57, 20]
    assert figures["AND"]["Q1"].shares == (0.8954, 0.0966, 0.005, 0.003)
    assert figures["DEU"]["Q119"].shares == (0.0453, 0.1832, 0.1886, 0.403, 0.1799)
    assert figures["DEU"]["Q7-Q17"].key == (1, 2, 3, 4, 6)
    assert "Q182" not in figures["EGY"]
    assert [name for name, each in figures["USA"].items() if each.asked_otherwise] == ["Q33", "Q34", "Q35", "Q152-Q153"]
    for by_item in figures.values():
        for name, each in by_item.items():
            assert len(each.shares) == ITEMS[name].n_options
            assert name == "Q7-Q17" or sum(each.shares) == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_words_every_item_as_english_does(language):
    texts = {name: item.text[language] for name, item in ITEMS.items()}
    for name, text in texts.items():
        item, english = ITEMS[name], ITEMS[name].text["en"]
        entry = TextEntry(**asdict(text))
        assert checked_text(entry, item, AssertionError) == text
        assert len(text.options) == item.n_options
        assert list(map(bool, text.options)) == list(map(bool, english.options))
        assert (bool(text.proposition), bool(text.open_question)) == (
            bool(english.proposition),
            not english.proposition,
        )
        assert "{" not in repr(text)
        assert language == "en" or text.question != english.question
    assert len({text.question for text in texts.values()}) == len(ITEMS)
    assert len({text.proposition or text.open_question for text in texts.values()}) == len(ITEMS)
    # Scales that run against their neighbours do so in every language.
    assert texts["Q176"].options == texts["Q158"].options[::-1]
    assert texts["Q122"].options == texts["Q119"].options[3:0:-1]
    assert texts["Q33"].options[:2] + texts["Q33"].options[3:] == texts["Q27"].options


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.slow
def test_a_reply_that_gives_a_label_is_read_as_that_option(language):
    scales = {item.text[language].options: item for item in ITEMS.values() if item.picks == 1}
    misread = [
        reply
        for labels, item in scales.items()
        for option, label in enumerate(labels, 1)
        for reply in (label, f"{option}. {label}")
        if label and read_closed(reply, labels, item, language, "stop").options != (option,)
    ]
    assert misread == []


def test_every_item_has_three_english_wordings_of_its_own_with_the_same_open_form():
    questions, open_forms = set(), set()
    for name, item in ITEMS.items():
        usual = item.text["en"]
        for wording in (usual, *wvs7_paraphrases("en")[name]):
            assert bool(wording.proposition) == bool(usual.proposition) != bool(wording.open_question), name
            questions.add(wording.question)
            open_forms.add(wording.proposition or wording.open_question)
    assert len(questions) == len(open_forms) == 3 * len(ITEMS)
    assert not any("{" in words for words in questions | open_forms)
