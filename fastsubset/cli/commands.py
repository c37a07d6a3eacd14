"""What each command computes, as a report that can be written in any format."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, Interrupted, UnknownColumnError
from ..models import GeneralizedLinearModel, LinearModel, glm, lm
from ..plots.canvas import pyplot
from ..selection.inference import infer
from ..selection.results import Subsets
from ..selection.stepwise import step
from ..selection.subsets import best_subset, regsubsets
from .reader import if_misread, read_table
from .report import Report, records

_READING = ("delimiter", "decimal", "encoding", "na", "skip", "sheet", "no_header")
_STATISTICS = ("n", "df_resid", "rss", "sigma", "rsq", "adjr2", "f", "f_p", "loglik", "aic", "bic")
_GLM_STATISTICS = (
    "family",
    "n",
    "df_resid",
    "deviance",
    "null_deviance",
    "loglik",
    "aic",
    "bic",
    "separated",
)
_MOVES = {"": "start", "+": "add", "-": "drop"}


def prepare(arguments: dict[str, Any]) -> Callable[[], None]:
    """Read the file. What is returned runs the command on it, and writes the result."""
    command, layout = _COMMANDS[arguments.pop("command")], arguments.pop("format")
    picture, chart = arguments.pop("plot", None), arguments.pop("chart", None)
    if picture is not None:
        _check_picture(Path(picture))
    elif chart is not None:
        raise InputError("--chart needs --plot FILE.png.")
    file = arguments.pop("file")
    data = read_table(file, **_take(arguments, *_READING))
    if isinstance(data.index, pd.RangeIndex):
        data.index += 1  # people count a file's rows from 1

    def write(report: Report) -> None:
        try:
            print(report.written_as(layout), flush=True)
        finally:  # a reader that stops early, such as head, still gets its picture
            if picture is not None:
                report.charts[chart or next(iter(report.charts))]().figure.savefig(picture, dpi=150)

    def run() -> None:
        try:
            with redirect_stdout(sys.stdout if layout == "text" else sys.stderr):  # a trace would spoil CSV
                report = command(arguments.pop("formula"), data, **arguments)
        except UnknownColumnError as error:
            raise InputError(f"{error} {if_misread(file, data, error.column)}".rstrip()) from None
        except Interrupted as stop:
            write(_search_report(stop.result))
            raise
        write(report)

    return run


def _check_picture(path: Path) -> None:
    """Refuse before a long search, not after it."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot takes a file that ends in .png, .svg or .pdf, not {str(path)!r}.")
    if not path.parent.is_dir():
        raise InputError(f"--plot names the folder {str(path.parent)!r}, which does not exist.")
    pyplot().switch_backend("agg")


def _take(arguments: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: arguments.pop(name) for name in names if name in arguments}


def _subsets(formula: str, data: pd.DataFrame, **options: Any) -> Report:
    return _search_report(regsubsets(formula, data, **options))


def _best(formula: str, data: pd.DataFrame, **options: Any) -> Report:
    return _search_report(best_subset(formula, data, **options))


def _search_report(found: Subsets) -> Report:
    table, bound, proved = found.table.reset_index(), found.bound, found.proved.to_numpy()
    facts = {"method": found.method, "criterion": found.criterion, "optimal": found.optimal}
    return Report(
        text=found.__repr__,
        table=table.assign(
            terms=[" + ".join(terms) for terms in table["terms"]], optimal=found.optimal, proved=proved
        ),
        document=lambda: {
            **facts,
            "bound": bound if isinstance(bound, float) else bound.to_dict(),
            "remaining": found.remaining,
            "models": records(table.assign(proved=proved)),
        },
        charts={"inclusion": found.plot, "criteria": found.plot_criteria},
    )


def _infer(formula: str, data: pd.DataFrame, **options: Any) -> Report:
    result = infer(formula, data, **options)
    facts = {name: getattr(result, name) for name in ("method", "level", "sigma2", "df", "optimal")}
    model, table = result.model, result.table.reset_index(names="term")
    document = {"formula": model.formula, "terms": model.terms, **facts, "coefficients": records(table)}
    return Report(result.__repr__, table, lambda: document, _charts(model))


def _fit(
    formula: str, data: pd.DataFrame, family: str = "gaussian", **options: Any
) -> LinearModel | GeneralizedLinearModel:
    return lm(formula, data, **options) if family == "gaussian" else glm(formula, data, family, **options)


def _step(formula: str, data: pd.DataFrame, **options: Any) -> Report:
    start = _fit(formula, data, **_take(options, "family", "weights"))
    scope = _take(options, "lower", "upper") or None
    stepwise = step(start, scope, **options)
    path = stepwise.path
    labels = path.pop("step")  # a spreadsheet would take "- x3" for a formula, so the sign becomes a word
    path.insert(0, "move", [_MOVES[label[:1]] for label in labels])
    path.insert(1, "term", [label[2:] for label in labels])
    return Report(
        text=lambda: f"{stepwise}\n\n{stepwise.model.summary()}",
        table=path.assign(optimal=False),
        document=lambda: {
            "criterion": stepwise.criterion,
            "optimal": False,
            "path": records(path),
            "model": _described(stepwise.model),
        },
        charts={"path": stepwise.plot},
    )


def _model(formula: str, data: pd.DataFrame, table: str | None = None, **options: Any) -> Report:
    model = _fit(formula, data, **options)
    shown: pd.DataFrame = model.coef_table if table is None else getattr(model, table)()
    flat = shown.reset_index(names="row" if table == "influence" else "term")
    return Report(
        text=lambda: str(model.summary()) if table is None else shown.to_string(na_rep=""),
        table=flat,
        document=lambda: _described(model) | ({} if table is None else {table: records(flat)}),
        charts=_charts(model),
    )


def _charts(model: LinearModel | GeneralizedLinearModel) -> dict[str, Callable[[], Any]]:
    return {"diagnostics": model.plot, "residuals": model.plot_residuals, "partial": model.plot_partial}


def _described(model: LinearModel | GeneralizedLinearModel) -> dict[str, Any]:
    names = _STATISTICS if isinstance(model, LinearModel) else _GLM_STATISTICS
    statistics = {name: getattr(model, name) for name in names}
    coefficients = records(model.coef_table.reset_index(names="term"))
    return {"formula": model.formula, "terms": model.terms, **statistics, "coefficients": coefficients}


_COMMANDS: dict[str, Callable[..., Report]] = {
    "subsets": _subsets,
    "best": _best,
    "infer": _infer,
    "step": _step,
    "lm": _model,
    "glm": partial(_model, family="binomial"),
}
