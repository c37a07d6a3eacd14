"""A search's result as text, and as HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .. import printing
from ..arrays import Bools, Floats

_MOST_ROWS = 200


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """What `Subsets.summary` returns: text when printed, and HTML in a notebook."""

    heading: str
    forced: Sequence[str]
    rows: Sequence[tuple[int, int]]  # size and rank
    names: Sequence[str]  # of the candidates
    held: Bools  # by row and candidate
    scores: Mapping[str, Floats]
    doubtful: Bools  # by row: whether a stopped search left it unproved

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        return printing.page_html([printing.text_html(self._lines())])

    def _lines(self) -> list[str]:
        shown = slice(_MOST_ROWS)
        places = {
            "size": [str(size) for size, _ in self.rows[shown]],
            "rank": [str(rank) for _, rank in self.rows[shown]],
        }
        used = np.flatnonzero(self.held[shown].any(axis=0) | (len(self.names) <= 30)).tolist()
        stars = {self.names[j]: ["*" if cell else "" for cell in self.held[shown, j]] for j in used}
        scores = {name: _numbers(name, values[shown]) for name, values in self.scores.items()}
        if self.doubtful.any():
            places["proved"] = ["no" if doubt else "yes" for doubt in self.doubtful[shown]]
        parts = [_aligned(part) for part in (places, stars, scores) if part]
        lines = [self.heading, *[f"Forced in: {', '.join(self.forced)}"] * bool(self.forced), ""]
        lines += ["  ".join(cells) for cells in zip(*parts, strict=True)]
        if any(size == 0 for size, _ in self.rows) and not self.forced:
            lines.append("Size 0 is the model with no predictors.")
        if len(used) < len(self.names):
            lines.append(
                f"Not shown: {len(self.names) - len(used):,} candidates that none of these models holds."
            )
        if len(self.rows) > _MOST_ROWS:
            lines.append(f"Not shown: {len(self.rows) - _MOST_ROWS:,} more models, which are in the table.")
        return lines


def _numbers(name: str, values: Floats) -> list[str]:
    if (
        name in ("rss", "objective", "deviance")
        and not ((values == 0) | ((values >= 1) & (values < 1e9))).all()
    ):
        return [f"{value:#.6g}" for value in values]
    return [f"{value:.3f}" for value in values]


def _aligned(columns: Mapping[str, Sequence[str]]) -> list[str]:
    """Lines of equal length."""
    lines = printing.table([], columns)
    return [line.ljust(len(lines[0])) for line in lines]
