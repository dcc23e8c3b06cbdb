"""A job file or a table as requests and a manifest. Its lines wait in a spool file, not in memory."""

import hashlib
import tempfile
from array import array
from collections.abc import Collection, Iterator
from functools import cache, cached_property, partial
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import msgspec
import orjson

from providers.bounds import token_limit
from runner.engine.jobs import EncodedRequest, Target
from runner.engine.work import ListedQueue, Work
from runner.errors import InputError
from runner.files.limits import MAX_JSONL_BYTES
from runner.files.messages import fault, quoted
from runner.files.text import file_head
from runner.log import records as log
from runner.log.history import History
from runner.log.identity import ID_LENGTH, digest
from runner.log.manifest import JobsManifest
from runner.log.writer import encode_line
from runner.planning.earlier import Earlier
from runner.planning.model_lines import ModelLines
from runner.planning.options import RunFlags
from runner.planning.plan import Scope, check_job_count, check_selection
from runner.planning.roster import VIA_RESPONSES, Roster
from runner.spec.job_file import JobLine, job_lines
from runner.spec.model import Model

if TYPE_CHECKING:
    from runner.planning.table_jobs import TableJobs

_DEFAULT_PROVIDER = "openai"
_STRIDE = ID_LENGTH + 1
_SPOOL_BUFFER = 1 << 16


class JobFilePlan:
    is_study = False
    judge_id: str | None = None
    short_replies = False
    links = None

    def __init__(
        self,
        path: Path,
        options: RunFlags,
        roster: Roster,
        earlier: Earlier,
        spool: IO[bytes],
        *,
        read_all: bool,
        judge: Model | None = None,
        table: "TableJobs | None" = None,
    ) -> None:
        """With a `judge`, all lines are for that model of a spec, with its price and limits.

        With a `table`, that is what `path` holds.
        """
        before = earlier.job_file()
        self.roster = roster
        self.repetitions = options.repetitions or 1
        self._spelling_of = cache(roster.spelling_of)
        self._path = path
        self._judge = judge
        self._table = table
        self.labels = table.labels if table else ()
        self.has_tables = bool(self.labels)
        self._options = options
        self._spool = spool
        self._plans = earlier.plans
        self._offsets = array("q", [0])
        self._ids = bytearray()
        self._metadata = bytearray()
        self._capped = options.budget is not None
        # A table's models have their settings in the spec, where a budget's obstacles are looked for.
        self._by_model: dict[str, ModelLines] = {
            member.target.name: ModelLines(member, capped=False) for member in (table.members if table else ())
        }
        self._source = "" if table else self._source_digest()
        # An unchanged file has been checked and logged: it is only read again if some of it is left to do.
        unchanged = before is not None and before.source == self._source and not (judge or table)
        if before and unchanged and before.metadata is not None and not read_all:
            self._ids += before.requests.encode()
            self._metadata += before.metadata.encode()
            for record in before.models:
                self._lines_for(record.provider, record.model, record.name.endswith(VIA_RESPONSES))
        else:
            self._scan()
        self._before = before
        check_job_count(self._count * self.repetitions)
        names = {
            lines: lines.member.record.name if table else lines.member.record.model for lines in self._by_model.values()
        }
        check_selection(options.models, list(names.values()))
        self._sending = [lines for lines, name in names.items() if options.models is None or name in options.models]
        self.targets: list[Target] = [lines.member.target for lines in self._sending]

    def _source_digest(self) -> str:
        file_head(self._path, MAX_JSONL_BYTES)
        with self._path.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        options = self._options
        return digest(content, options.provider, options.max_tokens, self._capped, options.model, options.image_tokens)

    def _lines_for(self, provider: str, model: str, responses: bool) -> ModelLines:
        via = VIA_RESPONSES * responses
        name = f"{model} at {provider}{via}"
        if name not in self._by_model:
            options = self._options
            if options.batch_model and self._by_model:
                raise InputError(f"--batch-model is for a file with one model, and {self._path} has several.")
            spec = self._judge or Model(
                provider, model, price=options.price, batch_model=options.batch_model, rpm=options.rpm, tpm=options.tpm
            )
            spec = msgspec.structs.replace(spec, name=model + via) if responses else spec
            price_field = "judge.price" if self._judge else "--price IN,OUT"
            member = self.roster.add(name, spec, {"model": model}, price_field, seeded=False, responses=responses)
            self._by_model[name] = ModelLines(member, self._capped, options.image_tokens)
        return self._by_model[name]

    def _scan(self) -> None:
        """Check every line before any is sent."""
        self._ids.clear()
        self._metadata.clear()
        if self._table:
            self._scan_table(self._table)
        else:
            self._scan_file()
        self._spool.flush()
        del self._ids[-1], self._metadata[-1]
        if self._metadata.isspace():
            self._metadata.clear()
        warnings = (warning for lines in self._by_model.values() for warning in lines.warnings)
        self.roster.notes += [warning for warning in warnings if warning not in self.roster.notes]

    def _scan_table(self, table: "TableJobs") -> None:
        for member, line in table.lines():
            self._add(self._by_model[member.target.name], line, logged_name=None)
            if member is table.members[0]:
                self._keep_metadata(line)

    def _scan_file(self) -> None:
        options, names = self._options, array("q")
        for line in job_lines(self._path, options.model):
            if options.max_tokens and token_limit(line.body) is None:
                line.body["max_tokens"] = options.max_tokens
            provider = self._spelling_of(options.provider or line.provider or _DEFAULT_PROVIDER)
            try:
                lines = self._lines_for(provider, line.body["model"], line.responses)
            except ValueError as error:
                raise fault(self._path, line.number, str(error)) from None
            self._add(lines, line, logged_name=line.name)
            self._keep_metadata(line)
            names.append(hash(line.name))
        self._refuse_duplicates({one for one, other in pairwise(sorted(names)) if one == other})

    def _add(self, lines: ModelLines, line: JobLine, logged_name: str | None) -> None:
        try:
            request = lines.add(len(self._offsets) - 1, line.name, line.body)
        except ValueError as error:
            raise fault(self._path, line.number, str(error)) from None
        if not self._table and line.name in self._sent_with_metadata:
            request = self._id_with_metadata(lines, line) or request
        record = encode_line(log.Request(request, lines.member.record.provider, line.body, name=logged_name))
        self._spool.write(record)
        self._offsets.append(self._offsets[-1] + len(record))
        self._ids += f"{request} ".encode()

    def _keep_metadata(self, line: JobLine) -> None:
        self._metadata += orjson.dumps(line.metadata, option=orjson.OPT_APPEND_NEWLINE) if line.metadata else b"\n"

    @cached_property
    def _sent_with_metadata(self) -> dict[str | None, dict[str, Any]]:
        """By line and request id. The first release sent a line's `metadata`, and hashed it into the id."""
        found: dict[str | None, dict[str, Any]] = {}
        for _, record in self._plans.prompts_and_requests() if self._plans.manifest else ():
            if isinstance(record, log.Request) and "metadata" in record.body:
                found.setdefault(record.name, {})[record.id] = record.body["metadata"]
        return found

    def _id_with_metadata(self, lines: ModelLines, line: JobLine) -> str | None:
        """The newest id under which the log has this line with some `metadata` in its body."""
        for request, metadata in reversed(self._sent_with_metadata[line.name].items()):
            if lines.id_of(line.name, {"metadata": metadata} | line.body) == request:
                return request
        return None

    def _refuse_duplicates(self, suspects: set[int]) -> None:
        first_line: dict[str, int] = {}
        for line in job_lines(self._path, self._options.model) if suspects else ():
            if hash(line.name) in suspects and first_line.setdefault(line.name, line.number) != line.number:
                cause = f"duplicate id {quoted(line.name)}, which line {first_line[line.name]} has too."
                raise fault(self._path, line.number, cause)

    def widen_links(self, repetitions: int) -> bool:
        return False

    def manifests(self) -> list[log.Manifest]:
        manifest = JobsManifest(
            name=self._table.table.name if self._table else self._path.stem,
            repetitions=self.repetitions,
            models=[lines.member.record for lines in self._by_model.values()],
            providers=self.roster.provider_settings(),
            requests=self._ids.decode(),
            source=self._source,
            metadata=self._metadata.decode(),
            is_table=self._table is not None,
            labels=self.labels,
        )
        encoded = msgspec.json.encode(manifest)
        if encoded == msgspec.json.encode(self._before) and not self._plans.may_be_outdated:
            return []
        return [log.Manifest("jobs", msgspec.Raw(encoded))]

    def records(self) -> Iterator[bytes]:
        if not self._scanned:
            return
        logged = self._plans.logged_ids()
        self._spool.seek(0)
        number = 0
        while chunk := self._spool.readlines(1 << 20):
            yield b"".join(line for at, line in enumerate(chunk, number) if not logged or self._id(at) not in logged)
            number += len(chunk)

    @property
    def _scanned(self) -> bool:
        """Whether the file has been read into the spool, which an unchanged one need not be."""
        return len(self._offsets) > 1

    @property
    def _count(self) -> int:
        return (len(self._ids) + 1) // _STRIDE

    def _id(self, number: int) -> str:
        return self._ids[number * _STRIDE : number * _STRIDE + ID_LENGTH].decode()

    def _all_ids(self) -> Iterator[str]:
        step = _STRIDE * 4096
        return chain.from_iterable(self._ids[at : at + step].decode().split() for at in range(0, len(self._ids), step))

    def _load(self, lines: ModelLines, index: int) -> EncodedRequest:
        number = lines.places[index]
        start, end = self._offsets[number], self._offsets[number + 1]
        self._spool.seek(start)
        return lines.request(index, self._spool.read(end - start))

    def requests(self, ids: Collection[str]) -> Iterator[EncodedRequest]:
        for lines in self._by_model.values() if ids else ():
            for index, number in enumerate(lines.places):
                if self._id(number) in ids:
                    yield self._load(lines, index)

    def work(self, history: History, scope: Scope) -> Work:
        work, repetitions = Work([]), range(self.repetitions)
        for request in self._all_ids() if history.cut or history.blank else ():
            work.cut += history.cut[request]
            work.blank += history.blank[request]
        if not self._scanned:
            whole = (1 << self.repetitions) - 1
            if all(history.done.get(request, 0) & whole == whole for request in self._all_ids()):
                work.done["all models"] = self._count * self.repetitions
                return work
            self._scan()
            if self._source_digest() != self._source:
                raise fault(self._path, None, "the file changed while it was being read. Run again.")
        for lines in self._sending:
            queue = ListedQueue(lines.member.target, partial(self._load, lines))
            work.queues.append(queue)
            for index, (number, worst) in enumerate(zip(lines.places, lines.worst, strict=True)):
                request = self._id(number)
                scope.enqueue(work, queue, index, request, repetitions, history.done.get(request, 0), worst)
        return work


def open_spool(run: Path) -> IO[bytes]:
    """Beside the run if it can be, since the system's temporary folder may be small, or be memory."""
    beside = next(folder for folder in (run.absolute(), *run.absolute().parents) if folder.is_dir())
    try:
        return tempfile.TemporaryFile(buffering=_SPOOL_BUFFER, dir=beside)
    except OSError:
        return tempfile.TemporaryFile(buffering=_SPOOL_BUFFER)
