"""Which repetitions the budget lets in. All models get each one together, so a stopped run is balanced."""

from collections import deque

from runner.engine.lane import QuestionLane
from runner.engine.ledger import Ledger
from runner.engine.state import RunState


class Admission:
    def __init__(self, lanes: list[QuestionLane], ledger: Ledger, state: RunState) -> None:
        self._lanes = lanes
        self._ledger = ledger
        self._state = state
        self._ahead = deque(sorted({repetition for lane in lanes for repetition in lane.queue.pending}))
        self._next_claims: dict[QuestionLane, int] = {}

    @property
    def exhausted(self) -> bool:
        return not self._ahead

    def admit_what_fits(self) -> None:
        """Admit each repetition whose worst case fits beside that of everything admitted before it."""
        while self._ahead:
            lanes = self._going()
            if sum(lane.owed + self._next_claim(lane) for lane in lanes) > self._ledger.free:
                return
            self.admit_next()

    def admit_next(self) -> None:
        """Admit one repetition though it may not fit. The ledger still checks each call."""
        for lane in self._going():
            lane.admit(self._ahead[0], self._next_claim(lane))
        self._ahead.popleft()
        self._next_claims.clear()

    def admit_up_to(self, repetition: int) -> None:
        while self._ahead and self._ahead[0] <= repetition:
            self.admit_next()

    def all_fits(self) -> bool:
        if self._ledger.cap is None:
            return True
        claims = (lane.owed + sum(map(lane.queue.claim_of, self._ahead)) for lane in self._going())
        return sum(claims) <= self._ledger.free

    def _going(self) -> list[QuestionLane]:
        return [lane for lane in self._lanes if not self._state.is_stopped(lane.target)]

    def _next_claim(self, lane: QuestionLane) -> int:
        if lane not in self._next_claims:
            self._next_claims[lane] = lane.queue.claim_of(self._ahead[0])
        return self._next_claims[lane]
