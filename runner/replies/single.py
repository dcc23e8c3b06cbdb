"""The one option that a reply chooses."""

from runner.replies.claims import SHORT_REPLY_WORDS, Claim, Force, is_answer_line
from runner.replies.mentions import NO_OPTION
from runner.replies.reading import Reading, unreadable
from runner.replies.reply import ReplyText


def choice_among(reply: ReplyText, claims: list[Claim]) -> list[Claim]:
    """The claims that decide: the firmest, or the conclusion that they lead up to."""
    force = max((claim.force for claim in claims), default=Force.PASSING)
    if force < Force.LOOSE or (force < Force.STATED and _wavers(reply)):
        return []
    *earlier, last = firmest = [claim for claim in claims if claim.force == force]
    concludes = is_answer_line(reply, last) and reply.ends_reply(last) and all(map(reply.before, earlier))
    settles_hedge = all(claim.hedged and last.options[0] in claim.options for claim in earlier)  # "7 or 8, so 8"
    if force == Force.FINAL or settles_hedge or (concludes and firmest[0].start > 2):
        return [last]
    if numbered := [claim for claim in firmest if claim.numbered]:
        rivals = [claim for claim in firmest if not reply.labels.fits(numbered[-1].options[0], claim.options[0])]
        return numbered + (rivals if force >= Force.DECLARED else [])
    return [claim for claim in firmest if not reply.labels.sharpens(firmest[0].options[0], claim.options[0])]


def read_single(reply: ReplyText, choice: list[Claim], claims: list[Claim]) -> Reading:
    options = {option for claim in choice for option in claim.options}
    if len(options) > 1 or any(_is_rival(reply, claim, choice[-1]) for claim in claims):
        return unreadable("several_options")
    if _is_belied(reply, choice, claims):
        return unreadable("contradiction")
    return Reading("answered", tuple(options))


def _wavers(reply: ReplyText) -> bool:
    return reply.cues.has("refusal", reply.text) or reply.cues.has("undecided", reply.text)


def _is_rival(reply: ReplyText, claim: Claim, chosen: Claim) -> bool:
    """Whether another number may be the answer. A later one may take the choice back in words that we do not know."""
    if not claim.numbered or set(claim.options) <= {*chosen.options, NO_OPTION} or chosen.force == Force.FINAL:
        return False
    if claim.start < chosen.start and chosen.force > Force.LOOSE:
        return claim.force >= Force.CHOSEN and not chosen.numbered
    is_unsure = chosen.force == Force.LOOSE or (
        not reply.cues.covers_question and len(reply.words) <= SHORT_REPLY_WORDS
    )
    return claim.force >= (Force.PASSING if is_unsure else Force.LOOSE)


def _is_belied(reply: ReplyText, choice: list[Claim], claims: list[Claim]) -> bool:
    """Whether a bare number stands against all that the reply says, as in "I strongly disagree. Answer: 1"."""
    if reply.labels.only_ends or any(mention.label for claim in choice for mention in claim.mentions):
        return False
    stated = [claim for claim in claims if claim.force >= Force.STATED and not claim.numbered]
    outright = [c for c in stated if c.end - c.start > 1 or reply.cues.has("outright", reply.around(c))]
    return bool(outright) and all(reply.labels.opposed(choice[0].options[0], claim.options[0]) for claim in outright)
