"""A table's rows as the lines of a job file: one for each row and model."""

from collections import Counter
from collections.abc import Iterator

from runner.errors import InputError
from runner.log.identity import digest
from runner.planning.bodies import shared_body
from runner.planning.roster import Member, Roster
from runner.replies.own_labels import LabelReader
from runner.spec.job_file import JobLine
from runner.spec.table import LoadedTable


class TableJobs:
    def __init__(self, table: LoadedTable, roster: Roster) -> None:
        spec = table.spec
        self.table = table
        self.labels = tuple(LabelReader(spec.labels).labels) if spec.labels else ()
        self.members = [
            roster.add(model.label, model, shared_body(model, spec.sampling), f"models[{index}].price", seeded=False)
            for index, model in enumerate(spec.models)
        ]
        self._notes = roster.notes
        first: dict[str, Member] = {}
        for member in self.members:
            if (twin := first.setdefault(member.identity, member)) is not member:
                raise InputError(
                    f"The models {twin.target.name} and {member.target.name} have the very same settings. "
                    "Keep one, and raise `repetitions`."
                )

    def lines(self) -> Iterator[tuple[Member, JobLine]]:
        """A line's name counts the earlier rows with its prompt, so that sorting or adding rows bills nothing again."""
        seen: Counter[str] = Counter()
        for row in self.table.rows(self._notes):
            prompt = digest(row.messages)
            name = str(seen[prompt])
            seen[prompt] += 1
            for member in self.members:
                body = {**member.record.asked, "messages": row.messages}
                yield member, JobLine(row.line, name, member.record.provider, body, row.cells)
