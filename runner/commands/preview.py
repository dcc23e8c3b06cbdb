"""Looking before paying: `--dry-run` and `plan`. Neither needs a key, sends or writes."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import orjson

from runner.commands.session import Notify, Session, setup_errors
from runner.errors import InputError
from runner.log.identity import job_id, seed_of
from runner.log.money import Spend
from runner.planning.estimate import CostEstimate
from runner.planning.options import RunFlags
from runner.planning.study import StudyPlan


@dataclass(frozen=True)
class Preview:
    folder: Path
    estimate: CostEstimate
    done: int
    repetitions: int
    spend: Spend
    cap: int | None
    charged: int  # all that counts against the cap so far
    endpoints: dict[str, str]
    batched_jobs: int
    notes: list[str]


def dry_run(source: Path, options: RunFlags, notify: Notify) -> Preview:
    with setup_errors(), ExitStack() as stack:
        session = Session(source, options, notify, stack, sending=False)
        session.check_ready(keys=False)
        estimate, work, history = session.estimate()
        roster, money = session.plan.roster, session.earlier.money
        spend = money.spend(history.costs.known)
        return Preview(
            folder=session.folder,
            estimate=estimate,
            done=work.done.total(),
            repetitions=session.plan.repetitions,
            spend=replace(spend, cap=session.cap),
            cap=session.cap,
            charged=session.charged(history),
            endpoints={member.record.provider: member.record.endpoint for member in roster.members},
            batched_jobs=sum(len(intent.jobs) for intent in money.open_batches.values()),
            notes=roster.notes,
        )


def job_lines(source: Path, options: RunFlags, notify: Notify) -> Iterator[bytes]:
    """The study's questions as OpenAI batch lines, each with its provider. Verdicts follow from replies."""
    with setup_errors(), ExitStack() as stack:
        plan = Session(source, options, notify, stack, sending=False).plan
        if not isinstance(plan, StudyPlan):
            raise InputError(f"{source} is a job file already, or a table's spec. `plan` takes a study's spec.")
        for request, provider, body, repetitions in plan.questions():
            for repetition in repetitions:
                line = {
                    "custom_id": job_id(request, repetition),
                    "method": "POST",
                    "url": "/v1/chat/completions",
                    "provider": provider,
                    "body": {**body, "seed": seed_of(request, repetition)},
                }
                yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
