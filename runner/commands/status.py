"""How a run stands, from its log alone. Safe while it runs."""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path

from msgspec import Struct

from runner.grid import grid_of
from runner.grid.cells import Grid
from runner.judge.chain import StudyLinks
from runner.log.history import History, replay
from runner.log.identity import split_job_id
from runner.log.index import unsealed_files
from runner.log.locks import RunLocks
from runner.log.manifest import JobsManifest, StudyManifest
from runner.log.money import Spend, read_money
from runner.log.plans import Planned, read_plans
from runner.log.records import NANO


class OpenBatch(Struct):
    id: str | None  # None until the provider is known to have it
    provider: str
    model: str
    jobs: int
    reserved_usd: float
    sent_at: float


class Status(Struct):
    name: str
    running: bool
    complete: bool
    jobs: int  # questions, or a job file's lines, times repetitions
    done: int
    failed: int
    pending: int
    verdicts_done: int
    verdicts_waiting: int
    known_usd: float
    uncertain_usd: float
    reserved_usd: float
    budget_usd: float | None
    open_batches: list[OpenBatch]
    damage: list[str]
    reconciled_usd: float | None  # the part of `known_usd` that is the providers' own figures
    spend_unknown: bool  # money records are lost, so more may have been spent
    files_without_checksums: int

    def spend(self) -> Spend:
        def nano(usd: float | None) -> int | None:
            return None if usd is None else round(usd * NANO)

        known, uncertain, reserved = (nano(usd) or 0 for usd in (self.known_usd, self.uncertain_usd, self.reserved_usd))
        return Spend(known, uncertain, reserved, nano(self.budget_usd), nano(self.reconciled_usd), self.spend_unknown)


def status(run: Path, notify: Callable[[str], None] = lambda message: None) -> Status:
    planned = read_plans(run)
    running = False
    with suppress(OSError):  # a folder that is read-only
        running = bool(RunLocks(run, notify).running())
    links = StudyLinks(grid_of(planned.manifest)) if isinstance(planned.manifest, StudyManifest) else None
    history = replay(run, links, planned.damage)
    money = read_money(run, planned.damage)
    spend = money.spend(history.costs.known)
    wanted, done, number_of = _requests(planned, links, history)
    jobs = sum(map(int.bit_count, wanted))
    left = [bits & ~ended for bits, ended in zip_longest(wanted, done, fillvalue=0)]
    n_left = sum(map(int.bit_count, left))
    given_up = ((number_of(request), repetition) for request, repetition in map(split_job_id, history.failed))
    failed = sum(left[number] >> repetition & 1 for number, repetition in given_up if number is not None)
    batches = [
        OpenBatch(money.batch_ids.get(token), at.provider, at.model, len(at.jobs), at.reserved / NANO, at.at)
        for token, at in money.open_batches.items()
    ]
    return Status(
        name=planned.manifest.name if planned.manifest else run.name,
        running=running,
        complete=bool(jobs)
        and not (n_left or history.waiting or batches or planned.unsettled or planned.may_be_outdated),
        jobs=jobs,
        done=jobs - n_left,
        failed=failed,
        pending=n_left - failed,
        verdicts_done=sum(map(int.bit_count, chain.from_iterable(history.judged.values()))),
        verdicts_waiting=history.calls_waiting,
        known_usd=spend.known / NANO,
        uncertain_usd=spend.uncertain / NANO,
        reserved_usd=spend.reserved / NANO,
        budget_usd=None if spend.cap is None else spend.cap / NANO,
        open_batches=batches,
        damage=planned.warnings(),
        reconciled_usd=None if spend.reconciled is None else spend.reconciled / NANO,
        spend_unknown=spend.unknowable,
        files_without_checksums=len(unsealed_files(run)),
    )


def _requests(
    planned: Planned, links: StudyLinks[Grid] | None, history: History
) -> tuple[list[int], list[int], Callable[[str], int | None]]:
    """By number, a bit for each repetition that is wanted, and for each that is done. Then a request's number."""
    if links:
        return links.repetitions, history.answered, links.number_of
    if not isinstance(jobs := planned.manifest, JobsManifest):
        return [], [], lambda request: None
    numbers = {request: number for number, request in enumerate(dict.fromkeys(jobs.requests.split()))}
    every = (1 << jobs.repetitions) - 1
    return [every] * len(numbers), [history.done.get(request, 0) for request in numbers], numbers.get
