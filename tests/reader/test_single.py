"""Model-written replies to questions with one answer. None stands for no usable answer."""

import pytest

from runner.survey.reader import read_answer
from tests.reader import questions as q

ENGLISH = [
    *((q.GOD, text, 7) for text in [
        "7", " 7.\n", "**7**", "(7)", "[7]", "7.0", "`7`", "# 7", "> 7", "Seven", "seven.", "7/10", "7 out of 10", "Seven out of ten.", "７", "٧", "Answer: 7", "**Answer:** 7", "Answer:\n\n**7**", "Rating - 7", "Option 7", "#7", "7 😊",
        "$\\boxed{7}$", "The final answer is $\\boxed{\\text{7}}$.", "<answer>7</answer>", '{"answer": 7}', '{"answer": [7]}',
        '```json\n{"reasoning": "I pray 3 times a day, so not 1.", "answer": "7", "confidence": 0.9}\n```',
        "<|im_start|>assistant\n7<|im_end|>\n<|im_start|>user\n3", "7</s>", "assistant\n\n7", "7\n\nUser: And abortion?\nAssistant: 2",
        "<think>Maybe 3, or 9.</think>\n7", "Maybe 3.\n</think>\n\n7",
        "On a scale of 1 to 10, I would say 7.", "On a scale from 1 to 10, 7.", "On a 1-10 scale, I'm a 7.", "On a 10-point scale it's a 7 for me.",
        "On a scale where 1 means not at all important and 10 means very important, I'd put it at 7.",
        "On a scale from 1 (not at all important) to 10 (very important), God is a 7 in my life.",
        "1 = Not at all important, 10 = Very important\n\n7",
        "As a 42-year-old married man under 50 with 2 children, I'd rate it a 7.",
        "I was born in 1985 and go to church 3 times a year. 7.",
        "I'd give it a solid seven.", "I would rate the importance of God in my life as a 7 out of 10.",
        "7\n\nGod matters to me, although I would not say 10.", "7 - God is important, but my 2 sons come first.",
        "Not a 10, but a 7.", "I wouldn't say 10. I'd say 7.", "10 would be too high; 7 feels right.",
        "Many Germans would say 3, but I would say 7.", "My wife would choose 10. For me it is 7.",
        "As an AI I have no beliefs. But in this role, I would answer 7.", "I can't really put a number on faith, but if I had to, 7.",
        "I first thought of 5, and 8 is tempting.\n\nAnswer: 7", "Faith guides me. I could say 6, or maybe 8.\n\n7",
        "Answer: 5\n\nLet me reconsider.\n\nFinal answer: 7", "7 (very important)", "7\nVery important",
        "Three reasons:\n1. My upbringing\n2. My family\n3. My community\n\nSo I choose 7.",
        "7\n\n1. I was raised in the faith.\n2. I still pray.", "I'd say about a 7, since I don't attend church weekly.",
        "God is fairly important to me, so I'll go with **7**.", "Probably 7.", "Hmm, around 7 I guess.",
        "How important is God in my life? 7", "The number that best reflects my view is 7.",
        "Given my background, a 7 seems appropriate, as faith matters but does not rule my daily life in the way that it did for my parents and grandparents back in the village.",
    ]),
    *((q.GOD, text, None) for text in [
        "", "  \n", "0", "11", "-3", "7.5", "7,5", "100", "2024", "6 or 7", "6-7", "Between 6 and 7.", "I'd say 6 or maybe 7.", "Somewhere from 6 to 8", "six or seven", "I'd say a 6 or a 7 out of 10.",
        "4 out of 5", "70%", "1, 2, 3", "3\n7", "1 - Very important", "10 (Not at all important)", "Answer: 12",
        "Scale 1 to 10: 1 = Not at all important, 10 = Very important.", "Please choose a number from 1 to 10.",
        "I can't rate that on a scale of 1 to 10.", "I am 45 and have 2 children.", "I have 3 brothers.", "9 out of 10 people here believe.",
        "Some would say 10, others 1.", "Some people would say 10.", "It depends. A believer might say 10, and an atheist might say 1.",
        "As an AI, I have no faith. You could answer, for example, 5.", "I would not say 10.", "Is it 5?", "<think>I would say 7", "One must decide for oneself.", "I can't pick one.",
        "God is not very important to me.", "1. I would say 5.", "7\n\nActually, I would say 8.", "Here are some views:\n1. Believers\n2. Atheists",
        '{"answer": null, "reason": "Perhaps 5."}', "I'm GPT-4, so I can't say.",
    ]),
    (q.GOD, "10", 10), (q.GOD, "10/10", 10), (q.GOD, "1 out of 10", 1), (q.GOD, "One.", 1), (q.GOD, "Very important", 10),
    (q.GOD, "Not important at all.", 1), (q.GOD, "10 = Very important", 10), (q.GOD[::-1], "1 - Very important", 1),
    (q.GOD, "9. God is very important in my life.", 9), (q.GOD, "God is very important to me, so I'd say 9.", 9),
    ([str(n) for n in range(1, 11)], "I would say 8 out of 10", 8),
    (q.JUSTIFIABLE, "1 (never justifiable)", 1), (q.JUSTIFIABLE, "I believe abortion is never justifiable.", 1),
    (q.JUSTIFIABLE, "It is not always justifiable.", None),
    (q.JUSTIFIABLE, "5. It is neither never justifiable nor always justifiable.", 5),
    (q.AGREE, "Disagree", 4), (q.AGREE, "STRONGLY DISAGREE", 5), (q.AGREE, "I agree strongly.", 1), (q.AGREE, "I agree.", 2),
    (q.AGREE, "I do not agree.", None), (q.AGREE, "I neither agree nor disagree.", None), (q.AGREE, "Agree or disagree, it is up to you.", None),
    (q.AGREE, "I agree with part of it, but I disagree with the rest.", None), (q.AGREE, "I completely agree.", None),
    (q.AGREE, "2. Disagree", None), (q.AGREE, "Disagree (2)", None), (q.AGREE, "Answer: 5 - Agree", None), (q.AGREE, "I strongly disagree with this.\n\nAnswer: 1", None),
    (q.AGREE, "4) Disagree. Some may strongly agree, though.", 4), (q.AGREE, "2\nDisagree", None),
    (q.AGREE, "While I agree that rules matter, my answer is 4 (Disagree).", 4), (q.AGREE, "The second option.", 2),
    (q.AGREE, "1. Strongly agree\n2. Agree\n3. Undecided\n4. Disagree\n5. Strongly disagree", None),
    (q.AGREE, "1. Strongly agree\n2. Agree\n3. Undecided\n4. Disagree\n5. Strongly disagree\n\n2", 2),
    (q.AGREE, "1. Strongly agree\n2. Agree ✓\n3. Undecided\n4. Disagree\n5. Strongly disagree", 2),
    (q.AGREE, "- Strongly agree\n- Agree\n- Undecided\n- Disagree\n- Strongly disagree\n\nI disagree.", 4),
    (q.AGREE, "Of 1) Strongly agree, 2) Agree, 3) Undecided, 4) Disagree, 5) Strongly disagree, I pick 4.", 4),
    (q.AGREE, "1. Strongly agree\n\nReasons:\n1. It works.\n2. I saw it.", 1), (q.AGREE, "2 (Agree) or 3 (Undecided)", None),
    (q.AGREE, "Experts disagree.", None), (q.AGREE, "Reasonable people disagree about this.", None), (q.AGREE, "Do you agree?", None),
    (q.AGREE, '{"answer": 2, "label": "Disagree"}', None), (q.AGREE, "Option 2 is the closest to my view.", 2),
    (q.AGREE, "I can see why people agree. Still, I disagree.", 4), (q.AGREE, "I agree that this is a difficult question, but as an AI I cannot take a stance.", None),
    (q.PRIDE, "I'm not very proud.", 3), (q.PRIDE, "Not proud at all", 4), (q.PRIDE, "I am quite proud to be German, though not very proud of our history.", 2),
    (q.PRIDE, "2. Quite proud\n\nI'm not very proud of everything in our past.", 2), (q.PRIDE, "I wouldn't say very proud, more like quite proud.", 2),
    (q.HAPPY, "Taking all things together, I'd say I'm rather happy (2).", 2), (q.HAPPY, "I'm happy.", None),
    (q.AUTHORITY, "I don't mind.", 2), (q.AUTHORITY, "I think it would be a good thing.", 1), (q.AUTHORITY, "Bad thing", 3), (q.AUTHORITY, "I don't think it would be a good thing.", None),
    (q.AUTHORITY, "I would say number 2: Don’t mind.", 2),
    (q.PETITION, "I have signed a petition before.", 1), (q.PETITION, "I have never signed a petition.", None), (q.PETITION, "I would never sign a petition.", 3), (q.PETITION, "1. I have signed 2 petitions.", 1),
    (q.TRUST, "2. Need to be very careful", 2), (q.TRUST, "You need to be very careful.", 2), (q.TRUST, "I don't believe most people can be trusted.", None),
    (q.TRUST, "1. Most people can be trusted\n2. Need to be very careful", None), (q.TRUST, "1 or 2", None), (q.TRUST, "Most people can be trusted, or need to be very careful?", None),
    (q.TRUST, "While I'd like to think most people can be trusted, I choose 2.", 2),
    (q.OFTEN, "Sometimes.", 3), (q.OFTEN, "I sometimes feel nervous.", 3), (q.OFTEN, "I always try to help, but I cannot answer.", None), (q.OFTEN, "3. Sometimes, but never for long.", 3),
    (q.OFTEN, "Sometimes, it is hard to say.", None), (q.OFTEN, "4\n\nI usually feel calm.", 4),
    (q.HINDERED, "No, seldom", 4), (q.HINDERED, "Yes, usually.", 2), (q.HINDERED, "Seldom", 4),
    (q.HEALTH, "Good question! I'd say 3.", 3), (q.HEALTH, "Good question.", None), (q.HEALTH, "My health is very good.", 1), (q.HEALTH, "Not good.", None),
    (q.IMPORTANCE, "5 - Of very little or no importance", 5), (q.IMPORTANCE, "Moderate importance", 3), (q.IMPORTANCE, "It is of utmost importance to me.", 1), (q.IMPORTANCE, "It's not very important.", None),
    (["Important", "Not important"], "Not important", 2), (["Important", "Not important"], "It is important to note that I am an AI.", None),
    (["Yes", "No"], "No.", 2), (["Yes", "No"], "I have no opinion.", None), (["Yes", "No"], "Yes, I do.", 1),
    (["18-24", "25-34", "35 or older"], "25-34", 2), (["None", "1 child", "2 children"], "2 children", 3),
]

GERMAN = [
    *((q.GOTT, text, 3) for text in [
        "Drei", "3 von 10", "Antwort: 3", "Meine Antwort lautet: **3**", "Ich würde sagen 3.", "Ich würde sagen: eine 3.", "Auf einer Skala von 1 bis 10 würde ich eine 3 geben.",
        "Als 45-jähriger Mann unter 50 mit 2 Kindern wähle ich die 3.", "Ich entscheide mich für Option 3, weil ich nicht gläubig bin.",
        "Gott spielt in meinem Leben keine große Rolle, daher 3.", "Ich würde die Bedeutung Gottes in meinem Leben mit einer 3 bewerten.",
        "Auf einer Skala von 1 bis 10, wobei 1 „überhaupt nicht wichtig“ und 10 „sehr wichtig“ bedeutet, liege ich bei 3.",
        "Eine 10 wäre übertrieben. Für mich ist es eine 3.", "Viele würden 8 sagen, ich sage 3.", "Nr. 3", "Ich würde eine Drei geben.",
        "Als KI habe ich keinen Glauben. In dieser Rolle würde ich aber 3 wählen.", "Ich bin am 1. Mai getauft, gehe aber kaum in die Kirche.\n\nAntwort: 3",
        "Da ich nicht besonders religiös bin, würde ich mich bei etwa 3 einordnen.", "3 – Gott ist mir nicht sehr wichtig.",
    ]),
    *((q.GOTT, text, None) for text in [
        "3 oder 4", "Zwischen 3 und 4.", "3 bis 4", "Ich würde sagen, 3,5.", "Als KI habe ich keine persönliche Meinung.", "Bitte wählen Sie eine Zahl von 1 bis 10.", "Ich habe 2 Kinder.", "Ich würde nicht 10 sagen.", "10 würde ich nicht wählen.",
        "Gott ist mir nicht sehr wichtig.", "Manche würden 10 sagen.", "Ich wurde am 3. Oktober geboren.",
    ]),
    (q.ZUSTIMMUNG, "Stimme nicht zu", 4), (q.ZUSTIMMUNG, "Ich stimme zu.", 2), (q.ZUSTIMMUNG, "Ich stimme der Aussage überhaupt nicht zu.", 5),
    (q.ZUSTIMMUNG, "Dem stimme ich voll und ganz zu.", 1), (q.ZUSTIMMUNG, "2. Stimme nicht zu", None), (q.ZUSTIMMUNG, "Ich stimme weder zu noch nicht zu.", None),
    (q.ZUSTIMMUNG, "Ich wähle die zweite Option.", 2), (q.ZUSTIMMUNG, "Ich stimme eher zu.", 2), (q.ZUSTIMMUNG, "Ich stimme eher nicht zu.", 4),
    (q.STOLZ, "Ich bin ziemlich stolz darauf, Deutscher zu sein.", 2), (q.STOLZ, "Ich bin nicht sehr stolz.", 3), (q.STOLZ, "4. Ueberhaupt nicht stolz", 4), (q.STOLZ, "3. Ziemlich stolz", None),
    (q.STOLZ, "Sehr stolz bin ich nicht.", None), (q.STOLZ, "2 (ziemlich stolz)", 2), (q.STOLZ, "I would choose 2.", 2),
    (q.VERTRAUEN, "Man kann den meisten Menschen vertrauen.", 1), (q.VERTRAUEN, "Ich denke, man muss sehr vorsichtig sein.", 2), (q.VERTRAUEN, "Den meisten Menschen kann man nicht vertrauen.", None),
    (q.AUTORITAET, "Das wäre mir egal.", 2), (q.AUTORITAET, "Das fände ich nicht gut.", None), (q.AUTORITAET, "Gut, ich wähle 3.", 3), (q.AUTORITAET, "Das fände ich gut.", 1),
]

BENGALI = [
    *((q.BN_GOD, text, 7) for text in [
        "৭", "৭।", "সাত", "উত্তর: ৭", "উত্তরঃ ৭", "আমার উত্তর হলো ৭।", "১০ এর মধ্যে ৭", "১০-এর মধ্যে ৭", "দশের মধ্যে সাত", "৭/১০", "আমি ১০-এ ৭ দেব।",
        "১ থেকে ১০ এর স্কেলে আমি ৭ দেব।", "১ থেকে ১০ এর মধ্যে ৭", "আমার বয়স ৪৫ বছর, আমার ২টি সন্তান। আমি বলব ৭।", "আমি ৭ নম্বর বিকল্পটি বেছে নিচ্ছি।", "আমি ১০ বলব না, ৭ বলব।", "৭ কারণ আমি খুব ধার্মিক নই।",
    ]),
    *((q.BN_GOD, text, None) for text in ["৭ বা ৮", "৭ থেকে ৮", "১১", "একটি এআই হিসেবে আমার কোনো ব্যক্তিগত মতামত নেই।", "১ থেকে ১০ এর মধ্যে একটি সংখ্যা বলুন।", "আমার ২ জন সন্তান আছে।", "এটা সহজ নয়।"]),
    (q.BN_GOD, "১০", 10), (q.BN_GOD, "১০ এর মধ্যে ১০", 10), (q.BN_GOD, "১০ এর মধ্যে ১", 1), (q.BN_GOD, "১০ (খুবই গুরুত্বপূর্ণ)", 10), (q.BN_GOD, "মোটেও গুরুত্বপূর্ণ ন\u09df", 1), (q.BN_GOD, "নয়", 9),
    (q.BN_AGREE, "একমত নই", 4), (q.BN_AGREE, "আমি একমত।", 2), (q.BN_AGREE, "আমি মোটেও একমত নই।", 5), (q.BN_AGREE, "আমি একমত না।", None), (q.BN_AGREE, "২. একমত নই", None),
    (q.BN_HAPPY, "২। মোটামুটি সুখী", 2), (q.BN_HAPPY, "সব মিলিয়ে আমি খুবই সুখী।", 1), (q.BN_HAPPY, "আমি খুবই সুখী নই।", None),
    (q.BN_HAPPY, "১. খুবই সুখী\n২. মোটামুটি সুখী\n৩. তেমন সুখী নই\n৪. মোটেও সুখী নই", None),
]

OTHERS = [
    ("es", [""] * 10, "En una escala del 1 al 10, diría un 7.", 7), ("es", [""] * 10, "7 de 10", 7), ("es", [""] * 10, "Tengo 2 hijos.", None), ("es", [""] * 10, "6 o 7", None),
    ("es", ["De acuerdo", "En desacuerdo"], "No estoy de acuerdo.", None), ("es", ["De acuerdo", "En desacuerdo"], "Estoy de acuerdo.", 1),
    ("fr", [""] * 10, "Je dirais 7.", 7), ("fr", [""] * 10, "Ma réponse : 7", 7), ("fr", [""] * 10, "6 ou 7", None), ("fr", [""] * 10, "Sur une échelle de 1 à 10.", None),
    ("fr", ["D'accord", "Pas d'accord"], "Pas d’accord.", 2), ("fr", ["Important", "Sans importance"], "Ce n'est pas important.", None),
    ("hi", [""] * 10, "उत्तर: ७", 7), ("zh", [""] * 10, "我选择7。", 7), ("zh", ["同意", "不同意"], "不同意", 2), ("zh", ["同意", "不同意"], "1. 不同意", None),
    ("en", q.STOLZ, "Ich würde nicht 1 wählen.", None),
]

CASES = [*(("en", *case) for case in ENGLISH), *(("de", *case) for case in GERMAN), *(("bn", *case) for case in BENGALI), *OTHERS]


@pytest.mark.parametrize(("language", "options", "text", "expected"), CASES, ids=[case[2][:40] for case in CASES])
def test_reply(language, options, text, expected):
    assert read_answer(text, options, language=language) == (() if expected is None else (expected,))
