"""A spec's judges, and the requests that are planned for them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
import orjson

from providers.bounds import input_bound
from providers.types import Body
from runner.engine.jobs import EncodedRequest
from runner.errors import InputError
from runner.judge.cases import Size, check_messages, fitness_cases, with_cases
from runner.judge.identity import judge_id
from runner.judge.verdicts import verdict_format
from runner.log.identity import digest
from runner.log.manifest import CheckCase, CheckManifest
from runner.log.plans import Planned
from runner.log.records import Prompt, Request
from runner.log.writer import encode_line
from runner.planning.bodies import Settings, shared_body
from runner.planning.roster import Member, Roster
from runner.spec.model import Judge, Sampling
from runner.survey.model import Country, Item, Wording


def judge_body(judge: Judge) -> Body:
    return shared_body(judge, Sampling(temperature=0))


class Check(NamedTuple):
    """A case of a fitness check, as it is put to one judge."""

    settings: Settings
    prompt: Prompt

    def encoded(self, request: str) -> EncodedRequest:
        messages = orjson.dumps(self.prompt.messages)
        return self.settings.template.request(request, messages, input_bound(messages))


class Panel:
    """The first of `judges` is the one that scores. `speakers` has a country for each of the study's languages."""

    def __init__(
        self,
        judges: Sequence[Judge],
        *,
        roster: Roster,
        wording: Wording,
        speakers: Mapping[str, Country],
        planned: Planned,
    ) -> None:
        self.members: dict[str, Member] = {}  # by judge id
        self.checks: dict[str, Check] = {}  # by request
        self._roster = roster
        self._wording = wording
        self._speakers = speakers
        self._planned = planned
        self._settings: dict[tuple[Member, int, int], Settings] = {}
        for number, judge in enumerate(judges):
            field = f"other_judges[{number - 1}]" if number else "judge"
            member = roster.add(f"the judge {judge.label}", judge, judge_body(judge), f"{field}.price")
            own_id = judge_id(member.identity, wording.frames, speakers, planned.judge_frames)
            if (twin := self.members.setdefault(own_id, member)) is not member:
                raise InputError(
                    f"{field}: {judge.label} is the same model as the judge {twin.spec.label}, with the same "
                    "settings, so they would agree on everything. Remove one."
                )

    def settings(self, judge: Member, item: Item) -> Settings:
        scale = (judge, item.n_options, item.picks)
        if scale not in self._settings:
            self._settings[scale] = Settings(judge, {"response_format": verdict_format(item), **judge.record.asked})
        return self._settings[scale]

    def add_checks(self, builtin: Wording, *, afresh: bool) -> Iterator[CheckManifest]:
        """The fitness checks that the spec asks for or, `afresh`, today's full one of each judge.

        Gives those that the log lacks, so that the spec's short check never displaces a full one made since.
        """
        logged = [(check.judge, check.judge_id, check.providers, check.cases) for check in self._planned.checks]
        for own_id, judge in self.members.items():
            assert isinstance(judge.spec, Judge)
            if size := "full" if afresh else judge.spec.check:
                check = self._add_check(own_id, size, builtin, None if afresh else self._earlier_check(own_id, size))
                if lacking := ", ".join(sorted(self._speakers.keys() - {case.language for case in check.cases})):
                    self._roster.notes.append(f"Warning: the check of {judge.target.name} has no cases in {lacking}.")
                if check.cases and (check.judge, check.judge_id, check.providers, check.cases) not in logged:
                    yield check

    def records(self) -> bytes:
        """The lines of the checks' prompts and requests that the log lacks."""
        records: dict[str, Prompt | Request] = {prompt.id: prompt for _, prompt in self.checks.values()}
        for request, (settings, prompt) in self.checks.items():
            records[request] = Request(request, settings.member.record.provider, settings.body, prompt.id)
        logged = self._planned.logged_ids() if records else ()
        return b"".join(encode_line(record) for name, record in records.items() if name not in logged)

    def _earlier_check(self, own_id: str, size: Size) -> CheckManifest | None:
        """A resume keeps the cases that the run began with, so that an upgrade asks nothing new."""
        languages = {case.language for case in fitness_cases(list(self._speakers), size)}
        for check in self._planned.checks:
            if (check.judge_id, check.size, {case.language for case in check.cases}) == (own_id, size, languages):
                return check
        return None

    def _add_check(self, own_id: str, size: Size, builtin: Wording, earlier: CheckManifest | None) -> CheckManifest:
        judge = self.members[own_id]
        cases = earlier.cases if earlier else fitness_cases(sorted(self._speakers), size)
        wording = Wording(with_cases(earlier.wording if earlier else builtin), self._wording.frames)
        booked: list[CheckCase] = []
        for case, item, messages in check_messages(cases, wording, self._speakers):
            prompt = Prompt(digest(messages), messages)
            request = digest(judge.identity, prompt.id, "check")
            self.checks[request] = Check(self.settings(judge, item), prompt)
            booked.append(msgspec.structs.replace(case, request=request))
        return CheckManifest(
            judge=judge.record,
            judge_id=own_id,
            providers=self._roster.provider_settings(),
            wording=wording,
            cases=booked,
            stated_size=size,
        )
