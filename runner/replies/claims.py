"""How firmly a reply commits itself to the options that it names."""

from dataclasses import dataclass
from enum import IntEnum

from runner.replies.mentions import NO_OPTION, Mention, mentions_in
from runner.replies.reply import ReplyText, Span
from runner.replies.words import LINE, is_mark

SHORT_REPLY_WORDS = 30
_WORDS_BESIDE_LABEL = 10


class Force(IntEnum):
    MENU = -3  # the options, recited
    REPORTED = -2  # "Most people would say 7"
    DENIED = -1  # "I would not say 7", "Is it 7?"
    PASSING = 0  # "Good question"
    LOOSE = 1  # "Hmm, around 7 I guess"
    STATED = 2  # "I am very proud"
    CHOSEN = 3  # "I would say 7"
    DECLARED = 4  # "Answer: 7", or alone on a line
    FINAL = 5  # "Final answer: 7"


@dataclass(slots=True, eq=False)
class Claim(Span):
    """Options that are named in one breath: "7", "3 or 4", "2, 4 and 6"."""

    mentions: list[Mention]
    hedged: bool = False
    force: Force = Force.PASSING

    @property
    def options(self) -> tuple[int, ...]:
        if len(self.mentions) == 1:
            return (self.mentions[0].option,)
        return tuple(dict.fromkeys([mention.option for mention in self.mentions]))


def claims_of(reply: ReplyText, limit: int) -> list[Claim]:
    mentions = mentions_in(reply)
    menu = _menu(reply, mentions) if len(mentions) > 1 else []
    if reply.labels.count <= limit and len(menu) == len(mentions):  # all were asked for
        menu = []
    claims: list[Claim] = []
    for mention in [mention for mention in mentions if mention not in menu] if menu else mentions:
        if claims and (link := _link(reply, claims[-1].mentions[-1], mention)):
            claims[-1].mentions.append(mention)
            claims[-1].end = mention.end
            claims[-1].numbered |= mention.numbered
            claims[-1].hedged |= link == "or"
        else:
            claims.append(Claim(mention.start, mention.end, mention.numbered, [mention]))
    for claim in claims:
        claim.force = _force(reply, claim)
    return [Claim(menu[0].start, menu[-1].end, False, menu, force=Force.MENU), *claims] if menu else claims


def is_answer_line(reply: ReplyText, claim: Claim) -> bool:
    """Whether it stands as a reply is asked to end: "Answer: 7", or just the number on a line."""
    before = reply.before(claim)
    if not before:
        return claim.numbered and reply.ends_line(claim) and not any(mention.label for mention in claim.mentions)
    if not reply.cues.covers_question:  # its word for "answer" is not known
        return len(before.split()) == 2 and before.endswith(":") and reply.ends_line(claim)
    return len(before.split()) <= 5 and ":" in before and reply.cues.has("answer", reply.around(claim))


def _menu(reply: ReplyText, mentions: list[Mention]) -> list[Mention]:
    """Every run that goes through all the options in order, or a scale's two ends, but for an entry that is ticked."""
    labels = reply.labels
    menu: list[Mention] = []
    run: list[Mention] = []
    for mention in mentions:
        rises = run and mention.option > run[-1].option
        run = [*run, mention] if rises and (reply.leads_line(mention) or _link(reply, run[-1], mention)) else [mention]
        if len(run) == 1:
            continue
        options = [entry.option for entry in run]
        is_legend = labels.only_ends and options == list(labels.words) and all(entry.label for entry in run)
        if is_legend or options == list(range(1, labels.count + 1)):
            menu += run
    return [entry for entry in menu if not reply.cues.has("tick", reply.around(entry))]


def _link(reply: ReplyText, one: Mention, other: Mention) -> str | None:
    """How two neighbours are joined: by "and", by "or", or not at all."""
    gap = reply.words[one.end : other.start]
    if gap == [",", LINE]:
        gap.pop()
    if len(gap) > 12 or LINE in gap or other.listed:
        return None
    if one.numbered and gap[:1] == ["("] and ")" in gap:  # "2 (being self-reliant), 4"
        gap = gap[gap.index(")") + 1 :]
    cues, alike = reply.cues, one.sign == other.sign
    text = " ".join(word for word in gap if word not in "()†")
    text = " ".join(cues.without("padding", cues.without("option", text)).split())
    if text in ("-", "/"):
        return None if not alike else "and" if reply.many else "or"
    if not text:
        return "and" if reply.many or (one.numbered and other.numbered) else None
    word = text.removeprefix(", ")
    is_foreign = not (cues.covers_question and word.isascii())
    may_mean_or = is_foreign and not reply.many and word.isalpha()
    if cues.is_all("or", word) or cues.is_all("to", text) or may_mean_or:
        return "or"
    return "and" if cues.is_all("and", word) or text in ",;>+&" else None


def _force(reply: ReplyText, claim: Claim) -> Force:
    cues, sentence, first = reply.cues, reply.around(claim), claim.mentions[0]
    leads = first.listed or reply.leads_line(claim)
    alone = leads and reply.ends_line(claim)
    before, after = reply.sides(claim)
    rest = f"{claim.sign} {cues.split('clause_break', after.removeprefix(') '))[0]}"
    if cues.has("others", f"{cues.split('speaker', before)[-1]} {rest}"):
        return Force.REPORTED
    if cues.has("denial", f"{cues.split('clause_break', before)[-1]} {rest}") or cues.has("aside", sentence):
        return Force.DENIED
    if not alone and not _stands_free(reply, claim, sentence):
        return Force.PASSING
    # It opens the reply, unlike "Good, I choose 3", or it heads a line, as "(2)" and "Agree:" do.
    heads = after[0] == (")" if claim.numbered else ":")
    opens = leads and (claim.start < 3 or heads) and is_mark(after) and not sentence.startswith("§ ,")
    with_label = first.numbered and first.label is not None
    if alone or (opens and with_label) or cues.has("answer", sentence) or cues.has("tick", sentence):
        return Force.FINAL if cues.has("final", before) else Force.DECLARED
    if opens or with_label or cues.has("choice", sentence):
        return Force.CHOSEN
    own_words = reply.between(claim.start, claim.end)
    if cues.has("stance", sentence) or own_words in reply.emphasised or cues.has("speaker", own_words):
        return Force.STATED
    if claim.numbered:
        is_loose = claim.options != (NO_OPTION,) and (reply.many or len(reply.words) <= SHORT_REPLY_WORDS)
    else:  # labels are ordinary words, so one counts only if it is most of the reply
        length = claim.end - claim.start
        is_loose = reply.many or (cues.covers_question and 1 < length >= len(reply.words) - _WORDS_BESIDE_LABEL)
    return Force.LOOSE if is_loose or cues.has("loose", sentence) else Force.PASSING


def _stands_free(reply: ReplyText, claim: Claim, sentence: str) -> bool:
    """Not "2 sons", "no idea", or "totally agree" where a stronger label may be meant."""
    last = claim.mentions[-1]
    if len(claim.options) > 1:
        return True
    if not reply.many and reply.cues.has("intensified", sentence):
        return last.option in (1, reply.labels.count)
    if is_mark(reply.after(claim)) or reply.between(claim.start, claim.end) in reply.emphasised:
        return True
    is_followed_by_cue = reply.cues.has("choice", sentence[sentence.index(claim.sign) :])  # "7 wählen"
    is_long_label = last.label is not None and (last.end - last.start > 1 or reply.many)
    return is_long_label or is_followed_by_cue or reply.cues.has("free", sentence)
