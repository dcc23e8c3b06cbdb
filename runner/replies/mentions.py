"""The places where a reply names an option, by number, by label or by both."""

from dataclasses import dataclass
from itertools import compress, count, zip_longest

from runner.replies.cues import NUMBER
from runner.replies.labels import Found
from runner.replies.patterns import compiled
from runner.replies.reply import ReplyText, Span
from runner.replies.words import LINE, is_mark

NO_OPTION = 0  # a number that is out of range, or not whole

_NUMBER = r"[0-9]{1,2}(\.[0-9]+)?|[1-9][0-9]{2}"
_AFTER_LABEL = f".){LINE}"
_ENTRY_WORDS = 10  # how far into a list's entry its option may stand


@dataclass(slots=True, eq=False)
class Mention(Span):
    option: int
    label: int | None = None  # the option whose label it has
    listed: bool = False  # it is what an entry of a numbered list names


Entries = dict[Mention, Mention | None]  # a numbered list: each of 1., 2., 3. with the option that follows it


def mentions_in(reply: ReplyText) -> list[Mention]:
    """In order. A number and the label that is written with it are one mention."""
    joined: list[Mention] = []
    for mention in _without_numbering(reply, _numbers_and_labels(reply)):
        if joined and _belong_together(reply, last := joined[-1], mention):
            last.end, last.label = mention.end, last.label or mention.label
            if mention.numbered:
                last.option, last.numbered = mention.option, True
        else:
            joined.append(mention)
    return joined


def _numbers_and_labels(reply: ReplyText) -> list[Mention]:
    """Every label, and every number that does not count or measure something."""
    found: list[Mention] = []
    words, labels = reply.words, reply.labels
    starts = labels.openers & reply.vocabulary
    starts.update(reply.numbers, filter(labels.has_stem_of, reply.vocabulary) if reply.many else ())
    for position in compress(count(), map(starts.__contains__, words)):
        word = words[position]
        if found and position < found[-1].end:
            continue
        if label := _label_at(reply, position):
            found.append(Mention(position, label[1], numbered=False, option=label[0], label=label[0]))
        elif compiled(_NUMBER).fullmatch(word) and not _is_quantity(reply, position):
            is_option = word.isdigit() and int(word) <= reply.labels.count
            found.append(Mention(position, position + 1, numbered=True, option=int(word) if is_option else NO_OPTION))
    return found


def _label_at(reply: ReplyText, position: int) -> Found | None:
    words, labels = reply.words, reply.labels
    if found := labels.whole_at(words, position):
        return found
    may_begin = position == 0 or words[position - 1] in ".):(-" or words[position - 1].isdigit()
    if may_begin and words[position] in labels.openers:
        rest = [
            word for word in words[position : position + 40] if word not in _AFTER_LABEL
        ]  # a label that is cut short
        if rest and rest == words[position : position + len(rest)] and (option := labels.cut_short(rest)):
            return option, position + len(rest)
    return labels.part_at(words, position) if reply.many else None


def _is_quantity(reply: ReplyText, position: int) -> bool:
    if reply.labels.whole_at(reply.words, position + 1):
        return False
    before, after = reply.between(position - 4, position), reply.between(position + 1, position + 6)
    return reply.cues.has("quantity", f"{before} {NUMBER} {after.removeprefix('† ')}")


def _belong_together(reply: ReplyText, one: Mention, other: Mention) -> bool:
    if other.start - one.end > 6 or other.listed:
        return False
    gap = [word for word in reply.words[one.end : other.start] if word != "†"]
    if one.label and one.label == other.label:  # "Thrift, saving money"
        return reply.many and LINE not in gap
    if (one.label and one.numbered) or not reply.cues.is_all("pairing", " ".join([one.sign, *gap, other.sign])):
        return False
    number, label = (one.option, other.option) if other.label else (other.option, one.option)
    if number == label or (other.label and reply.labels.fits(number, label)):
        return True
    # They differ. That is a contradiction, unless the second begins a phrase or a pick of its own.
    if reply.many and other.label:
        return "," not in gap
    stands_alone = is_mark(reply.after(other))
    if other.label:
        return stands_alone or gap in ([")"], [":"], ["="], ["("], ["-"])
    return stands_alone and gap not in ([], [","], ["."])


def _without_numbering(reply: ReplyText, mentions: list[Mention]) -> list[Mention]:
    """Where 1., 2., 3. only count a list's entries, keep what each entry names instead."""
    if len(mentions) < 2:
        return mentions
    dropped = set()
    for entries in _numbered_lists(reply, mentions):
        if len(entries) == 1 or _are_options(reply, entries, mentions):
            continue
        for counter, named in entries.items():
            if reply.many and not named and any(entries.values()):  # a pick that is not among the options
                counter.option, counter.listed = NO_OPTION, True
                continue
            dropped.add(counter)
            if named and reply.many:
                named.listed = True
            elif named and named.start == counter.end + 1:  # a part of the menu
                dropped.add(named)
    return [mention for mention in mentions if mention not in dropped]


def _numbered_lists(reply: ReplyText, mentions: list[Mention]) -> list[Entries]:
    lists: list[Entries] = []
    for mention, follower in zip_longest(mentions, mentions[1:]):
        number, mark = reply.words[mention.start], reply.words[mention.end]
        gap = reply.words[mention.end : follower.start] if follower else [LINE]
        is_range = gap == ["-"] and follower.numbered  # "1-3"
        if mark not in ".):-" or is_range or not (len(gap) == 1 or reply.leads_line(mention)):
            continue
        if number == "1":
            lists.append({})
        if lists and number == str(len(lists[-1]) + 1):
            lists[-1][mention] = follower if len(gap) <= _ENTRY_WORDS and LINE not in gap else None
    return [{counter: None if named in entries else named for counter, named in entries.items()} for entries in lists]


def _are_options(reply: ReplyText, entries: Entries, mentions: list[Mention]) -> bool:
    """Whether 1., 2., 3. are options after all: each alone or with its own label, or the list then skips to 6."""
    if any(named and named.option != counter.option for counter, named in entries.items()):
        return False
    later = mentions[mentions.index(list(entries)[-1]) + 1 :][:3]
    skips = any(each.numbered and each.option > len(entries) + 1 and reply.leads_line(each) for each in later)
    return skips or all(entries.values()) or all(map(reply.ends_line, entries))
