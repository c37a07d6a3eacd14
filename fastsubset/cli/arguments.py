"""The command's options. One that is not given is left out, so the defaults are those of the functions."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from ..core.criteria import NAMES
from ..errors import InputError

WHITESPACE = "whitespace"  # the delimiter that is any run of spaces and tabs

_CRITERIA = f"{', '.join(NAMES)}, or a number: the penalty for each coefficient"
_COST = "in place of a criterion: what each coefficient adds to the RSS"
_FAMILIES = ("gaussian", "binomial", "poisson")
_FAMILY = "least squares (the default), or logistic or Poisson regression"
_SIGNS = {"1": 1, "+1": 1, "+": 1, "-1": -1, "-": -1}
_SIGMA2 = "the error variance, which Cp assumes (default: that of the largest model)"
_OF_A_MODEL = ("diagnostics", "residuals", "partial")  # charts


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")

    def print_help(self, file: Any = None) -> None:
        print(self.format_help(), end="", file=file, flush=True)  # so that a closed pipe shows at once


class _Requires(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        if len(values) < 2:
            raise argparse.ArgumentError(self, "give a term, and then those that it needs")
        vars(namespace).setdefault("requires", {}).setdefault(values[0], []).extend(values[1:])


class _Signs(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        for value in values:
            term, _, text = value.rpartition("=")
            if not term or (sign := _SIGNS.get(text)) is None:
                raise argparse.ArgumentError(self, f"give TERM=1 or TERM=-1, not {value!r}")
            if vars(namespace).setdefault("signs", {}).setdefault(term, sign) != sign:
                raise argparse.ArgumentError(self, f"{term!r} is given both signs")


def parse(argv: Sequence[str] | None) -> dict[str, Any]:
    """The arguments that were given, under the names of the Python keywords."""
    parser = _Parser(
        prog="fastsubset",
        description="The provably best subsets of predictors for a linear, logistic or Poisson regression.",
        epilog='Example: fastsubset subsets cars.csv "mpg ~ ." --nvmax 5',
    )
    parser.add_argument("--version", action="version", version=f"fastsubset {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose, add_options, charts in (
        ("subsets", "the best models of each size", _subsets, ("inclusion", "criteria")),
        ("best", "the best models overall, by a criterion", _best, ("inclusion", "criteria")),
        ("infer", "the best model, with intervals that allow for its choice", _infer, _OF_A_MODEL),
        ("step", "stepwise selection, starting from FORMULA", _step, ("path",)),
        ("lm", "fit one linear model", _lm, _OF_A_MODEL),
        ("glm", "fit one logistic or Poisson model", _glm, _OF_A_MODEL),
    ):
        command = commands.add_parser(
            name, help=purpose, description=purpose, argument_default=argparse.SUPPRESS, allow_abbrev=False
        )
        command.add_argument("file", metavar="FILE", help="text, xlsx, Parquet or Stata; - for stdin")
        command.add_argument("formula", metavar="FORMULA", help='in quotes, as in R: "y ~ ." or "y ~ a * b"')
        command.add_argument("--weights", metavar="COLUMN", help="the rows' weights")
        add_options(command.add_argument)
        _output(command.add_argument_group("output").add_argument, charts)
        _reading(command.add_argument_group("reading the file").add_argument)
    return vars(parser.parse_args(argv))


def _subsets(add: Any) -> None:
    add(
        "--method",
        help="exhaustive (the default, which alone proves its result), forward, backward or seqrep",
    )
    add("--nbest", type=int, metavar="N", help="models of each size (default: 1)")
    _search(add)


def _best(add: Any) -> None:
    add("--criterion", type=_criterion, help=f"{_CRITERIA} (default: bic)")
    add("--cost", type=float, help=_COST)
    add("--nbest", type=int, metavar="N", help="models in all (default: 1)")
    add("--within", type=float, metavar="D", help="every model this close to the best, with its weight")
    _search(add)


def _infer(add: Any) -> None:
    add("--criterion", type=_criterion, help=f"{_CRITERIA} (default: bic)")
    add("--cost", type=float, help=_COST)
    add("--size", type=int, metavar="N", help="in place of a criterion: the best model of this size")
    add("--method", help="conditional (the default) or fission")
    add("--level", type=float, help="of each interval (default: 0.95)")
    add("--share", type=float, help="of the information, which fission spends on the choice (default: 0.5)")
    add("--random-state", type=int, metavar="SEED", help="for fission's noise")
    _choice(add)


def _search(add: Any) -> None:
    add("--family", choices=_FAMILIES, help=_FAMILY)
    _choice(add)
    add(
        "--checkpoint", metavar="FILE", help="save the search here as it runs, and go on from it if it exists"
    )


def _choice(add: Any) -> None:
    add("--nvmax", type=int, metavar="N", help="the largest size (default: no cap)")
    add("--nvmin", type=int, metavar="N", help="the smallest size")
    add("--by", choices=("term", "column"), help="choose whole terms (the default) or single columns")
    add("--force-in", action="extend", nargs="+", metavar="TERM", help="terms that every model holds")
    add("--force-out", action="extend", nargs="+", metavar="TERM", help="terms that no model holds")
    _rules(add)
    add("--sigma2", type=float, help=_SIGMA2)
    add("--ridge", type=float, help="shrink the coefficients, which makes wide data provable (default: 0)")
    add("--time-limit", type=float, metavar="SECONDS", help="then report the best found, as not proved")
    add("--n-jobs", type=int, metavar="N", help="threads (default: every core)")
    add("--progress", action=argparse.BooleanOptionalAction, help="a bar (default: on a terminal)")


def _step(add: Any) -> None:
    add("--family", choices=_FAMILIES, help=_FAMILY)
    add("--scope", "--upper", dest="upper", metavar="FORMULA", help='terms that may enter, such as "~ .^2"')
    add("--lower", metavar="FORMULA", help="terms that never leave")
    add("--direction", choices=("both", "backward", "forward"), help="default: backward; both with a scope")
    add("--criterion", type=_criterion, help=f"p for tests, {_CRITERIA} (default: aic)")
    add("--alpha-in", type=float, metavar="P", help="with p: enter below this (default: 0.05)")
    add("--alpha-out", type=float, metavar="P", help="with p: leave above this (default: 0.10)")
    add("--sigma2", type=float, help=_SIGMA2)
    add("--steps", type=int, metavar="N", help="the most moves to take")
    _rules(add)
    add("--trace", action="store_true", help="print each stage's candidates")


def _rules(add: Any) -> None:
    repeated = {"nargs": "+", "metavar": "TERM"}
    add(
        "--requires",
        action=_Requires,
        help="the first enters only with the others; may be repeated",
        **repeated,
    )
    add("--excludes", action="append", help="a model holds at most one of these; may be repeated", **repeated)
    add("--max-correlation", type=float, metavar="R", help="between any two single columns of a model")
    add(
        "--signs", action=_Signs, nargs="+", metavar="TERM=SIGN", help="of coefficients, as in price=-1 age=1"
    )


def _lm(add: Any) -> None:
    tables = ("anova", "confint", "drop1", "influence", "vif")
    add("--table", choices=tables, help="print this in place of the summary")


def _glm(add: Any) -> None:
    add("--family", choices=_FAMILIES[1:], help="default: binomial")
    _lm(add)


def _output(add: Any, charts: Sequence[str]) -> None:
    add("--format", choices=("text", "csv", "json"), default="text", help="default: text")
    add("--plot", metavar="FILE.png", help="also draw a chart, as PNG, SVG or PDF")
    add("--chart", choices=charts, help=f"what --plot draws (default: {charts[0]})")


def _reading(add: Any) -> None:
    add("--delimiter", type=_delimiter, metavar="CHAR", help="or 'tab' or 'whitespace' (default: detected)")
    add("--no-header", action="store_true", help="the first row is data; the columns are V1, V2, ...")
    add("--decimal", choices=(".", ","), metavar="CHAR", help="the decimal mark: . (the default) or ,")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--na", action="append", metavar="TEXT", help="a cell that is missing, as NA is; may be repeated")
    add("--skip", type=int, metavar="N", help="lines to pass over before the table")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the first)")


def _criterion(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text


def _delimiter(text: str) -> str:
    mark = "\t" if text in ("tab", r"\t") else text
    if len(mark) != 1 and mark != WHITESPACE:
        raise argparse.ArgumentTypeError(f"give one character, 'tab' or 'whitespace', not {text!r}")
    return mark
