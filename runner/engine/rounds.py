"""An invocation, round by round. Each round starts from the log, so a resume is just another round.

A live run is one round. With batches, a round ends when its wave is sent, and the next begins when a batch ends.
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
from runner.engine.jobs import Work
from runner.engine.lane import JudgeLane, Lane, QuestionLane
from runner.engine.ledger import Ledger
from runner.engine.live import LiveLoop
from runner.engine.state import TICK_SECONDS, RunState
from runner.log.history import ReplyReader
from runner.log.identity import split_job_id
from runner.log.writer import LogWriteError, Segment

_TICKS_A_SYNC = 5


class Source(Protocol):
    """Where a run's work comes from."""

    failed_before: set[str]

    def work(self, ledger: Ledger, skip: set[str], batched: set[str]) -> Work:
        """What is left, by the log as it stands, but for the jobs to skip and those in open batches."""

    def batch_api(self, provider: str, model: str, name: str) -> tuple[BatchApi, float]:
        """With the seconds between polls."""


@dataclass(frozen=True)
class Pace:
    concurrency: int
    retry_seconds: float
    wait: bool  # for batches to end


class Engine:
    def __init__(self, source: Source, segment: Segment, ledger: Ledger, state: RunState, pace: Pace) -> None:
        self._source = source
        self._segment = segment
        self._ledger = ledger
        self._state = state
        self._pace = pace
        self._collector = Collector(source.batch_api, segment, ledger, state, pace.retry_seconds)
        self._sender = Sender(self._collector, ledger, state, segment)

    async def run(self, on_tick: Callable[[], None]) -> None:
        live = LiveLoop(self._segment, self._ledger, self._state, self._pace.concurrency, self._pace.retry_seconds)
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(self._tick, live, on_tick, group.cancel_scope)
                group.start_soon(self._sync)
                try:
                    await self._rounds(live)
                except LogWriteError as error:
                    self._state.disk_error = str(error)
                group.cancel_scope.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            with suppress(LogWriteError):  # the last lease on disk still covers everything
                self._ledger.release()
            await live.close()
            await self._collector.close()

    async def _tick(self, live: LiveLoop, on_tick: Callable[[], None], everything: anyio.CancelScope) -> None:
        while self._state.halt.count < 2:
            await anyio.sleep(TICK_SECONDS)
            live.tick()
            on_tick()
        everything.cancel()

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
            # A run that sends no batches first collects those that are open, before it asks anything live.
            if not collector.open or any(target.batch for target in work.targets):
                sent = await self._round(work, live)
            else:
                sent = False
            if not collector.open and not sent:
                return
            if collector.open and not (self._pace.wait and await collector.until_one_closes()):
                return

    def _work(self) -> Work:
        batched = {job for intent in self._collector.open for job in intent.jobs}
        work = self._source.work(self._ledger, self._state.given_up, batched)
        self._state.done = work.done.total()
        self._state.total = self._state.done + work.left
        return work

    async def _round(self, work: Work, live: LiveLoop) -> bool:
        """Gives whether a batch was tried, so that another round is due."""
        self._state.out_of_money = False
        self._ledger.held = work.held
        with closing(ReplyReader(self._segment.run)) as replies:
            questions = [QuestionLane(queue) for queue in work.queues if queue.pending]
            judge = JudgeLane(work.judge, self._ledger, replies) if work.judge else None
            for follow_up in work.follow_ups:
                assert judge is not None
                judge.add(*follow_up)
            work.follow_ups.clear()
            lanes: list[Lane] = [*questions, judge] if judge else [*questions]
            admission = Admission(questions, self._ledger, self._state)
            admit = self._admit_first(admission, lanes)
            tries = self._sender.tries
            async with anyio.create_task_group() as group:
                group.start_soon(self._sender.send, [lane for lane in questions if lane.target.batch])
                live_lanes = [lane for lane in lanes if not lane.target.batch]
                await live.run(live_lanes, judge, self._source.failed_before, admit)
            if judge and judge.target.batch:
                await self._sender.send([judge])
            return self._sender.tries > tries

    def _admit_first(self, admission: Admission, lanes: list[Lane]) -> Callable[[bool], bool]:
        """Admit the round's first work, and give the rule by which the live loop admits more."""
        batched = [lane for lane in lanes if lane.target.batch and not self._state.is_stopped(lane.target)]
        if batched and not self._admit_wave(admission, lanes):
            return lambda drained: False
        if any(not lane.judging for lane in batched):
            return lambda drained: False

        def admit(drained: bool) -> bool:
            if admission.exhausted:
                return False
            if not drained:
                admission.admit_what_fits()
            elif any(lane.size for lane in batched):
                return False  # verdicts go first: what they do not spend decides how much more fits
            else:
                admission.admit_next()
            return True

        return admit

    def _admit_wave(self, admission: Admission, lanes: list[Lane]) -> bool:
        """Gives whether new repetitions may start in this round."""
        ledger = self._ledger
        if admission.all_fits():
            admission.admit_what_fits()
            return True
        if self._collector.open:
            # Finish the wave that is out; the next one is sized when its money has come back.
            jobs = (job for intent in self._collector.open for job in intent.jobs)
            admission.admit_up_to(max(split_job_id(job)[1] for job in jobs))
            return False
        if ledger.cap is not None and ledger.free < ledger.cap / SMALLEST_WAVE_SHARE:
            self._state.out_of_money = True
            return False
        admission.admit_what_fits()
        if not admission.exhausted and not any(lane.size for lane in lanes if not lane.judging):
            admission.admit_next()
        return True
