"""A function for each command. Each imports what it needs, since start-up time is part of every run."""

import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runner.errors import InputError
from runner.terminal import notify, say

if TYPE_CHECKING:
    from runner.commands.execute import Outcome
    from runner.planning.options import RunFlags

COMPLETE = 0
BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130


def _options(arguments: Namespace) -> "RunFlags":
    from providers.prices import Price
    from runner.planning.options import RunFlags

    given = {name: value for name in RunFlags.__annotations__ if (value := getattr(arguments, name, None)) is not None}
    if "price" in given:
        given["price"] = Price(*given["price"])
    return RunFlags(**given)


def _exit_status(outcome: "Outcome") -> int:
    return INTERRUPTED if outcome.interrupted else INCOMPLETE if outcome.problems else COMPLETE


def _run(arguments: Namespace) -> int:
    options = _options(arguments)
    if arguments.dry_run:
        from runner.cli.show_preview import show_preview
        from runner.commands.preview import dry_run

        show_preview(dry_run(arguments.source, options, notify))
        return COMPLETE

    if options.probe:
        from runner.cli.show_probe import show_probe
        from runner.commands.probe import probe

        probed = probe(arguments.source, options, notify)
        show_probe(probed)
        return _exit_status(probed.outcome)

    from runner.cli.show import show_outcome, show_results
    from runner.commands.execute import execute
    from runner.commands.progress import Progress

    with Progress() as progress:
        outcome = execute(arguments.source, options, notify, on_tick=progress.update)
    status = _exit_status(outcome)
    try:
        if options.report and outcome.has_tables and not outcome.is_study:
            _publish_labels(outcome.folder)
        elif options.report and outcome.has_tables:
            from runner.commands.publish import publish

            show_results(publish(outcome.folder, notify))
    except OSError as error:
        notify(f"{error} The replies are in the log; `report` tries again.")
        status = INCOMPLETE
    finally:
        show_outcome(outcome)
    return status


def _publish_labels(run: Path) -> None:
    from runner.cli.show import agreement_lines
    from runner.commands.labels import publish_labels

    for line in agreement_lines(publish_labels(run, notify)["agreement"]):
        say(line)
    say(f"Each row's label: {run / 'tables' / 'labels.csv'}")


def _plan(arguments: Namespace) -> int:
    from runner.commands.preview import job_lines

    sys.stdout.buffer.writelines(job_lines(arguments.spec, _options(arguments), notify))
    return COMPLETE


def _status(arguments: Namespace) -> int:
    from runner.cli.show import show_status
    from runner.commands.status import status

    show_status(status(arguments.run, notify), as_json=arguments.json)
    return COMPLETE


def _cancel(arguments: Namespace) -> int:
    from runner.commands.cancel import cancel

    were_open, still_open = cancel(arguments.run, notify, give_up=arguments.give_up)
    say(f"Closed {were_open - still_open} of {were_open} open batches. What they had finished is in the log.")
    return INCOMPLETE if still_open else COMPLETE


def _reconcile(arguments: Namespace) -> int:
    from runner.commands.reconcile import reconcile

    before, after = reconcile(arguments.run, arguments.billed, notify, force=arguments.force)
    say(f"Before: {before}\nNow: {after}")
    return COMPLETE


def _verify(arguments: Namespace) -> int:
    from runner.commands.verify import verify

    found = verify(arguments.run)
    for line in (*found.faults, *found.notes):
        say(line)
    say(f"Not sound. Faults: {len(found.faults):,}." if found.faults else "Sound.")
    return BAD_INPUT if found.faults else COMPLETE


def _report(arguments: Namespace) -> int:
    from runner.cli.show import show_results
    from runner.commands.labels import has_labels
    from runner.commands.publish import publish

    if arguments.slice:
        from runner.commands.draw import draw_slice

        say(f"Figures: {draw_slice(arguments.run, arguments.slice, notify)}")
        return COMPLETE
    if has_labels(arguments.run):
        _publish_labels(arguments.run)
        return COMPLETE
    show_results(publish(arguments.run, notify, report=not arguments.tables_only), report=not arguments.tables_only)
    return COMPLETE


def _export(arguments: Namespace) -> int:
    from runner.answers.export import export

    ending = arguments.out.suffix.lower()[1:] if arguments.out else ""
    chosen: Any = arguments.format or (ending if ending in ("csv", "parquet") else "jsonl")
    if arguments.by_row:
        from runner.cli.show import agreement_lines
        from runner.commands.labels import export_by_row

        if arguments.all:
            raise InputError("--by-row does not go with --all.")
        agreement, warnings = export_by_row(arguments.run, chosen, arguments.out, arguments.labels)
        for line in agreement_lines(agreement):
            notify(line)
    else:
        reading = {"every_reply": arguments.all, "labels": arguments.labels, "as_json": arguments.json}
        warnings = export(arguments.run, chosen, arguments.out, **reading)
    for warning in warnings:
        notify(f"Warning: {warning}")
    return COMPLETE


def _score(arguments: Namespace) -> int:
    from runner.cli.show import show_outcome, show_results
    from runner.commands.score import score
    from runner.commands.score_several import score_several

    own = {field: getattr(arguments, field) for field in ("instruments", "wording", "reference")}
    report = not arguments.tables_only
    judged: list[Outcome] = []
    first, *others = arguments.sources
    scoring = partial(score_several, arguments.sources) if others or first.is_dir() else partial(score, first)
    flags = _options(arguments)
    results = scoring(
        arguments.out, arguments.spec, notify, own=own, report=report, flags=flags, on_judged=judged.append
    )
    show_results(results, report=report)
    for outcome in judged:
        show_outcome(outcome)
    return max(map(_exit_status, judged), default=COMPLETE)


def _pack(arguments: Namespace) -> int:
    from runner.commands.pack import pack

    pack(arguments.run, arguments.out, notify, report=not arguments.tables_only, allow_damage=arguments.allow_damage)
    say(f"Wrote {arguments.out}. Its README.md says how to rebuild the results.")
    return COMPLETE


def _audit_check(arguments: Namespace) -> int:
    from runner.cli.show import show_frame, show_outcome
    from runner.commands.auditing import check_judge

    outcome, fitness = check_judge(arguments.spec, _options(arguments), notify)
    if fitness is not None:
        show_frame(fitness)
    show_outcome(outcome)
    return _exit_status(outcome)


def _audit_sample(arguments: Namespace) -> int:
    from runner.judge.checks.audit import write_sample

    sheet = write_sample(arguments.run, arguments.out, arguments.size, arguments.seed)
    say(f"Wrote {sheet}. Fill in its `answer` column, then: culture-runner audit score {arguments.run} {sheet}")
    return COMPLETE


def _audit_score(arguments: Namespace) -> int:
    from runner.cli.show import show_frame
    from runner.commands.auditing import score_audit

    show_frame(score_audit(arguments.run, arguments.sheet, notify))
    return COMPLETE


def _reference_import(arguments: Namespace) -> int:
    from runner.spec.load import instruments_of
    from runner.survey.custom.microdata import import_shares

    warnings = import_shares(
        arguments.file,
        arguments.out,
        instruments=instruments_of(arguments.spec) if arguments.spec else None,
        where=arguments.where,
        weighted=not arguments.unweighted,
        weight=arguments.weight,
        country=arguments.country,
    )
    for warning in warnings:
        notify(f"Warning: {warning}")
    say(f"Wrote {arguments.out}. Name it under `reference` in a spec.")
    return COMPLETE


def _translate(arguments: Namespace) -> int:
    from runner.cli.show import show_outcome
    from runner.commands.translate import translate

    outcome, is_written = translate(arguments.spec, arguments.to, arguments.out, _options(arguments), notify)
    show_outcome(outcome)
    if is_written:
        say(f"Wrote {arguments.out}. Check its back-translations, then name it under `wording` in the spec.")
    return _exit_status(outcome)


def _init(arguments: Namespace) -> int:
    from runner.commands.starter import SCHEMA_NAME, init

    spec = init(arguments.folder)
    say(f"Wrote {spec} and {SCHEMA_NAME}. It needs the extra `local`, and no key. Run it with: culture-runner {spec}")
    return COMPLETE


HANDLERS: dict[str, Callable[[Namespace], int]] = {
    "run": _run,
    "plan": _plan,
    "status": _status,
    "cancel": _cancel,
    "reconcile": _reconcile,
    "verify": _verify,
    "report": _report,
    "export": _export,
    "score": _score,
    "pack": _pack,
    "audit check": _audit_check,
    "audit sample": _audit_sample,
    "audit score": _audit_score,
    "reference import": _reference_import,
    "translate": _translate,
    "init": _init,
}
