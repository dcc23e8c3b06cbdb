"""`--probe`: one call of each method to each model, with the judge's calls that follow, set against our estimates."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from providers.types import Usage
from runner.answers.study import read_study, spelled
from runner.commands.execute import Outcome, execute
from runner.commands.session import Notify, Session, setup_errors
from runner.engine.jobs import cost_of
from runner.log.history import History
from runner.log.plans import read_plans
from runner.log.records import Result
from runner.planning.estimate import CostEstimate, Usages, estimate
from runner.planning.options import RunFlags
from runner.planning.study import StudyPlan


@dataclass(frozen=True, kw_only=True)
class ProbeCall:
    model: str
    asked: str
    result: Result | None
    reading: str
    guess: Usage  # as a dry run makes it with no reply to go by
    guessed_cost: int | None


@dataclass(frozen=True, kw_only=True)
class ProbeReport:
    outcome: Outcome
    calls: list[ProbeCall]
    uncalled_judges: list[str]
    refused: list[tuple[str, str, str]]  # model, setting and reason
    guessed_rest: CostEstimate  # of what is left of the study
    rest: CostEstimate  # the same, by the replies in the log


def probe(spec: Path, options: RunFlags, notify: Notify) -> ProbeReport:
    outcome = execute(spec, options, notify)
    with setup_errors(), ExitStack() as stack:
        session = Session(spec, replace(options, probe=False), lambda note: None, stack, sending=False)
        plan = session.plan
        assert isinstance(plan, StudyPlan)
        rest, work, _ = session.estimate()
        calls = list(_calls(plan, outcome.folder, Usages(plan, History(), work.judges)))
        called = {call.model for call in calls}
        return ProbeReport(
            outcome=outcome,
            calls=calls,
            uncalled_judges=[judge.name for judge in work.judges if judge.name not in called],
            refused=[
                (member.target.name, setting, reason)
                for member in plan.roster.members
                for setting, reason in member.record.ineffective.items()
            ],
            guessed_rest=estimate(plan, work, History()),
            rest=rest,
        )


def _calls(plan: StudyPlan, run: Path, usages: Usages) -> Iterator[ProbeCall]:
    planned = read_plans(run)
    manifest = planned.study()
    for judge, record in enumerate(manifest.judges.values() or [None]):
        cells = [
            msgspec.structs.replace(cell, repetitions=(0,), judge_requests=cell.chains[judge] if cell.chains else ())
            for cell in plan.probes()
        ]
        probed = msgspec.structs.replace(manifest, design=None, cells=cells, judge=record)
        study = read_study(replace(planned, manifest=probed))
        replies, verdicts = (study.calls.lines.results(study.rows[name]) for name in ("record", "judge_record"))
        for row, result, verdict in zip(spelled(study.rows).to_dicts(), replies, verdicts, strict=True):
            asked = f"{row['method']}, {row['item']}"
            reply = _call(plan, usages, row["request"], asked, result, _reading(row))
            if not judge:
                yield reply
            if verdict:
                about = f"{reply.model}'s reply to {asked}"
                yield _call(plan, usages, verdict.request, about, verdict, _reading(row), reply.guess.output)


def _call(
    plan: StudyPlan, usages: Usages, request: str, asked: str, result: Result | None, reading: str, quoted: int = 0
) -> ProbeCall:
    [encoded] = plan.requests([request])
    guess, _ = usages.of(encoded, quoted)
    return ProbeCall(
        model=encoded.target.name,
        asked=asked,
        result=result,
        reading=reading,
        guess=guess,
        guessed_cost=cost_of(encoded.target.price, guess, batch=False),
    )


def _reading(row: dict[str, Any]) -> str:
    if row["outcome"] == "answered":
        order = row["option_order"] or []
        mapped = ", and mapped back from the order shown" * (order != sorted(order))
        return f"option {', '.join(map(str, row['answer']))}, by the {row['read_by']}{mapped}"
    why = row["error"] or row["reason"]
    return f"{row['outcome']} ({why})" if why else str(row["outcome"])
