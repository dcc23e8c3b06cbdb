"""The replies to a job file or a table, with what is known of each row, and what can be read from them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import orjson
import polars as pl

from runner.answers.fields import beside, columns_of, object_in
from runner.answers.transcripts import call_columns, messages_of
from runner.grid.requests import RunRequests
from runner.log.manifest import JobsManifest
from runner.log.plans import Planned
from runner.log.records import Request
from runner.log.scan import Calls
from runner.log.texts import ResultLines
from runner.replies.own_labels import LabelReader

Parts = Iterator[pl.DataFrame]

PART_ROWS = 5_000
METADATA_PREFIX = "metadata_"
_READING = pl.Schema(dict.fromkeys(("label", "outcome", "reason"), pl.String()))
_STATUS = (
    pl.when(pl.col("record").is_not_null())
    .then(pl.lit("done"))
    .when(pl.col("error").is_not_null())
    .then(pl.lit("failed"))
    .otherwise(pl.lit("pending"))
)


class JobReplies:
    """A *row* is a line of a job file, or a row of a table, which has a request for each model."""

    def __init__(
        self,
        planned: Planned,
        manifest: JobsManifest,
        calls: Calls,
        *,
        labels: Sequence[str] | None = None,
        as_json: bool = False,
    ) -> None:
        """`labels` replace the spec's."""
        self.manifest = manifest
        self.warnings: list[str] = []
        labels = manifest.labels if labels is None else labels
        self.reader = LabelReader(labels) if labels else None
        self._look_up = RunRequests(planned).look_up
        self._lines = calls.lines
        self._as_json = as_json
        requests = pl.DataFrame({"request": manifest.requests.split()}, {"request": pl.String})
        self._a_row = len(manifest.models) if manifest.is_table else 1
        place = pl.int_range(pl.len())
        self._requests = requests.with_columns(row=place // self._a_row, rater=place % self._a_row)
        repetitions = pl.DataFrame({"repetition": range(manifest.repetitions)}, {"repetition": pl.Int32})
        jobs = calls.attach(self._requests.join(repetitions, how="cross", maintain_order="left_right"))
        self._jobs = jobs.hstack(calls.of(jobs["record"], "finish"))

    def parts(self) -> Parts:
        """A row for each job."""
        fields = self._reply_fields() if self._as_json else None
        for number, jobs in enumerate(parts_of(self._jobs)):
            part = job_rows(self._lines, jobs, self._look_up(jobs["request"]))
            if self.manifest.is_table:
                part = part.with_columns(self._metadata["id"].gather(jobs["row"]), model=self._models(jobs))
            if self.reader:
                part = part.hstack(self._read(part["text"], part["finish"], part["status"]))
            part = self.with_metadata(part, jobs["row"])
            yield part if fields is None else beside(part, fields.slice(number * PART_ROWS, PART_ROWS), "reply_")

    def readings(self) -> pl.DataFrame:
        """For each job: its `row`, `model`, `label` and `outcome`."""
        parts = []
        for jobs in parts_of(self._jobs):
            if self.manifest.is_table:
                models = self._models(jobs)
            else:
                asked = self._look_up(jobs["request"])
                models = pl.Series([_model_of(asked.get(name)) for name in jobs["request"]], dtype=pl.String)
            read = self._read(self._lines.texts(jobs["record"]), jobs["finish"], jobs.select(_STATUS).to_series())
            parts.append(read.select("label", "outcome", row=jobs["row"], model=models))
        return pl.concat(parts)

    def row_ids(self) -> pl.Series:
        if self.manifest.is_table:
            return self._metadata["id"]
        names: list[str | None] = []
        for lines in parts_of(self._requests):
            asked = self._look_up(lines["request"])
            names += [asked[request].name if request in asked else None for request in lines["request"]]
        return pl.Series("id", names, pl.String)

    def with_metadata(self, frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
        metadata = self._metadata.drop("id") if self.manifest.is_table else self._metadata
        return beside(frame, metadata[rows], METADATA_PREFIX) if metadata.width else frame

    @cached_property
    def _metadata(self) -> pl.DataFrame:
        lines = self.manifest.metadata.split("\n") if self.manifest.metadata else ()
        return columns_of(orjson.loads(line) if line else None for line in lines)

    def _models(self, jobs: pl.DataFrame) -> pl.Series:
        return pl.Series([model.name for model in self.manifest.models]).gather(jobs["rater"])

    def _read(self, texts: pl.Series, finishes: pl.Series, statuses: pl.Series) -> pl.DataFrame:
        assert self.reader
        labels, read = self.reader.labels, lru_cache(PART_ROWS)(self.reader.read)
        rows: list[tuple[str | None, ...]] = []
        for text, finish, status in zip(texts, finishes, statuses, strict=True):
            if text is None:
                rows.append((None, status, None))
            else:
                outcome, options, reason = read(text, finish)
                rows.append((labels[options[0] - 1] if options else None, outcome, reason))
        return pl.DataFrame(rows, _READING, orient="row")

    def _reply_fields(self) -> pl.DataFrame:
        """All at once, since the last reply may add a column, or change one's type."""
        valid: list[bool | None] = []

        def objects() -> Iterator[dict[str, object] | None]:
            for jobs in parts_of(self._jobs):
                for text in self._lines.texts(jobs["record"]):
                    fields = None if text is None else object_in(text)
                    valid.append(None if text is None else fields is not None)
                    yield fields

        columns = columns_of(objects())
        if invalid := valid.count(False):
            self.warnings.append(f"Replies that are not one JSON object: {invalid:,}. Their `valid_json` is false.")
        return beside(pl.DataFrame([pl.Series("valid_json", valid, pl.Boolean)]), columns, "reply_")


def job_rows(lines: ResultLines, rows: pl.DataFrame, requests: dict[str, Request]) -> pl.DataFrame:
    results, asked = lines.results(rows["record"]), [requests.get(name) for name in rows["request"]]
    return rows.select(
        id=pl.Series([request and request.name for request in asked], dtype=pl.String),
        model=pl.Series(list(map(_model_of, asked)), dtype=pl.String),
        repetition="repetition",
        text=pl.Series([result and result.text for result in results], dtype=pl.String),
        status=_STATUS,
    ).hstack(call_columns(rows, messages_of(requests), results))


def parts_of(rows: pl.DataFrame) -> Parts:
    """At least one, so that an export with no rows still has its columns."""
    return (rows.slice(start, PART_ROWS) for start in range(0, max(rows.height, 1), PART_ROWS))


def _model_of(request: Request | None) -> str | None:
    return request.body.get("model") if request else None
