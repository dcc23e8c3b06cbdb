"""A spec as requests and a manifest."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from providers.types import Body
from runner.engine.jobs import Queue, Request, Target, Work, encode_request
from runner.errors import InputError
from runner.log import records as log
from runner.log.history import History, Link
from runner.log.identity import digest, in_shard
from runner.log.writer import encode_line
from runner.manifest import Cell, CheckCase, CheckManifest, StudyManifest
from runner.planning.earlier import Earlier
from runner.planning.judging import judge_links
from runner.planning.plan import Scope, check_selection
from runner.planning.questions import Question, prompt_of, questions
from runner.planning.roster import Member, Roster
from runner.spec.load import LoadedSpec, survey_of
from runner.spec.model import Model, Sampling
from runner.spec.survey import reference_gaps, study_languages
from runner.survey.builtin import builtin_wording
from runner.survey.judge import judge_messages, verdict_format
from runner.survey.model import OPEN_METHODS, Item, Persona, Wording
from runner.survey.reader import strip_reasoning

_DEFAULT_SAMPLING = Sampling(max_tokens=512)
_JUDGE_SAMPLING = Sampling(temperature=0)
# What is held back for judging a reply, in bytes for each token that it may have. The call reserves its real size.
_BYTES_A_REPLY_TOKEN = 8


@dataclass(slots=True)
class Asked:
    """A request, and the repetitions in which it is sent."""

    record: log.Request
    member: Member
    repetitions: Sequence[int]
    reply_room: int = 0


def _shared_body(model: Model, *samplings: Sampling | None) -> Body:
    fields: dict[str, Any] = {}
    for sampling in (_DEFAULT_SAMPLING, *samplings, model.sampling):
        fields.update(msgspec.to_builtins(sampling) or {})
    return {
        "model": model.model,
        **{name: value for name, value in fields.items() if value is not None},
        **model.extra_body,
    }


class StudyPlan:
    """With `check_only`, just the judge's full fitness check."""

    def __init__(
        self, loaded: LoadedSpec, roster: Roster, earlier: Earlier, chosen: Sequence[str] | None, check_only: bool
    ) -> None:
        spec = self._spec = loaded.spec
        earlier.refuse_other_kind("study")
        check_selection(chosen, [model.label for model in spec.models])
        self.roster = roster
        self.repetitions = 1 if check_only else spec.repetitions
        self.short_replies = check_only or not spec.reasoning_first
        self.links: Mapping[str, Link] = {}
        self.prompts: dict[str, log.Prompt] = {}
        self.asked: dict[str, Asked] = {}  # without the judge's requests about replies
        self._follow_ups: dict[str, Asked] = {}
        self._encoded: dict[str, Request] = {}
        self._shared: dict[bytes, tuple[bytes, int]] = {}
        self._manifests: list[log.Manifest] = []
        self._earlier = earlier
        self._builtin = earlier.builtin_wording() or builtin_wording()
        self._survey, self._countries = survey_of(loaded, self._builtin)
        self._judge = self._add_judge(check_only)
        self.judge_id = self._judge_id(self._judge) if self._judge else None
        members = [] if check_only else self._add_study(loaded.name)
        if self._judge and spec.judge and (size := "full" if check_only else spec.judge.check):
            self._add_check(self._judge, size)
        wanted = {member.identity for member in members if chosen is None or member.spec.label in chosen}
        self._sending = [member for member in members if member.identity in wanted]
        self._sending += [self._judge] if self._judge else []
        self.targets: list[Target] = [member.target for member in self._sending]

    def _add_judge(self, needed: bool) -> Member | None:
        judge = self._spec.judge
        if judge is None and needed:
            raise InputError("The spec has no `judge` to check.")
        if judge is None or not (needed or any(method in OPEN_METHODS for method in self._spec.methods)):
            return None
        return self.roster.add(f"the judge {judge.label}", judge, _shared_body(judge, _JUDGE_SAMPLING), "judge.price")

    def _judge_id(self, judge: Member) -> str:
        prompt = {
            language: own
            for language, frames in self._survey.wording.frames.items()
            if (own := {name: text for name, text in frames.items() if name.startswith("judge")})
        }
        return digest(judge.identity, prompt)

    def _add_study(self, name: str) -> list[Member]:
        spec, judge = self._spec, self._judge
        grid = list(questions(spec, self._survey, self._countries))
        members = [
            self.roster.add(model.label, model, _shared_body(model, spec.sampling), f"models[{index}].price")
            for index, model in enumerate(spec.models)
        ]
        first_with: dict[str, Member] = {}
        for member in members:
            if (twin := first_with.setdefault(member.identity, member)) is not member:
                self.roster.notes.append(
                    f"Warning: {member.spec.label} and {twin.spec.label} are the same model with the same settings, "
                    "so they share their replies."
                )
        self.roster.notes += reference_gaps(self._survey, self._countries)
        manifest = StudyManifest(
            name,
            msgspec.to_builtins(spec),
            spec.seed,
            spec.repetitions,
            [member.record for member in members],
            judge.record if judge else None,
            self.judge_id,
            self.roster.provider_settings(),
            self._builtin,
            self._survey,
            [self._cell(member, question) for member in members for question in grid],
        )
        self.links = judge_links(manifest)
        for cell in manifest.cells:
            if cell.judge_requests and self.links[cell.request].next != cell.judge_requests[0]:
                raise InputError(f"Item {cell.item!r} has the same open wording as another item. Reword one of them.")
        encoded = log.Manifest("study", msgspec.Raw(msgspec.json.encode(manifest)))
        if encoded != self._earlier.newest("study"):
            self._manifests.append(encoded)
        return members

    def _cell(self, member: Member, question: Question) -> Cell:
        request = digest(member.identity, question.prompt.id, self._spec.seed, question.method)
        if request not in self.asked:
            repetitions = question.repetitions or range(self.repetitions)
            self.asked[request] = self._ask(request, member, question.prompt, member.record.asked, repetitions)
        elif question.repetitions:  # two items may be worded alike, yet shuffled apart
            self.asked[request].repetitions = sorted({*self.asked[request].repetitions, *question.repetitions})
        judging = []
        for prompt in question.judge_prompts:
            assert self._judge is not None
            verdict = digest(self._judge.identity, prompt.id, request)
            follow_up = self._ask(verdict, self._judge, prompt, self._judge_body(question.item), (), request)
            follow_up.reply_room = _BYTES_A_REPLY_TOKEN * member.record.asked["max_tokens"]
            self._follow_ups[verdict] = follow_up
            judging.append(verdict)
        return Cell(
            member.spec.label,
            question.country,
            question.language,
            question.method,
            question.instrument,
            question.item.id,
            question.persona,
            request,
            question.order,
            question.repetitions,
            tuple(judging),
        )

    def _judge_body(self, item: Item) -> Body:
        assert self._judge is not None
        return {"response_format": verdict_format(item), **self._judge.record.asked}

    def _ask(
        self,
        request: str,
        member: Member,
        prompt: log.Prompt,
        body: Body,
        repetitions: Sequence[int],
        parent: str | None = None,
    ) -> Asked:
        self.prompts[prompt.id] = prompt
        record = log.Request(request, member.record.provider, body, prompt.id, parent=parent)
        return Asked(record, member, repetitions)

    def _add_check(self, judge: Member, size: Any) -> None:
        from runner.survey.fitness import fitness_cases

        survey = self._survey
        speakers = {
            language: survey.countries[code]
            for code in reversed(self._countries)
            for language in study_languages(survey, code, self._spec.languages)
        }
        # The cases answer the built-in items as they are worded today; the judge's prompt is the study's.
        wording = Wording(builtin_wording().instruments, survey.wording.frames)
        items = {(name, item.id): item for name, instrument in wording.instruments.items() for item in instrument.items}
        cases = []
        for case in fitness_cases(sorted(speakers), size):
            item = items[case.instrument, case.item]
            template = judge_messages(wording, item, speakers[case.language], case.language, "FO", Persona(), False)
            messages = [{**turn, "content": turn["content"].replace(log.REPLY_SLOT, case.reply)} for turn in template]
            prompt = prompt_of(messages)
            request = digest(judge.identity, prompt.id, "check")
            self.asked[request] = self._ask(request, judge, prompt, self._judge_body(item), (0,))
            cases.append(CheckCase(request, **msgspec.structs.asdict(case)))
        if not cases:
            self.roster.notes.append(f"Warning: the judge's check has no cases in {', '.join(sorted(speakers))}.")
            return
        manifest = CheckManifest(judge.record, self._judge_id(judge), self.roster.provider_settings(), wording, cases)
        encoded = log.Manifest("check", msgspec.Raw(msgspec.json.encode(manifest)))
        # Not just the newest: the spec's short check must not displace a full one made since.
        if encoded not in self._earlier.manifests:
            self._manifests.append(encoded)

    def manifests(self) -> list[log.Manifest]:
        return self._manifests

    def records(self, logged: Collection[str]) -> Iterator[bytes]:
        requests = (asked.record for group in (self.asked, self._follow_ups) for asked in group.values())
        for group in (self.prompts.values(), requests):
            yield b"".join(encode_line(record) for record in group if record.id not in logged)

    def questions(self) -> Iterator[tuple[str, Asked]]:
        """The requests to the chosen models, by id."""
        models = [member for member in self._sending if member is not self._judge]
        return ((request, asked) for request, asked in self.asked.items() if asked.member in models)

    def body(self, asked: Asked) -> Body:
        """The whole logical body, but for the seed."""
        assert asked.record.prompt is not None
        return {**asked.record.body, "messages": self.prompts[asked.record.prompt].messages}

    def _request(self, request: str) -> Request:
        if request not in self._encoded:
            asked = self.asked.get(request) or self._follow_ups[request]
            encoded = self._encoded[request] = encode_request(
                request,
                asked.member.target,
                self.body(asked),
                seeded=True,
                reply_room=asked.reply_room,
                shared=self._shared,
            )
            if (link := self.links.get(request)) and link.next:
                encoded.follow_up, encoded.wants_follow_up = self._request(link.next), link.wants_next
                encoded.follow_up.excerpt = strip_reasoning
        return self._encoded[request]

    def requests(self, ids: Collection[str]) -> Iterator[Request]:
        return (self._request(request) for request in ids if request in self.asked or request in self._follow_ups)

    def work(self, history: History, scope: Scope) -> Work:
        work = Work([], judge=self._judge.target if self._judge else None)
        for member in self._sending:
            own = [self._request(request) for request, asked in self.asked.items() if asked.member is member]
            queue = Queue(member.target, own.__getitem__)
            work.queues.append(queue)
            for request in own:
                repetitions, done = self.asked[request.id].repetitions, history.done.get(request.id, 0)
                hold = request.hold if request.follow_up else None
                scope.enqueue(work, queue, request.id, repetitions, done, request.worst + request.hold, hold)
        self._add_follow_ups(work, history, scope)
        return work

    def _add_follow_ups(self, work: Work, history: History, scope: Scope) -> None:
        if self._judge is None:
            return
        parents = {
            request: asked.record.parent
            for request, asked in self._follow_ups.items()
            if asked.record.parent and self.asked[asked.record.parent].member in self._sending
        }
        if scope.shard[1] == 1:  # they are not counted by shard
            work.done[self._judge.target.name] += sum(history.follow_ups_done[request] for request in parents)
        for (request, repetition), reply_at in history.waiting.items():
            if request in parents and in_shard(parents[request], repetition, scope.shard):
                work.left += 1
                if not scope.withholds(request, repetition):
                    work.follow_ups.append((self._request(request), repetition, reply_at))
        work.follow_ups.sort(key=lambda waiting: waiting[1:])
