"""A run's requests with their messages, for exports and transcripts."""

from collections.abc import Iterable

from msgspec.structs import replace

from runner.grid.cells import Grid
from runner.log.plans import Planned
from runner.log.records import Request


class RunRequests:
    """Each `body` has at least `model` and `messages`. A request that damage has lost is left out."""

    def __init__(self, planned: Planned) -> None:
        self._planned = planned

    def of_cells(self, grid: Grid, numbers: Iterable[int]) -> dict[str, Request]:
        """By id, with those of the scoring judge's tries. The cost goes by the cells, not by the study."""
        cells = map(grid.cell, set(numbers))
        return self.look_up(request for cell in cells for request in (cell.request, *cell.judge_requests))

    def look_up(self, ids: Iterable[str | None]) -> dict[str, Request]:
        """Of any plan that the run has had."""
        requests: dict[str, Request] = self._planned.look_up(ids)
        prompts = self._planned.look_up({request.prompt for request in requests.values()})
        return {
            name: replace(request, prompt=None, body=request.body | {"messages": prompts[request.prompt].messages})
            if request.prompt
            else request
            for name, request in requests.items()
            if request.prompt is None or request.prompt in prompts
        }
