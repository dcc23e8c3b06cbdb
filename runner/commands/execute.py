"""Running or resuming a spec or job file, up to the log."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from runner.commands.event_loop import connections_allowed, run_loop
from runner.commands.session import Notify, Session, SpecSource, setup_errors
from runner.engine.ledger import Ledger
from runner.engine.rounds import Engine, Pacing
from runner.engine.state import Halt, RunState
from runner.log.files import LogWriteError
from runner.log.index import no_checksums, unsealed_files
from runner.log.locks import Shard
from runner.log.money import Spend, dollars
from runner.log.writer import Segment, encode_line
from runner.planning.options import RunFlags

_MOST_FAILURES_SHOWN = 5


@dataclass(frozen=True)
class Outcome:
    folder: Path
    shard: Shard  # the counts of jobs are this shard's; `spend` is the whole run's
    is_study: bool
    judge_id: str | None
    done: int
    total: int
    answered: int  # in this invocation
    cut: int  # replies that did not come to their end
    blank: int  # replies without text that are no refusals
    spend: Spend
    unpriced: list[str]  # models whose calls are not in `spend`
    problems: list[str]  # why the run is not complete
    interrupted: bool
    has_tables: bool  # whether tables can and should be written now


def execute(
    source: SpecSource,
    options: RunFlags,
    notify: Notify,
    *,
    halt: Halt | None = None,
    on_tick: Callable[[RunState], None] = lambda state: None,
    check_only: bool = False,
) -> Outcome:
    with setup_errors(), ExitStack() as stack:
        session = Session(source, options, notify, stack, sending=True, check_only=check_only)
        money, state = session.earlier.money, RunState(notify, halt or Halt())
        session.locks.halted = lambda: state.halt.count > 0
        if unsealed := unsealed_files(session.folder):
            notify(no_checksums(len(unsealed)))
        for note in session.plan.roster.notes:
            notify(note)
        if session.cap is None and (cap_before := money.spend({}).cap) is not None:
            notify(f"Warning: this run had a budget of {dollars(cap_before)}, and now has none.")
        with closing(Segment(session.folder, options.shard, session.cap, session.locks)) as segment:
            try:
                _log_plan(session, segment)
            except LogWriteError as error:
                state.disk_error = str(error)
            else:
                pacing = Pacing(_concurrency(session, notify), session.retry_seconds, options.wait)
                engine = Engine(session, segment, Ledger(session.cap, segment, money), state, pacing)
                run_loop(partial(engine.run, partial(on_tick, state)), state.halt)
        money.refresh()
        spend = money.spend(session.known_costs(None if state.disk_error else segment))
        return Outcome(
            folder=session.folder,
            shard=options.shard,
            is_study=session.plan.is_study,
            judge_id=session.plan.judge_id,
            done=state.done,
            total=state.total,
            answered=state.answered,
            cut=state.cut,
            blank=state.blank,
            spend=replace(spend, cap=session.cap),
            unpriced=[target.name for target in session.plan.targets if target.price is None],
            problems=list(_problems(session, state)),
            interrupted=state.halt.count > 0,
            has_tables=session.plan.has_tables and not state.halt.count and not state.disk_error,
        )


def _log_plan(session: Session, segment: Segment) -> None:
    """The manifest comes last, so that all it names is there before it."""
    with session.locks.turn():
        segment.write_plan(lines for lines in session.plan.records() if lines)
        segment.write_plan([encode_line(manifest) for manifest in session.plan.manifests()])


def _concurrency(session: Session, notify: Notify) -> int:
    wanted = session.options.concurrency
    providers = len({target.host.name for target in session.plan.targets}) or 1
    allowed = max(1, connections_allowed(wanted * providers) // providers)
    if allowed < wanted:
        notify(f"Warning: the open-file limit (ulimit -n) allows {allowed} calls in flight, not {wanted}.")
    return allowed


def _problems(session: Session, state: RunState) -> Iterator[str]:
    if state.disk_error:
        yield state.disk_error if state.halt.count else f"{state.disk_error} Make room and run again."
    shard = session.options.shard
    batches = [
        intent for intent in session.earlier.money.open_batches.values() if shard[1] == 1 or intent.shard == shard
    ]
    if batches:
        jobs = sum(len(intent.jobs) for intent in batches)
        yield f"Open batches: {len(batches)}, with {jobs:,} jobs. The same command collects them."
    if state.halt.count:
        yield "Interrupted. The same command resumes."
    elif state.done < state.total or state.first_calls.any_burnt_out:
        causes = list(_causes(session, state, bool(batches)))
        yield from causes if causes or batches or state.disk_error else ["Jobs are left. The same command resumes."]


def _causes(session: Session, state: RunState, batches_open: bool) -> Iterator[str]:
    for name, reason in state.stopped_providers.items():
        yield f"Provider {name} was stopped: {reason}"
    for name, reason in state.stopped_models.items():
        yield f"Stopped {name}: {reason}"
    if state.failures:
        yield f"Failed jobs: {state.failures.total():,}. The same command tries them again."
        for message, count in state.failures.most_common(_MOST_FAILURES_SHOWN):
            yield f"  {count:,} of {message}"
    if state.out_of_money and (damage := session.earlier.money.unknowable):
        yield (
            f"Stopped, as the run's spend cannot be known, so no budget can be held. {damage} Restore that file, or "
            f"look up what the provider has billed for this run, and give it with: {reconcile_command(session.folder)}"
        )
    elif state.out_of_money and session.cap is not None and not batches_open:
        yield _cost_of_finishing(session, state, session.cap)


def _cost_of_finishing(session: Session, state: RunState, cap: int) -> str:
    estimate, work, history = session.estimate()
    spend = session.earlier.money.spend(history.costs.known)
    spent = f"the budget of {dollars(cap)}, with {dollars(spend.known)} known to be spent"
    if spend.uncertain:
        spent += f" and {dollars(spend.uncertain)} uncertain"
    if carried := session.carried(history):
        spent += f" and {dollars(carried)} for calls from before there was a price"
    finishing = "Finishing" if session.options.shard[1] == 1 else "Finishing this shard"
    cost = f"{finishing} would cost about {dollars(estimate.expected)} more, and at most {dollars(estimate.ceiling)}."
    if any(state.is_stopped(request.target) for request, _, _ in work.follow_ups):
        return f"The rest of {spent}, is kept for the verdicts that are waiting. {cost}"
    in_batches = ", or spend the rest live: a wave of batches needs a tenth of it free" if work.uses_batches else ""
    stopped = f"Stopped by {spent}. {cost} Raise the budget to resume{in_batches}."
    if not spend.uncertain:
        return stopped
    return (
        f"{stopped} The uncertain part is a worst case. To get back what was not billed, look up the provider's own "
        f"figure for this run, and give it with: {reconcile_command(session.folder)}"
    )


def reconcile_command(run: Path) -> str:
    return f"culture-runner reconcile {run} --billed USD"
