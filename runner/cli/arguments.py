"""The command line's grammar. It imports nothing heavy, so that `--help` is quick."""

import argparse
import re
from pathlib import Path

from runner.version import __version__

_PROGRAM = "culture-runner"
_EXIT_STATUS = (
    "exit status: 0 complete; 2 bad input or set-up, nothing sent; 3 incomplete and resumable; 130 interrupted."
)

COMMANDS = {
    "plan": "print a study's jobs as JSON lines",
    "status": "show a run's progress, spend and open batches",
    "cancel": "cancel a run's open batches, keeping what had finished",
    "reconcile": "record the provider's own bill for a run, in place of its uncertain spend",
    "verify": "check every record of a run's log, and that its tables follow from it",
    "report": "rebuild answers, tables and report from the log, offline",
    "export": "write a row for each job of a run",
    "score": "make tables and a report from answers collected elsewhere, or from several runs as one",
    "pack": "write a study's replication package, without keys, private addresses or local paths",
    "audit": "check the judge: check, sample, score",
    "reference": "import survey microdata as a reference table",
    "translate": "make a wording file in further languages with the spec's judge",
    "init": "write a starter spec and its JSON Schema",
}


def _shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())):
        raise argparse.ArgumentTypeError(f"expected I/N, such as 0/4, not {text!r}")
    return int(match[1]), int(match[2])


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _slice(text: str) -> tuple[str, list[str]]:
    factor, _, levels = text.partition("=")
    if not _names(levels):
        raise argparse.ArgumentTypeError(f"expected a factor and its levels, such as country=DEU,BGD, not {text!r}")
    return factor.strip(), _names(levels)


def _price(text: str) -> tuple[float, float]:
    try:
        into, out = map(float, text.split(","))
    except ValueError:
        into = out = -1
    if not (0 <= into <= 1e6 and 0 <= out <= 1e6):
        raise argparse.ArgumentTypeError(f"expected two prices, such as 0.23,0.40, not {text!r}")
    return into, out


def _bill(text: str) -> tuple[str, float]:
    provider, _, figure = text.rpartition("=")
    if not (match := re.fullmatch(r"\s*\$?\s*(\d{1,9}(\.\d*)?|\.\d+|\d(\.\d+)?e-\d+)\s*", figure)):
        raise argparse.ArgumentTypeError(f"expected US dollars, such as 1.25 or openai=1.25, not {text!r}")
    return provider.strip(), float(match[1])


def _add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run's folder (default: outputs/NAME)")
    parser.add_argument("--repetitions", type=int, metavar="N", help="instead of the spec's")
    parser.add_argument("--models", type=_names, metavar="A,B", help="send for these alone; the study stays whole")


def _add_sending_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--concurrency", type=int, metavar="N", help="calls in flight for each provider (default: 16)")
    parser.add_argument("--budget", type=float, metavar="USD", help="a hard cap on the whole run's bill")
    parser.add_argument(
        "--allow-endpoint-change", action="store_true", help="keep earlier replies though a provider's address changed"
    )


def run_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(
        _PROGRAM,
        usage="%(prog)s SPEC|JOBS.jsonl [options]\n       %(prog)s COMMAND ...",
        description="Run or resume a study, then write its tables and report. Or run any prompts from a job file.",
        epilog=f"commands (each has its own --help):\n{listing}\n\n{_EXIT_STATUS}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(command="run")
    parser.add_argument("source", type=Path, metavar="SPEC|JOBS.jsonl", help="a spec (JSON or TOML), or a job file")
    parser.add_argument("--version", action="version", version=f"{_PROGRAM} {__version__}")
    _add_study_options(parser)
    _add_sending_options(parser)
    parser.add_argument("--batch", action="store_true", help="use Batch APIs where there are any")
    parser.add_argument("--flex", action="store_true", help="use the slower, half-price flex tier where there is one")
    parser.add_argument("--no-wait", dest="wait", action="store_false", help="submit batches and exit 3")
    trial = parser.add_mutually_exclusive_group()
    trial.add_argument("--probe", action="store_true", help="send one call of each kind, show them, and keep them")
    trial.add_argument("--dry-run", action="store_true", help="show jobs, cost and time; needs no key, sends nothing")
    parser.add_argument("--shard", type=_shard, metavar="I/N", help="run one of N parts, I from 0")
    parser.add_argument("--no-report", dest="report", action="store_false", help="stop at the log")
    jobs = parser.add_argument_group("options for a job file")
    jobs.add_argument("--provider", metavar="NAME", help="default: each line's own, else openai")
    jobs.add_argument("--model", metavar="NAME", help="for lines that name none")
    jobs.add_argument("--image-tokens", type=int, metavar="N", help="the most that one image is billed as")
    jobs.add_argument("--price", type=_price, metavar="IN,OUT", help="USD a million tokens")
    jobs.add_argument("--max-tokens", type=int, metavar="N", help="for lines that set no limit")
    jobs.add_argument("--rpm", type=float, metavar="N", help="requests a minute for each model")
    jobs.add_argument("--tpm", type=float, metavar="N", help="tokens a minute for each model")
    jobs.add_argument("--batch-model", metavar="NAME", help="at Azure, the deployment that takes batches")
    return parser


def command_parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """The parser of all commands but running, and each command's own."""
    parser = argparse.ArgumentParser(_PROGRAM)
    groups = {"": parser.add_subparsers(required=True, metavar="COMMAND")}
    each: dict[str, argparse.ArgumentParser] = {}

    def add(name: str, purpose: str | None = None, *operands: str) -> argparse.ArgumentParser:
        group, _, word = name.rpartition(" ")
        purpose = purpose or COMMANDS[name]
        each[name] = groups[group].add_parser(word, help=purpose, description=purpose, allow_abbrev=False)
        each[name].set_defaults(command=name)
        for operand in operands:
            each[name].add_argument(operand.lower(), type=Path, metavar=operand)
        return each[name]

    _add_study_options(add("plan", None, "SPEC"))
    add("status", None, "RUN").add_argument("--json", action="store_true", help="for programs")
    add("cancel", None, "RUN").add_argument(
        "--give-up", action="store_true", help="write off batches that cannot be found, so that their jobs go again"
    )
    reconcile = add("reconcile", None, "RUN")
    reconcile.add_argument(
        "--billed",
        type=_bill,
        action="append",
        required=True,
        metavar="USD",
        help="all that the provider has billed for this run; with several providers, NAME=USD once for each",
    )
    reconcile.add_argument("--force", action="store_true", help="accept a figure below the known spend")
    add("verify", None, "RUN")
    drawn = add("report", None, "RUN").add_mutually_exclusive_group()
    drawn.add_argument("--tables-only", action="store_true", help="draw no report")
    drawn.add_argument(
        "--slice",
        type=_slice,
        action="append",
        metavar="FACTOR=A,B",
        help="only draw the figures of a part of the study, such as country=DEU; may be repeated",
    )
    export = add("export", None, "RUN")
    export.add_argument("--format", choices=("jsonl", "csv", "parquet"), help="default: by --out's ending, else jsonl")
    export.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")
    export.add_argument("--all", action="store_true", help="every stored reply, in or out of the present study")
    reading = export.add_argument_group("options for a job file or a table")
    reading.add_argument("--labels", type=_names, metavar="A,B", help="read each reply as one of these")
    shape = reading.add_mutually_exclusive_group()
    shape.add_argument("--json", action="store_true", help="make columns of replies that are JSON")
    shape.add_argument("--by-row", action="store_true", help="each row's majority label and agreement, and alpha")
    score = add("score")
    score.add_argument("sources", type=Path, nargs="+", metavar="FILE|RUN", help="files of answers, and runs' folders")
    score.add_argument("--out", type=Path, metavar="DIR", required=True, help="the folder to write")
    score.add_argument("--spec", type=Path, help="take instruments, wording, reference, key, seed and judge from it")
    for flag, field, what in (
        ("--instrument", "instruments", "a questionnaire of your own"),
        ("--wording", "wording", "wording of your own"),
        ("--reference", "reference", "human figures of your own"),
    ):
        score.add_argument(
            flag, dest=field, type=Path, action="append", default=[], metavar="FILE", help=f"{what}; may be repeated"
        )
    score.add_argument("--tables-only", action="store_true", help="draw no report")
    _add_sending_options(score)
    pack = add("pack", None, "RUN")
    pack.add_argument("--out", type=Path, metavar="FILE", required=True, help="the zip file to write")
    pack.add_argument("--tables-only", action="store_true", help="leave out the figures and the report")
    pack.add_argument("--allow-damage", action="store_true", help="pack a damaged log's sound records, and say so")
    for group in ("audit", "reference"):
        groups[group] = add(group).add_subparsers(required=True, metavar="ACTION")
        del each[group]
    check = add("audit check", "put replies with known meanings to the judge", "SPEC")
    check.add_argument("--out", type=Path, metavar="DIR", help="the run's folder (default: outputs/NAME)")
    _add_sending_options(check)
    sample = add("audit sample", "write a blind sheet of open replies for a person to code", "RUN")
    sample.add_argument("--out", type=Path, metavar="FILE", help="default: a CSV file in the run's folder")
    sample.add_argument("--size", type=int, default=200, metavar="N", help="rows (default: 200)")
    sample.add_argument("--seed", type=int, default=0, metavar="N", help="for another sample (default: 0)")
    add("audit score", "compare a filled sheet with the judge, and add that to the report", "RUN", "SHEET")
    importing = add("reference import", "turn respondents (CSV, Excel, Stata, SPSS) into answer shares", "FILE")
    importing.add_argument("--out", type=Path, metavar="FILE", required=True, help="the CSV file to write")
    importing.add_argument(
        "--where", action="append", default=[], metavar="TEST", help="such as Q260=1 or 'Q262<50'; may be repeated"
    )
    importing.add_argument("--spec", type=Path, help="import this spec's instruments (default: wvs and wvs7)")
    importing.add_argument("--country", metavar="NAME", help="of all respondents, where the file has no such column")
    weights = importing.add_mutually_exclusive_group()
    weights.add_argument("--weight", metavar="COLUMN", help="default: W_WEIGHT, or weight")
    weights.add_argument("--unweighted", action="store_true", help="count each respondent once")
    translate = add("translate", None, "SPEC")
    translate.add_argument("--to", type=_names, metavar="A,B", required=True, help="language codes, such as fr,sw")
    translate.add_argument("--out", type=Path, metavar="FILE", required=True, help="the TOML file to write")
    _add_sending_options(translate)
    add("init").add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="default: here")
    return parser, each


def parse(words: list[str]) -> argparse.Namespace:
    if words and words[0] in COMMANDS:
        return command_parsers()[0].parse_args(words)
    parser = run_parser()
    if words[1:] and words[0] == "run":
        words = words[1:]
    if words and words[0].isalpha() and not Path(words[0]).exists():
        from runner.files.messages import suggestion

        parser.error(f"{words[0]!r} is neither a file nor a command. {suggestion(words[0], COMMANDS)}")
    return parser.parse_args(words)
