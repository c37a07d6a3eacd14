"""A model as R prints it, in text and in HTML."""

import math

import numpy as np

from .. import printing
from ..arrays import Floats
from ..tables import frame
from .estimates import Coefficients, Estimates
from .glm_estimates import GlmEstimates

_DIGITS = 4
_QUARTILES = ("Min", "1Q", "Median", "3Q", "Max")
_FEW_DF = 5  # up to here, every residual is shown


def brief(e: Coefficients) -> str:
    """The formula and the coefficients."""
    cells = {"": printing.numbers(e.coef, _DIGITS, "NA")}
    body = ["Coefficients:", *printing.table(e.names, cells)[1:]] if e.names else ["No coefficients"]
    return "\n".join([*_call(e), "", *body])


class Summary:
    """Print it, or leave it as the last line of a notebook's cell. The numbers are the model's members."""

    def __init__(self, estimates: Coefficients, selected: bool) -> None:
        self._estimates, self._selected = estimates, selected

    def __repr__(self) -> str:
        e = self._estimates
        heading, columns = _coefficients(e)
        marks = columns.pop("", None)
        table = printing.table(e.names, columns)
        if marks:
            table[1:] = [f"{line} {mark}".rstrip() for line, mark in zip(table[1:], marks, strict=True)]
            table += ["---", printing.LEGEND]
        sections = (_call(e), _residuals(e), [heading, *table], *_closing(e, self._selected))
        return "\n\n".join("\n".join(lines) for lines in sections if lines)

    def _repr_html_(self) -> str:
        e = self._estimates
        heading, columns = _coefficients(e)
        parts = [printing.text_html([*_call(e), "", *_residuals(e), "", heading])]
        if columns:
            parts.append(frame(columns, e.names).to_html(escape=True, border=0))
        parts += map(printing.text_html, ([printing.LEGEND],) * ("" in columns) + _closing(e, self._selected))
        return printing.page_html(parts)


def _call(e: Coefficients) -> list[str]:
    formula = f"formula = {e.design.schema.caption}"
    return ["Call:", f"lm({formula})" if e.family is None else f"glm({formula}, family = {e.family.name})"]


def _residuals(e: Coefficients) -> list[str]:
    if not e.design.has_rows:
        return []
    if isinstance(e, GlmEstimates):
        return ["Deviance Residuals:", *_spread(e, e.residuals)]
    linear, weights = e.least_squares, e.design.weights
    heading = "Residuals:" if weights is None or np.ptp(weights) == 0 else "Weighted Residuals:"
    return [heading, *_spread(e, linear.weighted(linear.residuals))]


def _spread(e: Coefficients, residuals: Floats) -> list[str]:
    if not e.df_resid:
        return [f"ALL {e.design.n} residuals are 0: no residual degrees of freedom!"]
    if e.df_resid > _FEW_DF or e.design.n > 4 * _FEW_DF:
        labels = list(_QUARTILES)
        cells = printing.numbers(printing.rounded(np.quantile(residuals, np.arange(5) / 4), 5), _DIGITS)
    else:
        labels, cells = list(map(str, e.design.index)), printing.numbers(residuals, _DIGITS)
    width = max(map(len, labels + cells))
    return [" ".join(cell.rjust(width) for cell in row) for row in (labels, cells)]


def _coefficients(e: Coefficients) -> tuple[str, dict[str, list[str]]]:
    """The heading, and the table's columns. One with no name holds the stars, if there are any."""
    table = e.coef_table()
    (estimate, error, t, p), statistic = table.to_numpy().T, table.columns[2]
    if not len(estimate):
        return "No Coefficients", {}
    both = np.append(estimate, error)
    sizes = np.abs(both[np.isfinite(both) & (both != 0)])
    places = max(1, _DIGITS - 1 - math.floor(math.log10(sizes.min()))) if len(sizes) else 1
    shared = printing.numbers((round(value, places) for value in both.tolist()), _DIGITS)
    columns = {
        "Estimate": shared[: len(estimate)],
        "Std. Error": shared[len(estimate) :],
        f"{statistic} value": printing.numbers(t.round(_DIGITS - 1), _DIGITS),
        f"Pr(>|{statistic}|)": printing.p_values(p, _DIGITS - 1),
    }
    aliased = np.flatnonzero(~e.estimated)
    for column in columns.values():
        for row in aliased:
            column[row] = "NA"
    if any(marks := [printing.stars(value) for value in p]):
        columns[""] = marks
    singular = f" ({len(aliased)} not defined because of singularities)" if len(aliased) else ""
    return f"Coefficients:{singular}", columns


def _closing(e: Coefficients, selected: bool) -> tuple[list[str], ...]:
    """The statistics of the whole fit, then any notes."""
    dropped = e.design.incomplete
    missing = [f"  ({dropped} observation{'s' * (dropped > 1)} deleted due to missingness)"] * (dropped > 0)
    lines, note = (
        _deviances(e, missing) if isinstance(e, GlmEstimates) else _variances(e.least_squares, missing)
    )
    notes = [note] if note else []
    if selected:
        notes.append(
            "The terms were selected on this data: the p-values ignore the selection, and are too small."
        )
        if e.family is None:
            notes.append("For p-values and intervals that allow for it, select with fastsubset's infer.")
    return (lines, notes) if notes else (lines,)


def _variances(e: Estimates, missing: list[str]) -> tuple[list[str], str]:
    slopes, df = e.fit.rank, e.df_resid
    lines = [f"Residual standard error: {_figure(e.sigma)} on {df} degrees of freedom", *missing]
    if slopes:
        rsq, adjr2, f = map(_figure, (e.criterion("rsq"), e.criterion("adjr2"), e.overall_test[0]))
        kind = "R-squared" if e.design.intercept else "R-squared (uncentred)"
        p = printing.p_values([e.overall_test[1]], _DIGITS)[0]
        lines.append(f"Multiple {kind}:  {rsq},\tAdjusted {kind}:  {adjr2}")
        lines.append(f"F-statistic: {f} on {slopes} and {df} DF,  p-value: {p}")
    return lines, "The fit is perfect, so there is no error to test against." if df and not e.rss else ""


def _deviances(e: GlmEstimates, missing: list[str]) -> tuple[list[str], str]:
    null, own = printing.numbers([e.criteria.tss, e.deviance], _DIGITS + 1)
    null_df, width = str(e.design.n - e.design.intercept), max(len(null), len(own))
    lines = [
        f"(Dispersion parameter for {e.family.name} family taken to be 1)",
        "",
        f"    Null deviance: {null:>{width}}  on {null_df}  degrees of freedom",
        f"Residual deviance: {own:>{width}}  on {e.df_resid:>{len(null_df)}}  degrees of freedom",
        *missing,
        f"AIC: {printing.numbers([e.penalised('aic')], _DIGITS + 1)[0]}",
    ]
    return lines, e.separation_note()


def _figure(value: float) -> str:
    return printing.numbers([float(f"{value:.{_DIGITS}g}")], _DIGITS)[0]
