"""From a request's id back to its cell. It takes about 40 bytes a request, where a dict would take 150."""

from array import array
from collections.abc import Iterable
from functools import cache, cached_property
from struct import iter_unpack
from typing import NamedTuple

from runner.grid.cells import Grid
from runner.judge.prompt import TRIES
from runner.log.identity import ID_LENGTH
from runner.survey.design import METHODS

_SIZE = ID_LENGTH // 2


class Ids:
    """Numbers ids in the order that they are added: a hash table with open addressing."""

    def __init__(self) -> None:
        self._ids = bytearray()
        self._slots = array("i", [-1]) * 1024
        self._mask = len(self._slots) - 1

    def __len__(self) -> int:
        return len(self._ids) // _SIZE

    def __getitem__(self, number: int) -> str:
        return self._ids[number * _SIZE : (number + 1) * _SIZE].hex()

    def find(self, name: str) -> int | None:
        try:
            key = bytes.fromhex(name)
        except ValueError:  # format 1 has no checksums
            return None
        slot = int.from_bytes(key[:4], "little") & self._mask
        while (number := self._slots[slot]) >= 0:
            if self._ids.startswith(key, number * _SIZE):
                return number if len(key) == _SIZE else None
            slot = (slot + 1) & self._mask
        return None

    def add(self, names: Iterable[str]) -> list[int]:
        """Gives their numbers. One that is known keeps its own."""
        keys, numbers, count = list(map(bytes.fromhex, names)), [], len(self)
        if 2 * (count + len(keys)) > len(self._slots):
            self._grow(count + len(keys))
        ids, slots, mask = self._ids, self._slots, self._mask
        for key in keys:
            slot = int.from_bytes(key[:4], "little") & mask
            while (number := slots[slot]) >= 0 and not ids.startswith(key, number * _SIZE):
                slot = (slot + 1) & mask
            if number < 0:
                number = slots[slot] = count
                count += 1
                ids += key
            numbers.append(number)
        return numbers

    def _grow(self, count: int) -> None:
        slots = self._slots = array("i", [-1]) * (4 << count.bit_length() - 1)
        mask = self._mask = len(slots) - 1
        for number, (start,) in enumerate(iter_unpack(f"<I{_SIZE - 4}x", self._ids)):
            slot = start & mask
            while slots[slot] >= 0:
                slot = (slot + 1) & mask
            slots[slot] = number


class Place(NamedTuple):
    cell: int
    judge: int | None = None  # for a verdict, with which of its tries
    attempt: int = 0
    parent: str | None = None


class RequestIndex:
    """A grid's distinct requests, numbered in the order of their first cells."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.ids = Ids()
        self.cells = array("q")  # the first of each
        self.forms = array("I")  # and its form
        self.repetitions: list[int] = []  # a bit for each that has a call
        self.shared = array("q")  # the other cells, each followed by its request's number
        every, bits = (1 << grid.manifest.repetitions) - 1, cache(bits_of)
        is_exact = [METHODS[key.method].is_exact for key in grid.form_keys]
        for block in grid.blocks():
            cells = zip(self.ids.add(block.requests), block.numbers, block.forms, block.repetitions, strict=True)
            for number, cell, form, repetitions in cells:
                sent = 1 if is_exact[form] else bits(repetitions) if repetitions else every
                if number == len(self.cells):
                    self.cells.append(cell)
                    self.forms.append(form)
                    self.repetitions.append(sent)
                else:  # as for two items that are worded alike, yet shuffled apart
                    self.shared.extend((cell, number))
                    self.repetitions[number] |= sent

    def place_of(self, request: str) -> Place | None:
        """The first look for a verdict costs as much again as the index did."""
        if (number := self.ids.find(request)) is not None:
            return Place(self.cells[number])
        verdicts, parents = self._verdicts
        if (number := verdicts.find(request)) is None:
            return None
        judged, judge_try = divmod(number, len(self.grid.manifest.judges) * len(TRIES))
        return Place(self.cells[parents[judged]], *divmod(judge_try, len(TRIES)), self.ids[parents[judged]])

    @cached_property
    def _verdicts(self) -> tuple[Ids, "array[int]"]:
        """With the number of each request that has any."""
        verdicts, parents = Ids(), array("I")
        for number, cell in enumerate(self.cells if self.grid.manifest.judges else ()):
            if chains := self.grid.verdicts(cell, self.ids[number]).chains:
                verdicts.add([request for tries in chains for request in tries])
                parents.append(number)
        return verdicts, parents


def bits_of(repetitions: tuple[int, ...]) -> int:
    bits = bytearray(max(repetitions) // 8 + 1)
    for repetition in repetitions:
        bits[repetition >> 3] |= 1 << (repetition & 7)
    return int.from_bytes(bits, "little")


def repetitions_in(bits: int) -> list[int]:
    return [repetition for repetition, bit in enumerate(f"{bits:b}"[::-1]) if bit == "1"]
