"""Markdown tables that print a row at a time."""

from measure import Timing


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns), flush=True)


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def number(value: float) -> str:
    """Three significant digits, and no exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def duration(seconds: float) -> str:
    return f"{number(seconds * 1000)} ms" if seconds < 0.9995 else f"{number(seconds)} s"


def time_cell(timing: Timing) -> str:
    if timing.status == "timed out":
        return f"> {duration(timing.seconds)}"
    return duration(timing.seconds) if timing.done else timing.status


def ratio_cell(ours: Timing, theirs: Timing) -> str:
    """Their time over ours; a bound if one of the two timed out."""
    signs = {("done", "done"): "", ("done", "timed out"): "> ", ("timed out", "done"): "< "}
    sign = signs.get((ours.status, theirs.status))
    return "" if sign is None else f"{sign}{number(theirs.seconds / ours.seconds)}×"


def peer_cell(ours: Timing, theirs: Timing, verdict: str) -> str:
    notes = ", ".join(filter(None, [ratio_cell(ours, theirs), verdict]))
    return f"{time_cell(theirs)} ({notes})" if notes else time_cell(theirs)


def target_cell(target: str, met: bool | None) -> str:
    return f"{target}: {({True: 'met', False: '**missed**', None: 'not shown'})[met]}"
