"""What formulas mean, and what is refused."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastsubset.data import build_design
from fastsubset.errors import FastsubsetWarning, InputError

pytestmark = pytest.mark.filterwarnings("error")


def test_integer_powers_and_products_are_taken_in_float64():
    data = pd.DataFrame({"y": [1, 2], "hp": np.array([110, 2_000_000_000], np.int32)})
    x = build_design("y ~ I(hp^2) + I(hp*hp*hp) + I(hp**2)", data).x
    assert_array_equal(x, [[12100, 1331000], [4e18, 8e27]])


@pytest.mark.parametrize(
    ("left", "expected"),
    [("1/y", lambda d: 1 / d.y), ("y^2", lambda d: d.y**2), ("y - a", lambda d: d.y - d.a)],
)
def test_the_response_is_arithmetic(d, left, expected):
    design = build_design(f"{left} ~ b", d)
    assert design.response == left
    assert_allclose(design.y, expected(d))


@pytest.mark.parametrize(
    "name", ["a.b", "class", "C", "I", "scale", "Intercept", "T", "pi", "log", "é", "None"]
)
def test_any_name_is_an_ordinary_column(d, name):
    data = d.rename(columns={"a": name})
    assert build_design(f"log({name}) ~ .", data).columns == ("y", "b", "gv", "gw")
    design = build_design(f"y ~ {name} + scale(b) + I({name}^2)", data)
    assert_array_equal(design.x[:, [0, 2]], np.c_[d.a, d.a**2])
    assert_array_equal(design.replay(data)[0], design.x)


@pytest.mark.parametrize("name", ["1", "0", ".", "age (yr)", "a ~ b", "TRUE", "it's", "a\\b", "offset(b)"])
def test_backticks_quote_any_name(d, name):
    data = d.rename(columns={"a": name})
    assert build_design("y ~ .", data).columns == (name, "b", "gv", "gw")
    design = build_design(f"y ~ `{name}` + log(`{name}`)", data)
    assert (design.columns, design.intercept) == ((name, f"log({name})"), True)
    assert_array_equal(design.x, np.c_[d.a, np.log(d.a)])


def test_names_and_levels_are_never_read_as_formula_text(d):
    name, level = "`) + stop(", "1/0`"
    data = d.rename(columns={"a": name}).replace({"w": level})
    design = build_design("y ~ .", data).update("~ .^2").select([0, 2, 4]).update("~ . + b")
    assert design.columns == (name, "gu", "gv", "b", f"{name}:gu", f"{name}:gv")
    assert_array_equal(design.replay(data)[0], design.x)


def test_coefficient_names_and_term_labels_are_unique(d):
    design = build_design("y ~ . + a:b", d.assign(**{"gv": d.a**2, "a:b": d.a**3, "(Intercept)": d.a**4}))
    assert design.columns == ("a", "b", "gv", "gw", "gv.1", "a:b", "(Intercept).1", "a:b.1")
    assert len({term.label for term in design.terms}) == len(design.terms)


def test_the_response_is_never_a_predictor(d):
    with pytest.warns(FastsubsetWarning, match="response 'y'"):
        assert build_design("y ~ y * a", d).columns == ("a",)
    with pytest.warns(FastsubsetWarning, match="response 'y'"):
        assert build_design(d, d.y).columns == ("a", "b", "gv", "gw")
    assert build_design(d[["y"]], np.log(d.y)).columns == ("y",)


def test_margins_are_every_term_inside(d):
    design = build_design("y ~ a * b * g - a:b", d)
    margins = {term.label: [design.terms[j].label for j in term.margins] for term in design.terms}
    assert margins["a"] == []
    assert margins["a:g"] == ["a", "g"]
    assert margins["a:b:g"] == ["a", "b", "g", "a:g", "b:g"]


@pytest.mark.parametrize(
    ("right", "plain"),
    [("a + log(b)", True), ("a:b", True), ("I(a > 3)", True), ("1", True), ("a * b", False), ("g", False)],
)
def test_plain(d, right, plain):
    assert build_design(f"y ~ {right}", d).schema.plain is plain


def test_intercept_false_applies_to_a_formula(d):
    design = build_design("y ~ g", d, intercept=False)
    assert (design.columns, design.schema.text) == (("gu", "gv", "gw"), "y ~ g - 1")


def test_contrasts(d):
    contrasts = build_design("y ~ relevel(g, 'w') + ordered(a %% 3)", d).schema.contrasts
    treatment = pd.DataFrame(np.eye(3)[:, 1:], list("wuv"), list("uv"))
    pd.testing.assert_frame_equal(contrasts['relevel(g, "w")'], treatment)
    assert_allclose(contrasts["ordered(a%%3)"], np.c_[[-1, 0, 1], [1, -2, 1]] / np.sqrt([2, 6]), atol=1e-15)


def test_poly_is_orthonormal_at_any_scale():
    x = 1e40 * (1e3 + np.linspace(0, 1, 200))
    basis = build_design("y ~ poly(x, 12)", {"x": x, "y": np.sin(x)}).x
    assert_allclose(basis.T @ basis, np.eye(12), atol=1e-10)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ . - typo", "no column 'typo'"),
        ("y ~ . - log(typo)", "no column 'typo'"),
        ("y ~ bb", "Did you mean 'b'"),
        ("Y ~ a", "Did you mean 'y'"),
        ("y + a", "needs one ~"),
        ("~ a", "needs a response"),
        ("", "ends too soon"),
        ("y ~ a +", "ends too soon"),
        ("y ~ log(a", "not closed"),
        ("y ~ a)", "out of place"),
        ("y ~ a b", "missing before 'b'"),
        ("y ~ d$a", "'\\$' at character 6"),
        ("y ~ a ~ b", "needs one ~"),
        ("y ~ a + (1 | g)", "cannot use '\\|'"),
        ("y ~ a + 2", "2 is not a term"),
        ("y ~ (a + b)^0.5", "power 0.5"),
        ("y ~ open('f')", "no function 'open'"),
        ("y ~ log(g)", "log\\(g\\).*'u'"),
        ("y ~ log(.)", "dot"),
        ("y ~ sqrt(a, b)", "takes 1 argument"),
        ("y ~ scale(a, colour=2)", "not arguments"),
        ("y ~ I(2)", "one value for each row"),
        ("y ~ poly(a, 8)", "distinct values"),
        ("y ~ I(poly(a, 2) * b)", "several columns"),
        ("y ~ relevel(g, 'zz')", "'zz' is not a level"),
        ("y ~ log(a - 1)", "'log\\(a - 1\\)' has an infinite value, in row 0"),
        ("y ~ I(1e200*a):I(1e200*b)", "too large"),
        ("g ~ a", "'g' must be numeric"),
        ("poly(y, 2) ~ a", "one column"),
        ("y ~ I(a %in% b)", "holds single values"),
        ("y ~ I(1 < a < 3)", "do not chain"),
        ("y ~ I(a * !b)", "needs brackets"),
        ("y ~ column(g, 'zz')", "no level or column 'zz'"),
        ("y ~ column(g)", "a variable and a name"),
    ],
)
def test_mistakes_are_named(d, formula, words):
    with pytest.raises(InputError, match=words):
        build_design(formula, d)


ARITHMETIC = "1/a a/1 a/2 2*a a*2 1*a 0*a a:1 a^2 a**2 (a)^2 a^-1 a^0.5 2^a a*a a:a a/a a*b*a b:a:a log(a)^2"
ARITHMETIC += (
    " log(a)*log(a) 1/log(a) 1/(a+1) (a-1)^2 a*(1-a) a*(a-1) (1-a)*b (a:b)^2 (a+b)/2 a%in%c(1,2) a+2"
)


@pytest.mark.parametrize(
    "right", [*(form.format(part) for part in ARITHMETIC.split() for form in ("{}", "g + {}")), "-a", "1 - a"]
)
def test_arithmetic_is_refused_and_i_is_named(d, right):
    model = build_design("y ~ b", d)
    for call in (lambda text: build_design(text, d), model.update, model.widen, model.scope_keys):
        with pytest.raises(InputError, match=r"I\("):
            call(f"y ~ {right}")


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("(a + b)^2", "a b a:b"),
        ("(a + b - 1)^2", "a b a:b"),
        ("(a + b) * (a + g)", "a b g a:g a:b b:g"),
        ("(a + b) * (a + b)", "a b a:b"),
        ("a * (a + b)", "a b a:b"),
        ("g / a - 1", "g g:a"),
        ("-1 + a + a", "a"),
        (".^2", "a"),
        ("(.)^2", "a"),
        (". * .", "a"),
        (". * a", "a"),
        ("(. - a)^2 + b", "b"),
        ("(. + a)^2", "a"),
    ],
)
def test_expansions_that_repeat_a_variable_are_not_arithmetic(d, right, terms):
    assert build_design("y ~ a", d).update(f"~ {right}").schema.labels == tuple(terms.split())


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("C(g, Treatment('v'))", "relevel(g, ref="),
        ("C(g, Treatment(reference='v'))", "relevel(g, ref="),
        ("C(g, Poly)", "ordered(g)"),
        ("C(g, Sum)", "C(g, contr.sum)"),
        ("C(g, levels=['w', 'v', 'u'])", "c(...)"),
        ("Q('a')", "backticks"),
        ("center(a)", "scale(x, scale=FALSE)"),
        ("standardize(a)", "scale(x)"),
        ("cr(a, df=4)", "ns(x, 3)"),
        ("splines::ns(a, 3)", "name alone"),
        ("np.power(a, 2)", "I(x^2)"),
        ("np.where(a > 2, 1, 0)", "ifelse("),
        ("np.maximum(a, b)", "pmax("),
        ("np.arctan(a)", "use atan("),
        ("numpy.log(a)", "Use log()"),
        ("a.astype(float)", "as.numeric("),
        ("{a**2}", "I()"),
        ("I(a // 2)", "use %/%"),
        ("I(a % 2)", "use %%"),
        ("I(a > 2 and b > 2)", "use &"),
        ("I(not a)", "use !"),
        ("I(g in ('u', 'v'))", "%in%"),
    ],
)
def test_a_patsy_spelling_is_answered_with_ours(d, theirs, ours):
    with pytest.raises(InputError, match=re.escape(ours)):
        build_design(f"y ~ {theirs}", d)


@pytest.fixture
def wide():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(5, 101))).add_prefix("x")


@pytest.mark.parametrize(
    ("right", "words"),
    [
        (".^6", "terms in the expanded"),
        (".^1000000000", "terms in the expanded"),
        (" + ".join([".^2"] * 100), "products of terms"),
        ("./x1", "variables in one interaction"),
        ("x1 + " * 1_000_000 + "x2", "characters"),
        ("log(x1) + " * 10_000 + "x2", "names and operators"),
        ("(" * 5000 + "x1" + ")" * 5000, "levels of nesting"),
        ("I(" + "-" * 40_000 + "x1)", "operators nested"),
        ("poly(x1, 1000000000, raw=TRUE)", "degrees"),
        (":".join(f"factor(x{j})" for j in range(1, 11)), "columns in the model matrix"),
    ],
    ids=range(10),
)
def test_limits(wide, right, words):
    with pytest.raises(InputError, match=f"Too many {words}"):
        build_design(f"x0 ~ {right}", wide)


def test_a_matrix_too_large_for_memory_is_refused():
    rows = np.arange(500_000)
    with pytest.raises(InputError, match="Too many cells"):
        build_design("y ~ factor(id)", {"y": rows, "id": rows // 100})


def test_long_and_deep_formulas_within_the_limits_work(wide):
    assert build_design("x0 ~ .^2", wide).x.shape == (5, 5050)
    deep = build_design("x0 ~ I" + "(1 - " * 49 + "x1" + ")" * 49, wide)
    assert_allclose(pickle.loads(pickle.dumps(deep)).replay(wide)[0][:, 0], 1 - wide.x1)
    data = pd.DataFrame(np.ones((2, 20_001))).add_prefix("x")
    for right in (".", " + ".join(data.columns[1:]), "0 + " + " + ".join(data.columns[1:])):
        assert build_design(f"x0 ~ {right}", data).columns == tuple(data.columns[1:])


def test_arrays_and_plain_formulas_import_no_more_than_they_need():
    code = """if True:
        import sys, numpy as np
        from fastsubset.data import build_design
        build_design(np.eye(3), np.ones(3)).select([1]).terms
        build_design("y ~ . + a", {"y": [1, 2], "a": [3, 4]})
        sys.exit("numba" in sys.modules or "scipy.special" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
