"""An item as a model was shown it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from runner.survey.design import Method
from runner.survey.model import Item, Wording
from runner.survey.prompts import shown_labels


@dataclass(frozen=True, kw_only=True, eq=False)  # known by its identity, so that it is a cheap key
class Form:
    item: Item
    language: str
    method: Method
    order: Sequence[int] | None  # the instrument's option number at each shown position; None where none are shown
    reasoning_first: bool = False
    has_judge: bool = False  # for the replies that the rules cannot read

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return shown_labels(self.item, self.language, tuple(self.order) if self.order else None)

    def map_back(self, shown: Sequence[int]) -> tuple[int, ...]:
        """From the options' numbers as shown to those of the instrument."""
        options = [self.order[number - 1] for number in shown] if self.order else shown
        return tuple(sorted(options) if self.item.kind == "several" else options)


def items_of(wording: Wording) -> dict[tuple[str, str], Item]:
    return {(name, item.id): item for name, instrument in wording.instruments.items() for item in instrument.items}
