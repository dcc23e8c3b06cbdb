"""An invocation, round by round. Each round starts from the log, so a resume is just another round.

A live run is one round, or one for each stage of a plan that grows. With batches, a round ends when its wave is sent,
and the next begins when a batch ends.
"""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Protocol

import anyio
import anyio.to_thread

from providers.types import BatchApi
from runner.engine.admission import Admission
from runner.engine.batch_collect import Collector
from runner.engine.batch_send import SMALLEST_WAVE_SHARE, Sender
from runner.engine.lane import FollowUps, Lane, QuestionLane
from runner.engine.ledger import Ledger
from runner.engine.live import LiveLoop
from runner.engine.state import TICK_SECONDS, RunState
from runner.engine.work import Work
from runner.log.files import LogWriteError
from runner.log.history import ReplyReader
from runner.log.writer import Segment, encode_line

_TICKS_A_SYNC = 5


class WorkSource(Protocol):
    """Where a run's work comes from."""

    failed_before: set[str]

    def work(self, ledger: Ledger, state: RunState) -> Work:
        """What is left, by the log as it stands, but for the jobs given up on and those in open batches."""

    def batch_api(self, provider: str, model: str, name: str) -> tuple[BatchApi, float]:
        """With the seconds between polls."""


@dataclass(frozen=True)
class Pacing:
    concurrency: int
    retry_seconds: float
    wait: bool  # for batches to end


class Engine:
    def __init__(self, source: WorkSource, segment: Segment, ledger: Ledger, state: RunState, pacing: Pacing) -> None:
        self._source = source
        self._segment = segment
        self._ledger = ledger
        self._state = state
        self._pacing = pacing
        self._collector = Collector(source.batch_api, segment, ledger, state, pacing.retry_seconds)
        self._sender = Sender(self._collector, ledger, state, segment)

    async def run(self, on_tick: Callable[[], None]) -> None:
        live = LiveLoop(self._segment, self._ledger, self._state, self._pacing.concurrency, self._pacing.retry_seconds)
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(self._tick, live, on_tick)
                group.start_soon(self._sync)
                try:
                    await self._rounds(live)
                except LogWriteError as error:
                    self._state.disk_error = str(error)
                group.cancel_scope.cancel()
        finally:
            self._collector.warn_of_short_keeping()
            with suppress(LogWriteError):  # the last lease on disk still covers everything
                self._ledger.release()
            with anyio.CancelScope(shield=True):
                await live.close()
                await self._collector.close()

    async def _tick(self, live: LiveLoop, on_tick: Callable[[], None]) -> None:
        while True:
            await anyio.sleep(TICK_SECONDS)
            live.tick()
            on_tick()

    async def _sync(self) -> None:
        while True:
            await anyio.sleep(TICK_SECONDS * _TICKS_A_SYNC)
            try:
                await anyio.to_thread.run_sync(self._segment.sync)
                self._ledger.review()
            except LogWriteError as error:
                self._state.disk_error = str(error)

    async def _rounds(self, live: LiveLoop) -> None:
        collector, state = self._collector, self._state
        await collector.collect()
        while True:
            work = self._work()
            if not state.sending:
                return
            before = self._progress()
            # A run that sends no batches first collects those that are open, before it asks anything live.
            if work.uses_batches or not collector.open:
                await self._round(work, live)
            if collector.open:
                if not (self._pacing.wait and await collector.until_one_closes()):
                    return
            elif self._progress() == before or not (
                work.uses_batches or work.unsettled or self._shares_the_last_money()
            ):
                return
            await collector.let_the_queue_drain()

    def _shares_the_last_money(self) -> bool:
        """Then the log must say how far the other shards have come."""
        return self._state.out_of_money and self._segment.shard[1] > 1

    def _progress(self) -> tuple[int, ...]:
        """Changes with anything that may let another wave go."""
        state = self._state
        stopped = len(state.stopped_models) + len(state.stopped_providers)
        return self._sender.tries, state.answered, len(state.given_up), stopped

    def _work(self) -> Work:
        work = self._source.work(self._ledger, self._state)
        if work.manifests:
            self._segment.write_plan(map(encode_line, work.manifests))
        self._state.done = work.done.total()
        self._state.total = self._state.done + max(work.left, work.unsettled)
        return work

    async def _round(self, work: Work, live: LiveLoop) -> None:
        self._state.out_of_money = False
        self._ledger.held = work.held
        with closing(ReplyReader(self._segment.run)) as replies:
            questions = [QuestionLane(queue) for queue in work.queues if queue.repetitions]
            follow_ups = FollowUps(work, self._ledger, replies)
            lanes: list[Lane] = [*questions, *follow_ups.lanes.values()]
            admission = Admission(work, questions, self._ledger, self._state)
            self._admit_first(admission, work, lanes)
            async with anyio.create_task_group() as group:
                group.start_soon(self._sender.send, [lane for lane in questions if lane.target.batch])
                live_lanes = [lane for lane in lanes if not lane.target.batch]
                await live.run(live_lanes, follow_ups, self._source.failed_before, admission)
            await self._sender.send(follow_ups.batched())

    def _admit_first(self, admission: Admission, work: Work, lanes: list[Lane]) -> None:
        """Where batches are involved, questions go in one wave a round. Otherwise the live loop admits as it goes."""
        going = [lane for lane in lanes if not self._state.is_stopped(lane.target)]
        batched = [lane for lane in going if lane.target.batch]
        if batched or self._collector.open:
            opened = self._admit_wave(admission, work, going)
            if not opened or any(not lane.judging for lane in batched):
                admission.close()

    def _admit_wave(self, admission: Admission, work: Work, lanes: list[Lane]) -> bool:
        """Gives whether new repetitions may start in this round."""
        if admission.admit_if_all_fits():
            return True
        admission.admit_if_all_fits(work.begun)
        # A new wave is sized once the money that is out has come back.
        if self._collector.open or any(lane.judging and lane.size and not lane.target.batch for lane in lanes):
            return False
        if self._ledger.free < (self._ledger.cap or 0) / SMALLEST_WAVE_SHARE:
            self._state.out_of_money = True
            return False
        admission.admit_what_fits()
        if not admission.exhausted and not any(lane.size for lane in lanes if not lane.judging):
            admission.admit_one_more()
        return True
