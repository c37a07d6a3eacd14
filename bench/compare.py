"""Times fastsubset beside the peers that are installed, checks the answers, and prints Markdown tables.

Solvers run one at a time, each in a new process, through their public interfaces. Loading and compiling are
not timed. A time is the median of repeated calls, and a ratio is the peer's time over ours. Peers run at
their default settings. The exit status is 1 if answers disagree or a solver fails.
"""

import argparse
import os
import platform
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from jobs import JOBS, SEARCHES, Job
from measure import HERE, Bench, Timing
from peers import PEERS, US, version
from scaling import scaling
from startup import startup
from tables import header, number, peer_cell, ratio_cell, row, target_cell, time_cell

SECTIONS = ["search", "jobs", "startup", "scaling"]


def search(bench: Bench, searches: dict[str, Job]) -> None:
    peers = [peer for peer in bench.peers if any(peer in job.peers for job in searches.values())]
    header("Exact search", "Workload", US, *peers)
    finished, bounded = [], []
    for name, job in searches.items():
        data = job.data(bench.seed)
        ours, cells = bench.time(US, job, data), []
        for peer in peers:
            theirs = bench.time(peer, job, data)
            cells.append(peer_cell(ours, theirs, bench.check(name, ours, peer, theirs)))
            if peer == "lmSubsets" and ours.done and theirs.status in ("done", "timed out"):
                (finished if theirs.done else bounded).append(theirs.seconds / ours.seconds)
            elif peer == "lmSubsets" and theirs.done:
                bench.faults.append(f"{name}: only lmSubsets finished, so the means leave it out")
        row(name, time_cell(ours), *cells)
    if finished:
        print(f"\nOver the {len(finished)} workloads that lmSubsets finished, the ratio's geometric mean is")
        print(f"{number(geometric_mean(finished))}× and its least value {number(min(finished))}×.")
    if bounded:
        print(
            f"\nWith the {len(bounded)} more where it timed out counted at the limit, the geometric mean is"
        )
        print(f"above {number(geometric_mean(finished + bounded))}×.")


def jobs(bench: Bench, chosen: dict[str, Job]) -> None:
    header("Other jobs", "Job", US, "Beside", "Result", "Target")
    for name, job in chosen.items():
        data = job.data(bench.seed)
        ours = bench.time(US, job, data)
        lead, alone = (f"{name}: {job.about}", time_cell(ours)), True
        for cells in _comparisons(bench, name, job, data, ours):
            row(*(lead if alone else ("", "")), *cells)
            alone = False
        if alone:
            row(*lead, "", "", "")


def _comparisons(
    bench: Bench, name: str, job: Job, data: tuple[Any, Any], ours: Timing
) -> Iterator[tuple[str, str, str]]:
    for peer, least in job.peers.items():
        if peer in bench.peers:
            theirs = bench.time(peer, job, data)
            result = [ratio_cell(ours, theirs), bench.check(name, ours, peer, theirs)]
            target = target_cell(f"at least {least}×", _reaches(ours, theirs, least)) if least else ""
            yield f"{peer} {time_cell(theirs)}", ", ".join(filter(None, result)), target
    if job.most_seconds:
        met = _reaches(ours, Timing("done", job.most_seconds), 1)
        yield "", "proved" if ours.done else "", target_cell(f"under {job.most_seconds} s", met)
    if job.most_searches:
        single = bench.time(US, replace(job, task="subsets"), data)
        target = target_cell(f"at most {job.most_searches}×", _reaches(ours, single, 1 / job.most_searches))
        yield f"one search {time_cell(single)}", f"costs {ratio_cell(single, ours)}", target
    if job.most_copies and ours.done:
        target = target_cell(f"at most {job.most_copies}×", ours.copies <= job.most_copies)
        yield "the data's size", f"extra memory {ours.copies:.3f}×", target if job.most_copies < inf else ""


def _reaches(ours: Timing, theirs: Timing, least: float) -> bool | None:
    """Whether their time is at least `least` times ours. None where a time-out leaves that open."""
    ratio = theirs.seconds / ours.seconds
    if ours.done and ratio >= least:
        return True
    return False if theirs.done and ratio < least else None


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--jobs", nargs="+", choices=[*SEARCHES, *JOBS], metavar="NAME", help="only these: %(choices)s")
    add("--peers", nargs="*", choices=PEERS, default=PEERS, metavar="NAME", help="only these: %(choices)s")
    add("--seed", type=int, default=0)
    add("--threads", type=int, default=os.cpu_count(), help="ours (default: %(default)s)")
    add("--limit", type=float, help="seconds for one call (default: 60, and 10 in scaling)")
    add("--budget", type=float, help="seconds of repeats for a quick call (default: 1, and 0.2 in scaling)")
    add(
        "--picture", type=Path, default=HERE.parent / "docs" / "time-against-p.png", help="what scaling draws"
    )
    args = parser.parse_args(argv)
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section is named {', '.join(sorted(unknown))}")
    args.sections = args.sections or (["search", "jobs"] if args.jobs else SECTIONS)
    return args


def main(argv: Sequence[str] | None = None) -> int:
    args = parse(argv)
    peers = [peer for peer in args.peers if version(peer)]
    bench = Bench(args.seed, args.threads, args.limit or 60, args.budget or 1, peers)
    print(f"Seed {args.seed}; threads: {args.threads}; Python {platform.python_version()}.")
    print(", ".join(f"{solver} {version(solver) or 'not installed'}" for solver in (US, *args.peers)) + ".")
    for section, run, named in (("search", search, SEARCHES), ("jobs", jobs, JOBS)):
        chosen = {name: named[name] for name in args.jobs or named if name in named}
        if section in args.sections and chosen:
            run(bench, chosen)
    if "startup" in args.sections:
        startup()
    if "scaling" in args.sections:
        scaling(replace(bench, limit=args.limit or 10, budget=args.budget or 0.2), args.picture)
    for fault in bench.faults:
        print(fault, file=sys.stderr)
    return int(bool(bench.faults))


if __name__ == "__main__":
    sys.exit(main())
