"""A run's requests with their messages, for exports and transcripts."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from runner.grid.cells import Grid
from runner.grid.index import Place, RequestIndex
from runner.grid.product import ProductGrid
from runner.log.manifest import ModelRecord
from runner.log.plans import Planned
from runner.log.records import Request


class RunRequests:
    """Each `body` has at least `model` and `messages`. A request that damage has lost is left out.

    Those of a study with a design are made from it. The log has a record of each of the others.
    """

    def __init__(self, planned: Planned) -> None:
        self._planned = planned
        self._indexes: dict[ProductGrid, RequestIndex] = {}

    def of_cells(self, grid: Grid, numbers: Iterable[int], judged: Iterable[int]) -> dict[str, Request]:
        """By id, with the scoring judge's tries for the cells in `judged`. The cost goes by the cells alone."""
        whole = grid.whole
        if not isinstance(whole, ProductGrid):
            tries = (request for number in set(judged) for request in grid.cell(number).judge_requests)
            return self.look_up([*(grid.cell(number).request for number in set(numbers)), *tries])
        found = {(request := whole.request(number)): _made(whole, request, Place(number)) for number in set(numbers)}
        for number in set(judged):
            request = whole.request(number)
            for at, name in enumerate(whole.verdicts(number, request).chains[0]):
                found[name] = _made(whole, name, Place(number, 0, at, request))
        return found

    def look_up(self, ids: Iterable[str | None]) -> dict[str, Request]:
        """Of any plan that the run has had."""
        wanted = set(filter(None, ids))
        requests: dict[str, Request] = self._planned.look_up(wanted)
        prompts = self._planned.look_up({request.prompt for request in requests.values()})
        found = {
            name: replace(request, prompt=None, body=request.body | {"messages": prompts[request.prompt].messages})
            if request.prompt
            else request
            for name, request in requests.items()
            if request.prompt is None or request.prompt in prompts
        }
        return found | {
            name: _made(grid, name, place) for name in wanted - found.keys() for grid, place in self._place(name)
        }

    def provider_of(self, request: str) -> str | None:
        designed = (_model_at(grid, place).provider for grid, place in self._place(request))
        return self._logged_providers.get(request) or next(designed, None)

    @cached_property
    def _logged_providers(self) -> dict[str, str]:
        records = (record for _, record in self._planned.prompts_and_requests())
        return {record.id: record.provider for record in records if type(record) is Request}

    @cached_property
    def _grids(self) -> list[ProductGrid]:
        return [ProductGrid(study) for study in reversed(self._planned.studies) if study.design]

    def _place(self, request: str) -> Iterator[tuple[ProductGrid, Place]]:
        """In the newest design that has it, if any does."""
        for grid in self._grids:
            if grid not in self._indexes:
                self._indexes[grid] = RequestIndex(grid)
            if place := self._indexes[grid].place_of(request):
                yield grid, place
                return


def _model_at(grid: ProductGrid, place: Place) -> ModelRecord:
    if place.judge is None:
        return grid.manifest.models[grid.parts(place.cell)[0]]
    return list(grid.manifest.judges.values())[place.judge]


def _made(grid: ProductGrid, request: str, place: Place) -> Request:
    model, messages = _model_at(grid, place), grid.messages(place.cell, place.attempt if place.parent else None)
    return Request(request, model.provider, model.asked | {"messages": messages}, parent=place.parent)
