"""The time to find the best subset of every size, against the number of predictors."""

from functools import partial
from pathlib import Path

from jobs import Job
from measure import Bench, Timing, missed_optima
from peers import HEURISTICS, US
from tables import header, peer_cell, row, time_cell
from workloads import ar1

N, RHO, TRUE = 500, 0.35, 5
PREDICTORS = (8, 10, 12, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 70, 80, 90, 100, 120)
COLOURS = {
    US: "#0072B2",
    "lmSubsets": "#D55E00",
    "leaps": "#009E73",
    "mlxtend": "#CC79A7",
    "abess": "#777777",
}

Curves = dict[str, dict[int, Timing]]


def scaling(bench: Bench, picture: Path) -> None:
    """A solver stops at the first p that takes it past the limit, and all stop where we do."""
    peers = [peer for peer in COLOURS if peer in bench.peers]
    curves: Curves = {solver: {} for solver in (US, *peers)}
    running = set(peers)
    header("Time against p", "p", US, *peers)
    for p in PREDICTORS:
        job = Job("subsets", partial(ar1, n=N, p=p, rho=RHO, true=TRUE))
        data = job.data(bench.seed)
        ours = curves[US][p] = bench.time(US, job, data)
        cells = dict.fromkeys(peers, "")
        for peer in sorted(running):
            theirs = curves[peer][p] = bench.time(peer, job, data)
            cells[peer] = peer_cell(ours, theirs, bench.check(f"p={p}", ours, peer, theirs))
            if not theirs.done:
                running.remove(peer)
        row(str(p), time_cell(ours), *cells.values())
        if not ours.done:
            break
    draw(curves, bench, picture)
    print(f"\nDrawn to {picture}")


def _label(solver: str, curves: Curves) -> str:
    if solver not in HEURISTICS:
        return solver
    pairs = [
        (curves[US][p].answer, t.answer) for p, t in curves[solver].items() if t.done and curves[US][p].done
    ]
    missed = sum(missed_optima(*pair) or 0 for pair in pairs) / max(1, sum(len(ours) for ours, _ in pairs))
    return f"{solver}, not exact:\nmisses {missed:.0%} of optima"


def draw(curves: Curves, bench: Bench, picture: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    ax = figure.add_subplot(yscale="log")
    for solver, curve in curves.items():
        points = [(p, timing.seconds) for p, timing in curve.items() if timing.done]
        if not points:
            continue
        style = {"color": COLOURS[solver], "linewidth": 2.5 if solver == US else 1.5, "markersize": 4}
        line = "o--" if solver in HEURISTICS else "o-"
        ax.plot(*zip(*points, strict=True), line, label=_label(solver, curves), **style)
    ax.set_yticks(
        [1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100], ["0.1 ms", "1 ms", "10 ms", "0.1 s", "1 s", "10 s", "100 s"]
    )
    ax.set(xlabel="Predictors", ylim=(1e-4, 1.3 * bench.limit))
    ax.minorticks_off()
    ax.grid(axis="y", color="#e5e5e5")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower right", edgecolor="white", framealpha=1)
    figure.suptitle("Time to find the best subset of every size", weight="bold")
    ax.set_title(
        f"n = {N}, correlation {RHO} between neighbours, {US} on {bench.threads} "
        f"thread{'s' * (bench.threads > 1)}. Lines end before the first run over {bench.limit:g} s.",
        fontsize=9,
        color="#555555",
    )
    figure.savefig(picture, dpi=150)
