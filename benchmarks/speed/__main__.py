"""Measure speed and memory against a loopback server, and print each figure beside its target."""

import argparse
import sys
from pathlib import Path

from benchmarks import harness
from benchmarks.speed.bench import Bench
from benchmarks.speed.host import serving
from benchmarks.speed.peers import PEERS, restart_isolated
from benchmarks.speed.sections import SECTIONS


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--section", action="append", choices=SECTIONS, help="only this section (repeatable)")
    peers = parser.add_mutually_exclusive_group()
    peers.add_argument("--peer", action="append", choices=PEERS, help="only this peer (repeatable)")
    peers.add_argument("--no-peers", action="store_true")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size; the targets are for 1")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="draw CPU a request")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the large runs there")
    parser.add_argument("--against", type=Path, metavar="FOLDER", help="compare CPU a request with that checkout's")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.section = options.section or list(SECTIONS)
    if options.chart and "cpu" not in options.section:
        parser.error("--chart needs the section cpu")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    named = [] if options.no_peers else [PEERS[name] for name in options.peer or PEERS]
    peers = [peer for peer in named if peer.section in options.section]
    if peers and not options.isolated:
        for peer in peers:
            peer.install()
        restart_isolated(["-m", "benchmarks.speed", *sys.argv[1:], "--isolated"])
    print(harness.table(["Measure", "Figure", "Target", "Verdict"], []), flush=True)
    with serving() as host:
        bench = Bench(host, peers, options.scale, options.repeats, options.keep, options.against)
        for section in options.section:
            for row in SECTIONS[section](bench):
                print(harness.table_row([*row[:3], "" if row.met is None else harness.verdict(row.met)]), flush=True)
    print(f"\n{harness.setting('aiohttp', 'uvloop', 'msgspec', 'polars')}")
    if peers:
        print(f"Peers: {', '.join(peer.requirements[0].replace('==', ' ') for peer in peers)}.")
    if options.chart:
        # Imported last: a child's peak memory starts from its parent's.
        from benchmarks.speed.chart import draw

        draw(bench.cpu_ms, options.chart)


if __name__ == "__main__":
    main()
