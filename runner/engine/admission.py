"""Which repetitions the budget lets in. All models get each one together, so a stopped run is balanced."""

import math
from bisect import bisect_left
from collections import deque
from itertools import accumulate

from runner.engine.lane import QuestionLane
from runner.engine.ledger import Ledger
from runner.engine.state import RunState
from runner.engine.work import Work


class Admission:
    def __init__(self, work: Work, lanes: list[QuestionLane], ledger: Ledger, state: RunState) -> None:
        self._lanes = lanes
        self._ledger = ledger
        self._state = state
        self._ahead = deque(sorted({repetition for lane in lanes for repetition in lane.queue.repetitions}))
        self._next_claims: dict[QuestionLane, int] = {}
        self._admitted = work.claims_done
        self._spent_before = ledger.spent - work.known
        # Other shards' claims, as running totals by repetition.
        self._their_repetitions = sorted(work.elsewhere)
        self._their_claims = [0, *accumulate(work.elsewhere[repetition] for repetition in self._their_repetitions)]
        self._charged_elsewhere_before = ledger.charged_elsewhere

    @property
    def exhausted(self) -> bool:
        return not self._ahead

    def close(self) -> None:
        """Admit no more in this round."""
        self._ahead.clear()

    def admit_what_fits(self) -> None:
        """Admit each repetition whose worst case fits beside that of everything admitted before it."""
        while self._ahead:
            if sum(lane.owed + self._next_claim(lane) for lane in self._going()) > self._free_for(self._ahead[0]):
                return
            self._admit()

    def admit_one_more(self) -> bool:
        """Though it may not fit: the ledger still checks each call. Not if other shards need the rest to catch up."""
        if self._free_for(self._ahead[0]) < min(0, self._ledger.free):
            return False
        self._admit()
        return True

    def admit_if_all_fits(self, last: float = math.inf) -> bool:
        """Every repetition up to `last`, or none."""
        wanted = [repetition for repetition in self._ahead if repetition <= last]
        if wanted and self._ledger.cap is not None:
            claims = sum(lane.owed + sum(map(lane.queue.claim_of, wanted)) for lane in self._going())
            if claims > self._free_for(wanted[-1]):
                return False
        for _ in wanted:
            self._admit()
        return True

    def _admit(self) -> None:
        for lane in self._going():
            self._admitted += self._next_claim(lane)
            lane.admit(self._ahead[0], self._next_claim(lane))
        self._ahead.popleft()
        self._next_claims.clear()

    def _free_for(self, repetition: int) -> float:
        """Less what other shards need to get as far, at the share of its claim that a job has cost so far."""
        ledger = self._ledger
        claims = self._their_claims[bisect_left(self._their_repetitions, repetition)]
        if not claims:
            return ledger.free
        spent = ledger.spent - self._spent_before
        ended = self._admitted - sum(lane.owed for lane in self._lanes) - ledger.in_flight - ledger.held
        share = spent / ended if 0 < spent < ended else 1
        return ledger.free - max(0, claims * share - (ledger.charged_elsewhere - self._charged_elsewhere_before))

    def _going(self) -> list[QuestionLane]:
        return [lane for lane in self._lanes if not self._state.is_stopped(lane.target)]

    def _next_claim(self, lane: QuestionLane) -> int:
        if lane not in self._next_claims:
            self._next_claims[lane] = lane.queue.claim_of(self._ahead[0])
        return self._next_claims[lane]
