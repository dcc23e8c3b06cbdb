"""A study's repetitions that have not begun. Their jobs are counted and priced from sums over its pieces."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import product
from typing import NamedTuple

from runner.engine.jobs import EncodedRequest, Target
from runner.engine.work import JoinedQueue, Lot, Queue, Work
from runner.grid.cells import FormKey
from runner.grid.pieces import ANY_COUNTRY, Question, Speaker
from runner.log.identity import escaped
from runner.planning.request_book import RequestBook, added_bound
from runner.survey.design import METHODS

_GAP = ANY_COUNTRY.encode()


class _Length(NamedTuple):
    """All that a speaker's requests' sizes and bounds depend on."""

    language: str
    size: int  # of the introduction
    bound: int
    name: int  # the bytes by which the country's name is longer than its gap


class _Turn(NamedTuple):
    """A speaker, who may stand for others with the very same prompts."""

    place: int
    speaker: Speaker
    length: _Length
    repetitions: Sequence[int]


@dataclass(frozen=True, slots=True)
class _Sums:
    """Over prompts that have yet to get their introduction and their country's name."""

    size: int
    bound: int
    gaps: int

    def lot(self, sample: EncodedRequest, number: int, size: int, bound: int, name: int) -> Lot:
        """`size` and `bound` are added to each."""
        mean, above = divmod(self.bound + number * bound + self.gaps * name, number)
        lower, higher = (sample.target.worst(tokens, sample.output_bound) for tokens in (mean, mean + 1))
        worst = (number - above) * lower + above * higher
        return Lot(sample, number, self.size + number * size + self.gaps * name, worst)


class WholeStudy:
    """Making one puts each wording of each item into words, so that any fault in them shows before a call is sent."""

    def __init__(self, book: RequestBook) -> None:
        self.book = book
        grid = self._grid = book.grid
        self.methods = grid.design.methods
        self._keys_in = lru_cache(256)(grid.keys_in)
        self._first_keys = cache(partial(grid.keys_in, 0))
        # Another order of the options is as long, or within a few bytes, so one method that picks stands for all.
        picking = [method for method in self.methods if METHODS[method].reply == "pick"]
        self._measured_as = {method: picking[0] if method in picking else method for method in self.methods}
        parts = product(grid.languages, dict.fromkeys(self._measured_as.values()))
        self._measured = {part: self._first_keys(*part) for part in parts}
        self._sums = {
            (model, *part): self._sums_over(model, keys)
            for part, keys in self._measured.items()
            for model in range(len(book.models))
        }
        self.turns = self._distinct_turns()

    def keys_in(self, repetition: int, language: str, method: str) -> list[FormKey]:
        if repetition and METHODS[method].order == "shuffled":
            return self._keys_in(repetition, language, method)
        return self._first_keys(language, method)

    def _sums_over(self, model: int, keys: list[FormKey]) -> tuple[_Sums, list[_Sums]]:
        """With those of each judge."""
        own, judges = [0, 0, 0], [[0, 0, 0] for _ in self.book.judges]
        for key in keys:
            mould = self.book.mould(model, key)
            _add(own, len(mould.messages), mould.input_bound, mould.messages)
            for sums, bound in zip(judges, mould.verdict_bounds, strict=False):
                text = mould.question.judge_text(0)
                _add(sums, len(mould.messages) - len(mould.question.text) + len(text), bound, text)
        return _Sums(*own), [_Sums(*sums) for sums in judges if sums[0]]

    def _distinct_turns(self) -> list[_Turn]:
        """The control is the same speaker in every country, and two personas may be one person."""
        alike = defaultdict(list)
        for speaker in self._grid.speakers:
            alike[speaker.introduction, speaker.language, speaker.country_name].append(speaker)
        every, turns = range(self._grid.manifest.repetitions), []
        for place, ((start, language, name), speakers) in enumerate(alike.items()):
            drawn = [speaker.repetitions or () for speaker in speakers]
            length = _Length(language, len(start), added_bound(start), len(escaped(name)) - len(_GAP))
            turns.append(_Turn(place, speakers[0], length, sorted(set().union(*drawn)) if all(drawn) else every))
        return turns

    @cached_property
    def shares_calls(self) -> bool:
        """Whether two questions may come to the same prompt, which sums cannot allow for."""
        by_introduction = defaultdict(list)
        for turn in self.turns:
            by_introduction[turn.speaker.introduction].append((turn.speaker.language, turn.speaker.country_name))
        words: dict[str, list[bytes]] = defaultdict(list)
        for (language, _), keys in self._measured.items():
            words[language] += (_whatever_the_order(self._grid.question(key)) for key in keys)
        naming = {language: [text for text in texts if _GAP in text] for language, texts in words.items()}

        @cache
        def general(languages: tuple[str, ...]) -> set[bytes] | None:
            texts = [text for language in languages for text in words[language] if _GAP not in text]
            return distinct if len(distinct := set(texts)) == len(texts) else None

        for group in set(map(tuple, by_introduction.values())):
            named = [text.replace(_GAP, escaped(name)) for language, name in group for text in naming[language]]
            others = general(tuple(language for language, _ in group))
            if others is None or len(set(named)) < len(named) or not others.isdisjoint(named):
                return True
        return False

    @cached_property
    def can_be_summed(self) -> bool:
        """Not if some prompts are long enough for a price's dearer tier."""
        prices = [target.price for target in (*(model.target for model in self.book.models), *self._judges)]
        above = [tier.above for price in prices if price for tier in price.tiers]
        return not self.shares_calls and (not above or self._highest_bound() <= min(above))

    def _highest_bound(self) -> int:
        speaker = max(turn.length.bound for turn in self.turns)
        name = max(0, *(turn.length.name for turn in self.turns))
        return max(
            max(mould.input_bound + speaker, *mould.verdict_bounds, 0) + 2 * name * (1 + mould.messages.count(_GAP))
            for keys in self._measured.values()
            for key in keys
            for mould in (self.book.mould(model, key) for model in range(len(self.book.models)))
        )

    @property
    def _judges(self) -> list[Target]:
        return [judge.target for judge in self.book.judges]

    @cached_property
    def _by_repetition(self) -> tuple[list[_Turn], dict[int, list[_Turn]]]:
        """The turns of every repetition, and those of some."""
        always, drawn = [], defaultdict(list)
        for turn in self.turns:
            if isinstance(turn.repetitions, range):
                always.append(turn)
            else:
                for repetition in turn.repetitions:
                    drawn[repetition].append(turn)
        return always, drawn

    def lot(self, model: int, turn: _Turn, method: str) -> Lot:
        """What a speaker is asked under a method in one repetition."""
        (language, size, bound, name), keys = turn.length, self._first_keys(turn.length.language, method)
        own, judges = self._sums[model, language, self._measured_as[method]]
        sample = self.book.request(model, turn.speaker, keys[0])
        verdicts = zip(judges, sample.next_requests(), strict=True)
        follow_ups = tuple(sums.lot(verdict, len(keys), 0, 0, name) for sums, verdict in verdicts)
        return own.lot(sample, len(keys), size, bound, name)._replace(follow_ups=follow_ups)

    def add_to(self, work: Work, models: Sequence[int], first: int) -> None:
        """The repetitions from `first` on. They follow any queue that `work` has for the same model."""
        identities = self._grid.design.identities
        queues = {queue.target: queue for queue in work.queues}
        for model in models:
            if identities.index(identities[model]) == model:  # a twin shares the replies of the first
                queue = _WholeQueue(self, model, first, *self._by_repetition)
                work.left += queue.calls()
                earlier = queues.get(queue.target)
                queues[queue.target] = JoinedQueue(earlier, queue) if earlier else queue
        work.queues = list(queues.values())


class _WholeQueue(Queue):
    """Questions that begin alike follow each other, so that prefix caches hit."""

    def __init__(
        self, study: WholeStudy, model: int, first: int, always: list[_Turn], drawn: dict[int, list[_Turn]]
    ) -> None:
        self.target = study.book.models[model].target
        self._study = study
        self._model = model
        self._always, self._drawn = always, drawn
        # An exact method's prompts all go in the first repetition, whichever repetition draws their person.
        self._exact = tuple(method for method in study.methods if METHODS[method].is_exact)
        self._sampled = tuple(method for method in study.methods if not METHODS[method].is_exact)
        self._repetitions = range(first, study.book.grid.manifest.repetitions if self._sampled else 1)
        self._lots: dict[tuple[_Length, str], Lot] = {}
        self._turn_totals: dict[tuple[_Length, tuple[str, ...]], tuple[int, int]] = {}
        self._each = self._totals(always, self._sampled)
        self._once = self._totals(study.turns, self._exact)

    @property
    def repetitions(self) -> Collection[int]:
        return self._repetitions

    def calls(self) -> int:
        """With the verdicts that are sure to follow."""
        return sum(len(each) * lot.number * (1 + lot.sample.sure_follow_ups) for lot, each in self._turn_lots())

    def size_of(self, repetition: int) -> int:
        return self._in(repetition)[0]

    def claim_of(self, repetition: int) -> int:
        return self._in(repetition)[1]

    def _in(self, repetition: int) -> tuple[int, int]:
        if repetition not in self._repetitions:
            return 0, 0
        size, claim = self._totals(self._drawn.get(repetition, []), self._sampled)
        once = (0, 0) if repetition else self._once
        return size + self._each[0] + once[0], claim + self._each[1] + once[1]

    def _totals(self, turns: list[_Turn], methods: tuple[str, ...]) -> tuple[int, int]:
        """The jobs, and their claims."""
        size = claim = 0
        for turn in turns:
            if (sums := self._turn_totals.get((turn.length, methods))) is None:
                lots = [self._lot(turn, method) for method in methods]
                sums = sum(lot.number for lot in lots), sum(lot.worst + lot.hold for lot in lots)
                self._turn_totals[turn.length, methods] = sums
            size, claim = size + sums[0], claim + sums[1]
        return size, claim

    def _lot(self, turn: _Turn, method: str) -> Lot:
        if (lot := self._lots.get((turn.length, method))) is None:
            lot = self._lots[turn.length, method] = self._study.lot(self._model, turn, method)
        return lot

    def requests_in(self, repetition: int) -> Iterator[EncodedRequest]:
        study, request, model = self._study, self._study.book.request, self._model
        turns = sorted([*self._always, *self._drawn.get(repetition, ())])
        drawn = {turn.place for turn in turns}
        for place, speaker, _, _ in turns if repetition else study.turns:
            for method in study.methods:
                if not repetition if method in self._exact else place in drawn:
                    for key in study.keys_in(repetition, speaker.language, method):
                        yield request(model, speaker, key)

    def _turn_lots(self) -> Iterator[tuple[Lot, Sequence[int]]]:
        for turn in self._study.turns:
            for method in self._study.methods:
                every = (0,) if method in self._exact else turn.repetitions
                if repetitions := every[bisect_left(every, self._repetitions.start) :]:
                    yield self._lot(turn, method), repetitions

    def lots(self) -> Iterator[tuple[Lot, Sequence[int]]]:
        alike = Counter((lot, each if isinstance(each, range) else tuple(each)) for lot, each in self._turn_lots())
        return ((_times(lot, count), repetitions) for (lot, repetitions), count in alike.items())


def _times(lot: Lot, count: int) -> Lot:
    follow_ups = tuple(_times(each, count) for each in lot.follow_ups)
    return Lot(lot.sample, lot.number * count, lot.prompt_size * count, lot.worst * count, follow_ups)


def _add(sums: list[int], size: int, bound: int, text: bytes) -> None:
    sums[0] += size
    sums[1] += bound
    sums[2] += text.count(_GAP)


def _whatever_the_order(question: Question) -> bytes:
    """The same for any two questions that some repetition could show alike."""
    form = question.form
    if form.method.reply != "pick":
        return form.method.name.encode() + question.text
    return escaped("\n".join([form.method.name, form.item.text[form.language].question, *sorted(form.labels)]))
