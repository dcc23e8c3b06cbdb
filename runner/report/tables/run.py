"""What the run cost, which models answered, and which sources were scored together."""

from runner.analysis.words import count, known
from runner.log.money import dollars
from runner.log.records import NANO
from runner.report.grid import GridCell, LaidOutTable, cell
from runner.report.study import Record, StudyView
from runner.report.tables.columns import block, field, figure, text


def _name(record: Record) -> str:
    return f"{record['model']} (judge)" if record["role"] == "judge" else str(record["model"])


def _cost(record: Record) -> GridCell:
    unknown = record["unknown_cost_calls"]
    if not known(record["cost_usd"]):
        return cell("unknown" if unknown else "")
    return cell(dollars(record["cost_usd"] * NANO), f"and {count(unknown, 'call')} unknown" if unknown else "")


def usage(study: StudyView) -> LaidOutTable:
    columns = {
        "Calls": figure("calls", 0),
        "In batches": figure("batch_calls", 0),
        "Failed": figure("failed_calls", 0),
        "Tokens in": figure("input_tokens", 0),
        "Cached": figure("cached_tokens", 0),
        "Tokens out": figure("output_tokens", 0),
        "Reasoning": figure("reasoning_tokens", 0),
        "Cost": _cost,
        "Median, s": figure("latency_median", 2),
        "95th, s": figure("latency_p95", 2),
    }
    records = study.records("usage")
    caption = (
        "For the present study’s jobs. Input tokens include cached ones, and output tokens include reasoning. "
        "Latency is that of a live call: its median and 95th percentile."
    )
    blocks = [block(records, {"Model": _name}, columns)] if records else []
    return LaidOutTable("Cost, tokens and latency", caption, blocks)


def _days(record: Record) -> GridCell:
    days = dict.fromkeys(str(record[key])[:10] for key in ("first_at", "last_at") if record[key])
    return cell(" to ".join(days))


def model_versions(study: StudyView) -> LaidOutTable:
    columns = {
        "Provider": text("provider"),
        "Requested": text("requested_model"),
        "Served": text("served_model"),
        "Fingerprint": text("fingerprint"),
        "Weights": lambda record: cell((record["weights"] or "")[:19]),
        "Calls": figure("calls", 0),
        "Dates (UTC)": _days,
    }
    records = study.records("model_versions")
    caption = "What each host said that it ran. Two rows for one model mean that it may have changed during the run."
    blocks = [block(records, {"Model": _name}, columns)] if records else []
    return LaidOutTable("Model versions", caption, blocks)


def sources(study: StudyView) -> LaidOutTable:
    columns = {
        "Stands as": text("model"),
        "Served": text("served_model"),
        "Judge": text("judge"),
        "Dates (UTC)": _days,
        "Replies counted": figure("counted", 0),
        "Counted elsewhere": figure("repeated", 0),
    }
    records = study.table("sources").to_dicts()
    stubs = {"Source": field("source"), "Model": field("source_model")}
    caption = "The runs and files that are scored as one. A reply that several of them hold counts once."
    return LaidOutTable("Sources", caption, [block(records, stubs, columns)] if records else [])
