"""Every function and operator gives, on awkward values, what record_functions.R recorded from R."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastsubset.data import build_design
from fastsubset.data.evaluate import Evaluator
from fastsubset.data.functions import FUNCTIONS
from fastsubset.data.parser import parse
from fastsubset.data.syntax import Call, Literal, is_call
from fastsubset.errors import InputError

RECORD = json.loads(Path(__file__).with_name("functions.json").read_text())
# What a mathematical library need not round correctly. Everything else must agree to the last bit.
INEXACT = {"exp", "expm1", "log", "log2", "log10", "log1p", "^", "poly", "scale", "mean", "sd", "ns", "bs"}
INEXACT |= {f"{a}{name}{h}" for a in ("", "a") for name in ("sin", "cos", "tan") for h in ("", "h")}


def numbers(text):
    return np.array(text.split(), float)


def expression(text):
    return parse(f"~ I({text})")[1]


def functions_in(expr):
    return {expr.function}.union(*map(functions_in, expr.args)) if isinstance(expr, Call) else set()


def evaluate(case, expr):
    columns = RECORD["tables"][case["table"]]
    data = pd.DataFrame({name: numbers(v) if isinstance(v, str) else v for name, v in columns.items()})
    return Evaluator(build_design("y ~ 1", data.assign(y=0.0)).table)(expr)


def check_remainders(case, value, *operands):
    """R works a remainder out with 64 bits, so it errs for a large quotient. Ours is the exact one."""
    sides = (side.value if isinstance(side, Literal) else evaluate(case, side) for side in operands)
    for x, z, ours, rs in np.broadcast(*sides, value, numbers(case["value"])):
        if np.isfinite([x, z, rs]).all():
            assert ours == float(Fraction(x) % Fraction(z))
            assert min(abs(ours - rs), abs(z) - abs(ours - rs)) <= abs(x) * 2.0**-63 + np.spacing(
                rs * np.sign(z)
            )
        else:
            assert_array_equal(ours, rs)


@pytest.mark.parametrize("case", RECORD["cases"], ids=lambda case: case["text"])
def test_the_value_is_rs(case):
    if case["kind"] == "error":
        with pytest.raises(InputError):
            evaluate(case, expression(case["text"]))
        return
    expr = expression(case["text"])
    value = evaluate(case, expr)
    if case["kind"] != "numeric":
        assert [value.levels[code] if code >= 0 else None for code in value.codes] == case["value"]
        assert (value.logical, value.ordered) == (case["kind"] == "logical", case["kind"] == "ordered")
        levels = value.levels if is_call(expr.args[0], "cut") else value.used_levels()
        assert not case["levels"] or list(levels) == case["levels"]
    elif is_call(expr.args[0], "%%"):
        check_remainders(case, value, *expr.args[0].args)
    elif case["text"] in ("x ^ z", "k^l"):  # in R, NA^0 and 1^NA are 1
        missing = np.isnan(evaluate(case, Call("pmax", expr.args[0].args)))
        assert_allclose(value, np.where(missing, np.nan, numbers(case["value"])), rtol=1e-12)
    elif functions_in(expr) & INEXACT:
        assert_allclose(value.ravel("F"), numbers(case["value"]), rtol=1e-12)
    else:
        assert_array_equal(value, numbers(case["value"]))


def test_every_function_is_recorded():
    valid = [expression(case["text"]) for case in RECORD["cases"] if case["kind"] != "error"]
    assert set(FUNCTIONS) <= set().union(*map(functions_in, valid))
