"""A spec as a manifest, and the work that is left of it."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from providers.types import Body
from runner.engine.jobs import EncodedRequest, Target
from runner.engine.work import ListedQueue, Work
from runner.errors import InputError
from runner.grid import checked_grid
from runner.grid.index import repetitions_in
from runner.grid.product import ProductGrid
from runner.judge.chain import StudyLinks
from runner.judge.panel import Panel
from runner.log import records as log
from runner.log.history import History
from runner.log.manifest import Cell, Design, StudyManifest
from runner.planning.bodies import shared_body
from runner.planning.earlier import Earlier
from runner.planning.plan import Scope, check_job_count, check_selection
from runner.planning.request_book import RequestBook
from runner.planning.resolve import resolve_survey
from runner.planning.rest import Rest
from runner.planning.roster import Member, Roster
from runner.planning.settings import ModelSettings
from runner.planning.whole import WholeStudy
from runner.planning.wide import selection_notes
from runner.spec.load import LoadedSpec, personas_of
from runner.survey.custom.assemble import study_languages
from runner.survey.design import METHODS
from runner.survey.forms import items_of
from runner.survey.gaps import reference_gaps
from runner.survey.model import Wording
from runner.survey.paraphrases import check_paraphrases

if TYPE_CHECKING:
    from runner.planning.until import Stages


class StudyPlan:
    """With `check_only`, just the judges' full fitness checks."""

    is_study = True
    has_tables = True

    def __init__(
        self, loaded: LoadedSpec, roster: Roster, earlier: Earlier, chosen: Sequence[str] | None, check_only: bool
    ) -> None:
        spec = self._spec = loaded.spec
        before = earlier.study()
        if before and before.design:
            checked_grid(before)
        check_selection(chosen, [model.label for model in spec.models])
        self.roster = roster
        if spec.description:
            roster.notes.append(spec.description)
        self.repetitions = 1 if check_only else spec.repetitions
        self.short_replies = check_only or not spec.reasoning_first
        self.links: StudyLinks[ProductGrid] | None = None
        self._book: RequestBook | None = None
        self._whole: WholeStudy | None = None  # if the repetitions beyond `links` can be summed
        self._manifests: list[log.Manifest] = []
        self._earlier = earlier
        self._stages: Stages | None = None
        self._chosen = chosen or [model.label for model in spec.models]
        self._judge_unreadable = spec.judge is not None and (
            before is None or before.judge_unreadable if spec.judge_unreadable is None else spec.judge_unreadable
        )
        resolved = resolve_survey(loaded, before, self._judge_unreadable)
        self._survey, self._countries = resolved.survey, resolved.countries
        self._panel = self._add_judges(check_only)
        self.judge_id = next(iter(self._panel.members), None)
        members = [] if check_only else self._add_study(loaded.name, resolved.builtin)
        for check in self._panel.add_checks(resolved.builtin, afresh=check_only):
            self._manifests.append(log.Manifest("check", msgspec.Raw(msgspec.json.encode(check))))
        wanted = {member.identity for member in members if member.spec.label in self._chosen}
        self._sending = [model for model, member in enumerate(members) if member.identity in wanted]
        sending = (*map(members.__getitem__, self._sending), *self._panel.members.values())
        self.targets: list[Target] = [member.target for member in sending]

    def _add_judges(self, check_only: bool) -> Panel:
        spec, survey = self._spec, self._survey
        if spec.judge is None and check_only:
            raise InputError("The spec has no `judge` to check.")
        needed = check_only or any(METHODS[method].has_judge(self._judge_unreadable) for method in spec.methods)
        speakers = {  # the first country that is asked in each language
            language: survey.countries[code]
            for code in reversed(self._countries)
            for language in study_languages(survey, code, spec.languages)
        }
        return Panel(
            (spec.judge, *spec.other_judges) if spec.judge and needed else (),
            roster=self.roster,
            wording=survey.wording,
            speakers=speakers,
            planned=self._earlier.plans,
        )

    def _add_study(self, name: str, builtin: Wording) -> list[Member]:
        spec = self._spec
        judges = {judge_id: member.record for judge_id, member in self._panel.members.items()}
        places = self._places()
        members = [
            self.roster.add(model.label, model, shared_body(model, spec.sampling), f"models[{index}].price")
            for index, model in enumerate(spec.models)
        ]
        first_with: dict[str, Member] = {}
        for member in members:
            if (twin := first_with.setdefault(member.identity, member)) is not member:
                self.roster.notes.append(
                    f"Warning: {member.spec.label} and {twin.spec.label} are the same model with the same settings, "
                    "so they share their replies."
                )
        self.roster.notes += selection_notes(spec, self._survey, self._countries)
        self.roster.notes += reference_gaps(self._survey, self._countries)
        shared = [ModelSettings(member, spec) for member in members]
        manifest = StudyManifest(
            name=name,
            spec=msgspec.to_builtins(spec),
            seed=spec.seed,
            repetitions=spec.repetitions,
            models=[member.record for member in members],
            judge=judges.pop(self.judge_id) if self.judge_id else None,
            judge_id=self.judge_id,
            providers=self.roster.provider_settings(),
            builtin=builtin,
            survey=self._survey,
            cells=[],
            judge_unreadable=self._judge_unreadable,
            other_judges=judges,
            design=Design(
                identities=[member.identity for member in members],
                judge_identities=[member.identity for member in self._panel.members.values()],
                personas=personas_of(spec),
                places=places,
                methods=list(spec.methods),
                paraphrases=spec.paraphrases,
                constrained=spec.answer_format == "constrained",
            ),
        )
        if spec.until:
            from runner.planning.until import with_stopping

            manifest = with_stopping(manifest, spec.until.margin)
        grid = ProductGrid(manifest)
        self._book = RequestBook(grid, shared, self._panel)
        whole = WholeStudy(self._book)
        self._whole = whole if whole.can_be_summed and not spec.until else None
        self.links = self._links_of(grid, 1 if self._whole else spec.repetitions)
        if whole.shares_calls:
            self._check_shared_calls(grid, self.links)
        if spec.until:
            from runner.planning.until import Stages

            self._stages = Stages(self.links, self._earlier.plans, self._chosen)
            self.roster.notes.append(
                f"Each cell stops once its soft alignment is within {spec.until.margin:g} points. "
                "Estimates of jobs and cost are for the most that could take."
            )
        manifest = replace(manifest, design=replace(grid.design, fingerprint=grid.fingerprint()))
        encoded = log.Manifest("study", msgspec.Raw(msgspec.json.encode(manifest)))
        if encoded != self._earlier.plans.newest("study"):
            self._manifests.append(encoded)
        return members

    def _places(self) -> list[tuple[str, str]]:
        """Each country with each of its languages, once it is clear that the study can be asked in them all."""
        spec, survey, items = self._spec, self._survey, items_of(self._survey.wording)
        places = [(code, each) for code in self._countries for each in study_languages(survey, code, spec.languages)]
        factors = (spec.models, spec.personas, places, spec.methods, items)
        check_job_count(math.prod(map(len, factors)) * spec.paraphrases * spec.repetitions)
        for language in dict.fromkeys(language for _, language in places):
            for (instrument, _), item in items.items():
                check_paraphrases(instrument, item, language, spec.paraphrases)
        return places

    @staticmethod
    def _check_shared_calls(grid: ProductGrid, links: StudyLinks[ProductGrid]) -> None:
        """A reply has one verdict of each judge, so all the cells that share it must ask for the same."""
        index = links.index
        for cell, number in zip(index.shared[::2], index.shared[1::2], strict=True):
            if grid.verdicts(cell, index.ids[number]) != grid.verdicts(index.cells[number], index.ids[number]):
                item = grid.parts(index.cells[number])[2].item
                raise InputError(f"Item {item!r} has the same open wording as another item. Reword one of them.")

    def widen_links(self, repetitions: int) -> bool:
        if not (self.links and self._book):
            return False
        # An exact method asks all of a population's people in the first repetition, whichever draws them.
        design = self._book.grid.design
        if repetitions and any(METHODS[method].is_exact for method in design.methods):
            repetitions = self.repetitions if any(persona.population for persona in design.personas) else repetitions
        if min(repetitions, self.repetitions) <= self.links.grid.manifest.repetitions:
            return False
        self.links = self._links_of(self._book.grid, repetitions)
        return True

    def _links_of(self, grid: ProductGrid, repetitions: int) -> StudyLinks[ProductGrid]:
        """More repetitions leave the earlier ones as they are, so the first few are a study of their own."""
        if repetitions < self.repetitions:
            grid = ProductGrid(replace(grid.manifest, repetitions=repetitions))
        return StudyLinks(grid, self._panel.checks)

    def manifests(self) -> list[log.Manifest]:
        return self._manifests

    def records(self) -> Iterator[bytes]:
        yield self._panel.records()

    def probes(self) -> list[Cell]:
        """Each chosen model's first question under each method."""
        return [cell for cell in self._book.grid.first_cells() if cell.model in self._chosen] if self._book else []

    def questions(self) -> Iterator[tuple[str, str, Body, list[int]]]:
        """The requests to the chosen models: the id, the provider, the logical body and the repetitions."""
        self.widen_links(self.repetitions)
        assert self.links and self._book
        index, grid = self.links.index, self._book.grid
        for number, cell in enumerate(index.cells):
            model, _, key = grid.parts(cell)
            if model in self._sending:
                settings = self._book.mould(model, key).settings
                body, repetitions = settings.body | {"messages": grid.messages(cell)}, index.repetitions[number]
                yield index.ids[number], settings.member.record.provider, body, repetitions_in(repetitions)

    def requests(self, ids: Collection[str]) -> Iterator[EncodedRequest]:
        for request in ids:
            if check := self._panel.checks.get(request):
                yield check.encoded(request)
            elif self.links and self._book and (place := self.links.index.place_of(request)):
                yield self._book.at(self.links.grid, place)

    def work(self, history: History, scope: Scope) -> Work:
        work = Work([], judges=[judge.target for judge in self._panel.members.values()])
        first_summed = 0
        if self.links and self._book and (history.answered or scope.reached or not self._whole):
            rest = Rest(self._book, self.links, history, scope, self._limits(work, self.links, history, scope))
            rest.add_to(work, self._sending)
            first_summed = self.links.grid.manifest.repetitions
        if self._whole and first_summed < self.repetitions and not scope.probing:
            self._whole.add_to(work, self._sending, first_summed)
        self._add_checks(work, history, scope)
        return work

    def _limits(self, work: Work, links: StudyLinks[ProductGrid], history: History, scope: Scope) -> list[int] | None:
        """By a request's number: how many repetitions may be sent now, unless that is all."""
        if scope.probing:
            probes = {links.number_of(cell.request) for cell in self.probes()}
            return [int(number in probes) for number in range(len(links.repetitions))]
        if not (stages := self._stages):
            return None
        work.manifests = stages.advance(history, scope.shard) if scope.sending else []
        work.unsettled = len(stages.unsettled(scope.shard))
        scope.home_of = stages.home_of if scope.shard[1] > 1 else None
        return stages.limits(at_most=not scope.sending)

    def _add_checks(self, work: Work, history: History, scope: Scope) -> None:
        for judge in self._panel.members.values():
            checks = [
                check.encoded(request)
                for request, check in self._panel.checks.items()
                if check.settings.member is judge and not scope.probing
            ]
            queue = ListedQueue(judge.target, checks.__getitem__)
            work.queues.append(queue)
            for key, check in enumerate(checks):
                scope.enqueue(work, queue, key, check.id, (0,), history.done.get(check.id, 0), check.worst)
