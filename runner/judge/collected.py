"""The judge's reading of closed replies that were collected elsewhere.

A job is named by a digest of its whole prompt, so equal replies to one question are one job.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from providers.types import Body
from runner.judge.chain import TRIES, goes_to_judge
from runner.judge.prompt import closed_judge_messages, with_reply
from runner.judge.reading import verdict_reading
from runner.judge.verdicts import verdict_format
from runner.log.identity import digest
from runner.replies import strip_reasoning
from runner.replies.notes import read_by_rules
from runner.survey.design import CLOSED_METHODS, METHODS
from runner.survey.forms import Form, items_of
from runner.survey.model import Persona, Survey

_SHOWN = ("instrument", "item", "language", "method", "option_order", "country", "persona", "text")


@dataclass(frozen=True, kw_only=True)
class _Unread:
    form: Form
    tries: dict[str, Body]  # what each adds to the judge's settings, by the job's name
    rows: list[int]

    def tried(self, verdicts: Mapping[str, str]) -> Iterator[str]:
        """The names of its jobs, up to one that has no verdict yet or a valid one."""
        for name in self.tries:
            yield name
            if name not in verdicts or verdict_reading(self.form, verdicts[name])[0]:
                return

    def reading(self, verdicts: Mapping[str, str]) -> tuple[str, list[int]]:
        *_, last = self.tried(verdicts)
        if last not in verdicts:
            return "pending", []
        outcome, options, _ = verdict_reading(self.form, verdicts[last])
        return outcome or "judge_failed", list(options)


class UnreadReplies:
    """The distinct replies that the rules left. `verdicts` are the judge's texts so far, by the job's name."""

    def __init__(self, answers: pl.DataFrame, survey: Survey) -> None:
        self._answers = answers.with_row_index("row")
        self._unread: list[_Unread] = []
        left = self._answers.filter(pl.col("method").is_in(CLOSED_METHODS), outcome="unreadable").drop_nulls(_SHOWN)
        distinct = left.group_by(_SHOWN, maintain_order=True).agg("row")
        items = items_of(survey.wording)
        for instrument, name, language, method, order, country, persona, text, rows in distinct.iter_rows():
            item = items[instrument, name]
            form = Form(item=item, language=language, method=METHODS[method], order=order, has_judge=True)
            if language not in item.text or not goes_to_judge(form, read_by_rules(form, text, "stop")):
                continue
            shown = (survey.wording, form, survey.countries[country], Persona(name=persona))
            said = strip_reasoning(text).strip()
            prompts = [with_reply(closed_judge_messages(*shown, retry), said) for retry in TRIES.values()]
            tries = {digest(each): {"messages": each, "response_format": verdict_format(item)} for each in prompts}
            self._unread.append(_Unread(form=form, tries=tries, rows=rows))

    def jobs(self, verdicts: Mapping[str, str]) -> dict[str, Body]:
        """All that the verdicts so far call for, those that are done included."""
        return {name: unread.tries[name] for unread in self._unread for name in unread.tried(verdicts)}

    def answers(self, verdicts: Mapping[str, str]) -> pl.DataFrame:
        readings = ((unread.rows, unread.reading(verdicts)) for unread in self._unread)
        judged = pl.DataFrame(
            [(row, *reading) for rows, reading in readings for row in rows],
            {"row": pl.UInt32, "judged": pl.String, "options": pl.List(pl.Int16)},
            orient="row",
        )
        outcome = pl.col("judged")
        by_judge = pl.when(outcome.is_in(("answered", "unclassifiable"))).then(pl.lit("judge"))
        return (
            self._answers.join(judged, on="row", how="left", maintain_order="left")
            .with_columns(
                outcome=pl.coalesce(outcome, "outcome"),
                answer=pl.coalesce("options", "answer"),
                read_by=pl.when(outcome.is_null()).then("read_by").otherwise(by_judge),
            )
            .drop("row", "judged", "options")
        )
