"""What every section is given, and what it gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.host import Host
from benchmarks.speed.peers import Peer


class Row(NamedTuple):
    measure: str
    figure: str
    target: str = ""
    met: bool | None = None


@dataclass
class Bench:
    host: Host
    peers: list[Peer]
    scale: float
    repeats: int
    keep: Path | None = None  # where the large run folders go
    against: Path | None = None  # the source of an earlier version
    cpu_ms: dict[str, float] = field(default_factory=dict)  # by label, for the chart
    seconds_at_a_million: dict[str, float] = field(default_factory=dict)  # by stage

    def peers_in(self, section: str) -> list[Peer]:
        return [peer for peer in self.peers if peer.section == section]

    def scaled(self, size: int, least: int) -> int:
        return max(least, round(size * self.scale))
