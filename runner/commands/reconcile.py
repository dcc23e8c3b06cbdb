"""`reconcile`: the providers' own figures take the place of all that a run is charged so far."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from runner.errors import InputError, OutputError
from runner.files.messages import folded, quoted
from runner.grid.requests import RunRequests
from runner.log.files import SEGMENT_SPAN, LogWriteError, require_run
from runner.log.locks import WHOLE_RUN, RunLocks
from runner.log.money import Costs, Money, Reconciled, Spend, dollars, read_calls, read_money
from runner.log.plans import Planned, read_plans
from runner.log.records import NANO, LogHeader
from runner.log.writer import Segment

_HALF_A_CENT = NANO // 200


def reconcile(
    run: Path, billed: Sequence[tuple[str, float]], notify: Callable[[str], None], *, force: bool = False
) -> tuple[Spend, Spend]:
    """`billed` has each provider's name, which may be empty if there is one, and USD. Gives spend before and after."""
    require_run(run)
    locks = RunLocks(run, notify)
    with locks.hold(WHOLE_RUN):
        planned, costs = read_plans(run), Costs()
        money = read_money(run, planned.damage)
        known = _known_by_provider(planned, money, costs)
        figures = _by_provider(billed, planned, known)
        before = money.spend(costs.known)
        if not force:
            for provider, figure in figures.items():
                _question(figure, known[provider], f" at {provider}" if len(figures) > 1 else "")
            _question(sum(figures.values()), known.total(), "")
            figures = {provider: max(figure, known[provider]) for provider, figure in figures.items()}
        if not (before.unknowable or any(model.price is None for model in planned.models)):
            _note_excess(sum(figures.values()), before.total, notify)
        if money.open_batches:
            notify("Open batches stay reserved, and are charged when they end. The figure should leave them out.")
        accounts = {*money.closed_batches, *costs.floors} - {*money.open_batches, *money.orphans}
        ended = sorted(account for account in accounts if isinstance(account, str))
        try:
            with closing(Segment(run, cap=before.cap, locks=locks)) as segment:
                segment.write_money(Reconciled(figures, ended, round(time.time(), 3)))
        except LogWriteError as error:
            raise OutputError(str(error)) from error
        money.refresh()
        return before, money.spend(costs.known)


def _known_by_provider(planned: Planned, money: Money, costs: Costs) -> Counter[str]:
    """Without open batches. What cannot be traced to a provider, its request being lost, has an empty name."""
    provider_of = lru_cache(1 << 16)(RunRequests(planned).provider_of)
    known = Counter(money.reconciled.billed)
    for positions, records in read_calls(planned.run, planned.damage, costs):
        for at, record in zip(positions, records, strict=True):
            if type(record) is LogHeader or not record.cost or record.batch in money.open_batches:
                continue
            if not money.is_reconciled(record.batch or at // SEGMENT_SPAN):
                known[provider_of(record.request) or ""] += record.cost
    return known


def _by_provider(billed: Sequence[tuple[str, float]], planned: Planned, known: Counter[str]) -> dict[str, int]:
    """A provider that is left out would have its uncertain calls forgiven, so all that charge must be there."""
    charging = {model.provider for model in planned.models if not model.price or model.price.worst(1, 1, False)}
    charging |= {provider for provider, amount in known.items() if provider and amount}
    spelling = {folded(provider): provider for provider in (*planned.providers, *charging)}
    if len(charging or planned.providers) <= 1:
        spelling[""] = min(charging or planned.providers, default="")
    figures = {spelling.get(folded(name), name): round(usd * NANO) for name, usd in billed}
    example = " ".join(f"--billed {provider}=USD" for provider in sorted(charging))
    # Damage may have lost the very name of a provider.
    if not planned.damage and (strangers := figures.keys() - {"", *spelling.values()}):
        raise InputError(f"This run has no provider {quoted(min(strangers))}. Give {example or '--billed USD'}.")
    if ("" in figures and charging) or not charging <= figures.keys() or len(figures) < len(billed):
        raise InputError(f"Give one figure for each provider that this run may have paid, even if it is 0: {example}.")
    return figures


def _question(figure: int, known: int, where: str) -> None:
    """A bill is rounded to the cent."""
    if figure < known - min(_HALF_A_CENT, known // 10):
        raise InputError(
            f"{dollars(figure)} is below the {dollars(known)} that this run is known to have cost{where}, so nothing "
            "was recorded. A provider's page can lag by hours, and the figure must cover the whole run. If it is "
            "right, as with a discount or a price that was set too high, add --force."
        )


def _note_excess(figure: int, most: int, notify: Callable[[str], None]) -> None:
    if figure > most + _HALF_A_CENT:
        notify(
            f"Warning: that is more than the {dollars(most)} that the log allows for. Either the figure includes other "
            "work, or a `price` is too low, and then a budget cannot be held."
        )
