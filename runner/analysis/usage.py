"""What each model cost, and what was sent to it and came back."""

from dataclasses import dataclass

import msgspec
import polars as pl

from runner.analysis.warnings import Caution
from runner.answers.callers import calls_by_caller
from runner.answers.study import Study
from runner.log.manifest import ModelRecord
from runner.log.records import NANO

_WHO = ("model", "role")
_TOKENS = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens")
_VERSION = ("served_model", "fingerprint")
_MOST_VERSIONS_NAMED = 5


@dataclass(frozen=True)
class UsageSummary:
    tables: dict[str, pl.DataFrame]
    warnings: list[Caution]


def summarise_usage(study: Study) -> UsageSummary:
    manifest = study.manifest
    records = [(record, "model") for record in manifest.models]
    records += [(record, "judge") for record in manifest.judges.values()]
    models = pl.DataFrame([_described(record, role) for record, role in records], infer_schema_length=None)
    models = models.cast(pl.String).with_row_index("who")
    sums, seen = [], []
    for who, ((record, _), (results, failures)) in enumerate(zip(records, calls_by_caller(study), strict=True)):
        named = pl.lit(who, pl.UInt32).alias("who")
        sums.append(_sums(results, failures).with_columns(named))
        seen.append(_seen(results, study.planned.endpoints[record.provider]).with_columns(named))
    usage, versions = _usage(models, pl.concat(sums)), _versions(models, pl.concat(seen))
    ineffective = [
        Caution(
            "settings",
            f"{_called(record.name, role)}: `{setting}` could not take effect "
            f"({reason.rstrip('.').replace(': ', ', since ', 1)}).",
            record.name,
        )
        for record, role in records
        for setting, reason in record.ineffective.items()
    ]
    warnings = ineffective + _moves(versions, records) + _changes(versions)
    return UsageSummary({"usage": usage, "model_versions": versions}, warnings)


def _described(record: ModelRecord, role: str) -> dict[str, str | None]:
    return {
        "persona": None,
        "judge": record.name if role == "judge" else None,
        "model": record.name,
        "role": role,
        "provider": record.provider,
        "requested_model": record.model,
        "endpoint": record.endpoint,
        "weights": record.weights,
        "sent": msgspec.json.encode(record.sent, order="sorted").decode(),
        "seed_field": record.seed_field,
        "ineffective": msgspec.json.encode(record.ineffective, order="sorted").decode(),
    }


def _sums(results: pl.LazyFrame, failures: pl.LazyFrame) -> pl.DataFrame:
    counts = results.select(
        pl.col(*_TOKENS, "cost").cast(pl.Int64).sum(),
        calls=pl.len(),
        batch_calls=pl.col("batch").count(),
        unknown_cost_calls=pl.col("cost").null_count(),
    )
    latency = results.select(
        latency_median=pl.col("seconds").median().round(4),
        latency_p95=pl.col("seconds").quantile(0.95, "linear").round(4),
    )
    failed = failures.select(failed_calls=pl.len(), failed_cost=pl.col("cost").sum())
    return pl.DataFrame([*counts.collect(engine="streaming"), *latency.collect(), *failed.collect()])


def _usage(models: pl.DataFrame, sums: pl.DataFrame) -> pl.DataFrame:
    counts = ("calls", "batch_calls", "failed_calls", *_TOKENS)
    cost = pl.col("cost") + pl.col("failed_cost")
    nothing_known = (pl.col("calls") > 0) & (pl.col("unknown_cost_calls") == pl.col("calls")) & (cost == 0)
    return (
        models.join(sums, on="who")
        .sort("who")
        .with_columns(pl.col(*counts, "unknown_cost_calls", "cost", "failed_cost").cast(pl.Int64))
        .with_columns(cost_usd=pl.when(~nothing_known).then((cost / NANO).round(9)))
        .select("persona", "judge", *_WHO, *counts, "cost_usd", "unknown_cost_calls", "latency_median", "latency_p95")
    )


def _seen(results: pl.LazyFrame, endpoints: dict[int, str]) -> pl.DataFrame:
    """A reply came from the address that its provider had in the newest manifest before it."""
    starts = sorted(endpoints)
    called = pl.lit(None, pl.Categorical())
    for number, start in enumerate(starts):
        if not number or endpoints[start] != endpoints[starts[number - 1]]:
            called = (
                pl.when(pl.col("position") >= start).then(pl.lit(endpoints[start], pl.Categorical())).otherwise(called)
            )
    return (
        results.group_by(called.alias("called"), *_VERSION)
        .agg(calls=pl.len(), first_at=pl.col("at").min(), last_at=pl.col("at").max())
        .collect(engine="streaming")
        .cast(dict.fromkeys(("called", *_VERSION), pl.String))
    )


def _versions(models: pl.DataFrame, seen: pl.DataFrame) -> pl.DataFrame:
    times = (pl.col("first_at", "last_at") * 1000).cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
    return (
        models.join(seen, on="who", how="left")
        .sort("who", "first_at", "called", *_VERSION)
        .with_columns(
            pl.col(_VERSION).replace("", None),
            pl.col("calls").fill_null(0).cast(pl.Int64),
            times.dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
            endpoint=pl.coalesce("called", "endpoint"),
        )
        .drop("who", "called")
    )


def _moves(versions: pl.DataFrame, records: list[tuple[ModelRecord, str]]) -> list[Caution]:
    """An address that was corrected before it ever answered is no change."""
    warnings = []
    for record, role in records:
        rows = versions.filter(model=record.name, role=role)
        seen = rows.group_by("endpoint", maintain_order=True).agg(pl.col("calls").sum())
        if seen["endpoint"].to_list() != [record.endpoint]:
            named = ", ".join(f"{endpoint} ({calls:,})" for endpoint, calls in seen.iter_rows())
            warnings.append(
                Caution(
                    "model_changed",
                    f"{_called(record.name, role)}: the endpoint of provider {record.provider} changed within "
                    f"the run, and is now {record.endpoint}, which may not serve the very same model. "
                    f"Replies by endpoint: {named}.",
                    record.name,
                )
            )
    return warnings


def _changes(versions: pl.DataFrame) -> list[Caution]:
    warnings = []
    for (name, role), rows in versions.partition_by(_WHO, as_dict=True).items():
        for column, what in zip(_VERSION, ("model name", "fingerprint"), strict=True):
            seen = rows.drop_nulls(column).group_by(column, maintain_order=True).agg(pl.col("calls").sum())
            if seen.height > 1:
                named = [f"{value!r} ({calls:,})" for value, calls in seen.head(_MOST_VERSIONS_NAMED).iter_rows()]
                if seen.height > len(named):
                    named.append(f"and {seen.height - len(named):,} more")
                warnings.append(
                    Caution(
                        "model_changed",
                        f"{_called(name, role)}: the {what} that came back changed within the run, so "
                        f"differences between repetitions may not be the seed's alone. "
                        f"Replies by {what}: {', '.join(named)}.",
                        str(name),
                    )
                )
    return warnings


def _called(name: str, role: str) -> str:
    return f"{role.capitalize()} {name}"
