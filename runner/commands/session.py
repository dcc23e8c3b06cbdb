"""A spec or job file together with its run's folder: what running, a dry run and `plan` all begin with."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from providers.types import BatchApi, SetupError, Usage
from runner.engine.jobs import cost_of
from runner.engine.ledger import Ledger
from runner.engine.state import RunState
from runner.engine.work import Work
from runner.errors import InputError
from runner.log.files import holds_a_log, log_files, segment_of
from runner.log.history import History, lately_reached, replay
from runner.log.identity import split_job_id
from runner.log.locks import RunLocks
from runner.log.money import Account, Costs, dollars, read_costs
from runner.log.plans import OUTDATED
from runner.log.records import NANO
from runner.log.writer import Segment
from runner.planning.earlier import Earlier
from runner.planning.options import RunFlags
from runner.planning.plan import Plan, Scope, by_request
from runner.planning.roster import Roster, providers_for_batches
from runner.spec.model import RETRY_SECONDS
from runner.spec.table import LoadedTable, load_table

if TYPE_CHECKING:
    from runner.planning.estimate import CostEstimate
    from runner.spec.load import LoadedSpec


class JudgeJobs(NamedTuple):
    """A job file for a spec's judge, under that spec's providers and budget."""

    path: Path
    loaded: "LoadedSpec"


SpecSource = Path | Mapping[str, Any] | JudgeJobs
Notify = Callable[[str], None]

_JOB_FILE_SUFFIXES = (".jsonl", ".ndjson")


@contextmanager
def setup_errors() -> Iterator[None]:
    """Callers see one kind of error for bad input or set-up."""
    try:
        yield
    except SetupError as error:
        raise InputError(str(error)) from None


def _loaded(source: Path | Mapping[str, Any], repetitions: int | None) -> "LoadedSpec | LoadedTable":
    from runner.spec.load import load_spec

    return load_table(source) or load_spec(source, repetitions)


class Session:
    """Reads and checks; writes nothing but its lock. With `sending` false it takes no lock and downloads nothing."""

    def __init__(
        self,
        source: SpecSource,
        options: RunFlags,
        notify: Notify,
        stack: ExitStack,
        *,
        sending: bool,
        check_only: bool = False,
    ) -> None:
        self.options = options
        self.failed_before: set[str] = set()
        self._notify = notify
        self._told: set[str] = set()
        self._check_only = check_only
        self._last_replay: tuple[dict[int, int], Costs] = ({}, Costs())  # with the sizes that the call files had
        loaded = None
        if isinstance(source, Path) and source.suffix.lower() in _JOB_FILE_SUFFIXES:
            name, usd, self.retry_seconds = source.stem, options.budget, RETRY_SECONDS
        else:
            options.refuse_job_file_options()
            loaded = source.loaded if isinstance(source, JudgeJobs) else _loaded(source, options.repetitions)
            name, self.retry_seconds = loaded.name, loaded.spec.retry_seconds
            usd = loaded.spec.budget_usd if options.budget is None else options.budget
        self.cap = None if usd is None else int(Decimal(str(usd)) * NANO)
        self.folder = options.out or Path("outputs") / name
        self.locks = RunLocks(self.folder, notify)
        # A new run's folder is only made once its input has passed every check.
        resuming = holds_a_log(self.folder)
        if sending and resuming:
            stack.enter_context(self.locks.hold(options.shard))
        self.earlier = Earlier(self.folder)
        self._damage = self.earlier.plans.damage
        self.plan = self._plan(source, loaded, stack, sending, check_only)
        stack.callback(self.plan.roster.stop_local)
        if sending:
            self.check_ready()
            if not resuming:
                stack.enter_context(self.locks.hold(options.shard))
                self.earlier.money.refresh()

    def _plan(
        self,
        source: SpecSource,
        loaded: "LoadedSpec | LoadedTable | None",
        stack: ExitStack,
        sending: bool,
        check_only: bool,
    ) -> Plan:
        options, earlier = self.options, self.earlier
        providers = providers_for_batches(earlier) | (loaded.spec.providers if loaded else {})
        base = loaded.base if loaded else Path()
        roster = Roster(
            providers,
            base,
            earlier,
            self._notify,
            batch=options.batch,
            flex=options.flex,
            live=options.probe,
            download=sending,
        )
        if loaded and not isinstance(loaded, LoadedTable) and not isinstance(source, JudgeJobs):
            from runner.planning.study import StudyPlan

            return StudyPlan(loaded, roster, earlier, options.models, check_only)
        from runner.planning.job_file import JobFilePlan, open_spool

        source, judge = (source.path, source.loaded.spec.judge) if isinstance(source, JudgeJobs) else (source, None)
        table = None
        if isinstance(loaded, LoadedTable):
            from runner.planning.table_jobs import TableJobs

            source, table = loaded.path, TableJobs(loaded, roster)
            budget = loaded.spec.budget_usd if options.budget is None else options.budget
            options = replace(options, budget=budget, repetitions=options.repetitions or loaded.spec.repetitions)
        assert isinstance(source, Path)
        if options.probe:
            raise InputError("--probe is for a study. To try other jobs, run their first few, then all, in one folder.")
        if check_only:
            raise InputError("A job file or a table has no judge to check. Give a study's spec.")
        try:
            spool = stack.enter_context(open_spool(self.folder))
            read_all = not sending or bool(self._damage)
            return JobFilePlan(source, options, roster, earlier, spool, read_all=read_all, judge=judge, table=table)
        except OSError as error:
            raise InputError(
                f"Cannot keep a working copy of {source} beside {self.folder}: {error.strerror}."
            ) from None

    def check_ready(self, *, keys: bool = True) -> None:
        roster, batches = self.plan.roster, self.earlier.money.open_batches.values()
        with_batches = [intent.provider for intent in batches]
        if not self.options.allow_endpoint_change:
            providers = [*(member.record.provider for member in roster.members), *with_batches]
            self.earlier.refuse_changed_endpoints((name, roster.endpoint(name)) for name in providers)
        if keys:
            roster.require_keys([*(target.host.name for target in self.plan.targets), *with_batches])
        if self.cap is not None:
            roster.require_prices(self.plan.targets)
            if roster.obstacle_to_a_budget(self.plan.targets):  # it is none for a model with nothing left to ask
                scope = self._scope()
                busy = self.plan.work(self.history(scope), scope).targets
                if obstacle := roster.obstacle_to_a_budget(busy):
                    raise InputError(obstacle)
        self._check_open_batches()

    def _check_open_batches(self) -> None:
        money, shards = self.earlier.money, self.options.shard[1]
        if money.orphans:
            raise InputError(
                f"The record of batch {money.batch_ids[money.orphans[0]]} in {self.folder / 'log'} is damaged, so its "
                "jobs would be bought again. Restore the money file that `status` names, or write the batch off with "
                "`cancel --give-up`."
            )
        for intent in money.open_batches.values():
            if shards > 1 and intent.shard[1] != shards:
                raise InputError(
                    "This run has open batches from another number of shards. Collect them without --shard."
                )
            if self.cap is not None and bytes(intent.price) == b"null":
                raise InputError(
                    f"A batch of {intent.name} was sent with no price, so no budget can be held until it has ended. "
                    "Collect it with the spec as it was, or with `cancel`."
                )

    def history(self, scope: Scope, *, tokens: bool = False) -> History:
        sizes = self._call_sizes()
        unpriced_from = None if self.cap is None else self.earlier.money.reconciled_in
        self.plan.widen_links(max(scope.reached, lately_reached(self.folder)))
        while True:
            history = replay(self.folder, self.plan.links, self._damage, tokens=tokens, unpriced_from=unpriced_from)
            if not self.plan.widen_links(history.reached):
                break
        self._last_replay = sizes, history.costs
        for warning in self.earlier.plans.warnings():
            if warning not in self._told and warning != OUTDATED:  # this invocation logs its plan again
                self._told.add(warning)
                self._notify(f"Warning: {warning}")
        self._damage[:] = dict.fromkeys(self._damage)
        return history

    def known_costs(self, own: Segment | None) -> Mapping[Account, int]:
        """The log is not read again if only live calls in `own`, which must be whole, have been added to it."""
        (sizes, costs), now = self._last_replay, self._call_sizes()
        if own and own.number and not own.has_batches and sizes | {own.number: 0} == now | {own.number: 0}:
            return {**costs.known, own.number: own.live_cost}
        return (costs if sizes == now else read_costs(self.folder)).known

    def _call_sizes(self) -> dict[int, int]:
        return {segment_of(path): path.stat().st_size for path in log_files(self.folder, "calls")}

    def carried(self, history: History) -> int:
        """What the calls that were made before their model had a price cost at today's."""
        total = 0
        for batch, unpriced in enumerate(history.unpriced):
            for request in self.plan.requests(unpriced):
                tokens = unpriced[request.id]
                total += cost_of(request.target.price, Usage(tokens.input, tokens.output), bool(batch)) or 0
        return total

    def charged(self, history: History) -> int:
        """All that counts against the cap."""
        return sum(self.earlier.money.charges(history.costs.floors).values()) + self.carried(history)

    def work(self, ledger: Ledger, state: RunState) -> Work:
        ledger.money.refresh()  # before the calls: a batch that is closed by now has its results among them
        scope = self._scope(state.given_up, sending=True)
        history = self.history(scope)
        work = self.plan.work(history, scope)
        work.known = sum(history.costs.known.values())
        ledger.restore(history.costs.floors, self.carried(history))
        self.failed_before = history.failed
        state.cut, state.blank = work.cut, work.blank
        for request in self.plan.requests(history.over_limit if self.cap is not None else ()):
            if request.target.batch:
                reason = "its host has ignored the token limit, and a batch cannot be stopped half-way. Run it live."
                state.stop_model(request.target.name, reason)
        if not self._check_only:
            self._name_batches_left_out(state)
        self.plan.roster.start_local(work.targets)
        return work

    def _name_batches_left_out(self, state: RunState) -> None:
        money = self.earlier.money
        for token, intent in money.open_batches.items():
            if token in self._told:
                continue
            self._told.add(token)
            jobs = [split_job_id(job) for job in intent.jobs]
            planned = {request.id for request in self.plan.requests({request for request, _ in jobs})}
            if left_out := sum(
                request not in planned or repetition >= self.plan.repetitions for request, repetition in jobs
            ):
                state.notify(
                    f"Warning: open batch {money.batch_ids.get(token, token)} of {intent.name} has {left_out:,} of its "
                    f"{len(jobs):,} jobs outside the plan as it now stands. It is still billed, at most "
                    f"{dollars(intent.reserved)}. To stop it: culture-runner cancel {self.folder}"
                )

    def _scope(self, skip: Iterable[str] = (), *, sending: bool = False) -> Scope:
        batched = (job for intent in self.earlier.money.open_batches.values() for job in intent.jobs)
        return Scope(self.options.shard, by_request(skip), by_request(batched), sending, self.options.probe)

    def batch_api(self, provider: str, model: str, name: str) -> tuple[BatchApi, float]:
        return self.plan.roster.batch_api(provider, model, name)

    def estimate(self) -> tuple["CostEstimate", Work, History]:
        """Of what is neither done nor in an open batch."""
        from runner.planning.estimate import estimate

        scope = self._scope()
        history = self.history(scope, tokens=True)
        work = self.plan.work(history, scope)
        return estimate(self.plan, work, history), work, history
