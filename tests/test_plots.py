"""What the plots draw, read back from their artists and checked against refits."""

import io
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.cbook import boxplot_stats
from matplotlib.text import Text
from scipy import stats

import fastsubset as fs
from fastsubset.plots.canvas import scatter, smooth, told_apart

cars = fs.datasets.load("mtcars")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def texts(drawn):
    """Every text of a figure, which must also render."""
    drawn.figure.savefig(io.BytesIO(), dpi=30)
    return [text.get_text() for text in drawn.figure.findobj(Text)]


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.mark.parametrize(("backend", "left_open"), [("inline", False), ("agg", True)])
def test_a_figure_that_a_notebook_has_shown_is_not_left_for_it_to_show_again(backend, left_open, monkeypatch):
    figure = fs.lm("mpg ~ wt", cars).plot_residuals()
    monkeypatch.setattr(plt, "get_backend", lambda: backend)
    assert plt.fignum_exists(figure.number)
    assert figure._repr_html_() is None
    assert plt.fignum_exists(figure.number) == left_open
    assert "wt" in texts(figure)


def test_importing_the_package_leaves_matplotlib_alone():
    code = "import sys, fastsubset.cli.commands; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("scale", "best", "label"),
    [("bic", {"wt", "qsec", "am"}, "-46.773"), ("adjr2", {"disp", "hp", "wt", "qsec", "am"}, "0.83753")],
)
def test_the_inclusion_chart_has_the_best_model_on_top(scale, best, label):
    ax = fs.regsubsets("mpg ~ .", cars, nbest=2).plot(scale)
    filled = ~np.ma.getmaskarray(ax.collections[0].get_array())
    assert ax.yaxis_inverted()
    assert filled.shape == (19, 10)
    assert set(np.array(ticks(ax.xaxis))[filled[0]]) == best
    assert ticks(ax.yaxis)[0] == label


def test_a_large_chart_says_what_it_leaves_out():
    x = np.random.default_rng(0).normal(size=(300, 201))
    _, ax = plt.subplots()
    assert fs.regsubsets(x[:, 1:], x[:, 0], method="forward", nvmax=80).plot(ax=ax) is ax
    assert (
        ax.get_title()
        == "The best 60 of 80 models; 60 of 200 candidates; among sizes 0 to 80; not proved optimal"
    )


def test_criteria_against_size():
    found = fs.regsubsets("mpg ~ .", cars, nbest=2)
    axes = found.plot_criteria().axes
    assert [ax.get_title() for ax in axes] == ["", "Best at size 5", "Best at size 3", "Best at size 3"]
    best = found.table["cp"].xs(1, level="rank")
    np.testing.assert_array_equal(axes[2].lines[1].get_xydata(), best.reset_index())


@pytest.mark.parametrize(("criterion", "label"), [("aic", "AIC"), ("cp", "Cp"), (0.5, "Criterion")])
def test_a_search_by_one_criterion_is_drawn_by_no_other(criterion, label):
    found = fs.best_subset("mpg ~ .", cars, criterion=criterion, nbest=5)
    ax, terms = found.plot(), found.best().terms
    top = ~np.ma.getmaskarray(ax.collections[0].get_array())[0]
    assert (ax.get_ylabel(), list(np.array(ticks(ax.xaxis))[top])) == (label, terms)
    (panel,) = found.plot_criteria().axes
    assert (panel.get_ylabel(), panel.get_title()) == (label, f"Best at size {len(terms)}")
    assert found.plot_criteria("bic").axes[0].get_title() == ""
    with pytest.raises(fs.InputError, match="the best by 'bic' may not be among them"):
        found.plot("bic")


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ({"nvmax": 2}, "Best at size 2\namong sizes 0 to 2"),
        ({"nvmin": 4}, "Best at size 4\namong sizes 4 to 10"),
        ({"nvmax": 10}, "Best at size 3"),
        ({"method": "forward"}, "Best at size 2\nnot proved optimal"),
    ],
)
def test_the_best_size_comes_with_what_was_not_searched(options, title):
    assert fs.regsubsets("mpg ~ .", cars, **options).plot_criteria("bic").axes[0].get_title() == title


def test_charts_say_when_no_predictor_is_best():
    noise = np.random.default_rng(1).standard_normal((200, 4))
    found = fs.regsubsets(noise[:, 1:], noise[:, 0])
    assert found.plot_criteria("bic").axes[0].get_title() == "Best at size 0"
    assert found.plot().get_title() == "The model with no predictors is better"


@pytest.mark.parametrize("scale", ["rss", "rsq"])
def test_a_scale_that_is_no_criterion_is_not_offered_as_one(scale):
    with pytest.raises(fs.InputError, match=r"among them\. Use regsubsets"):
        fs.best_subset("mpg ~ .", cars).plot(scale)
    assert fs.regsubsets("mpg ~ .", cars).plot(scale).collections


@pytest.mark.parametrize(("criterion", "column"), [("bic", "bic"), ("p", "rss"), (3, "criterion")])
def test_the_stepwise_path(criterion, column):
    stepwise = fs.step(fs.lm("mpg ~ .", cars), criterion=criterion)
    ax = stepwise.plot()
    assert ticks(ax.yaxis) == ["Start", *stepwise.path["step"][1:]]
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), stepwise.path[column])


def test_the_four_panels():
    model = fs.lm("mpg ~ wt + factor(carb)", cars, weights="hp")  # two levels of carb have one car each
    influence = model.influence().query("hat < 1")
    first, normal, spread, leverage = (ax.lines[0].get_xydata().T for ax in model.plot().axes)
    assert len(influence) == 30
    np.testing.assert_allclose(first, [model.fitted, model.residuals * np.sqrt(cars.hp)])
    quantiles = stats.norm.ppf((stats.rankdata(influence.rstandard) - 0.5) / 30)
    np.testing.assert_allclose(normal, [quantiles, influence.rstandard])
    np.testing.assert_allclose(spread[1] ** 2, influence.rstandard.abs())
    np.testing.assert_allclose(leverage, [influence.hat, influence.rstandard])
    named = {text.get_text() for text in model.plot().axes[3].texts}
    assert named == set(map(str, influence.cooks_d.nlargest(3).index))


@pytest.mark.parametrize("columns", [None, ["wt", "factor(gear)"]])
def test_a_factor_s_residuals_are_one_box_plot(columns):
    model = fs.lm("hp ~ wt + factor(gear)", cars)
    _, ax = model.plot_residuals(columns).axes
    assert (ax.get_xlabel(), [tick.get_text() for tick in ax.get_xticklabels()]) == ("factor(gear)", [*"345"])
    expected = pd.DataFrame(boxplot_stats([rows for _, rows in model.residuals.groupby(cars.gear)]))
    whiskers, boxes, medians = (
        np.array([np.unique(path.vertices[:, 1]) for path in drawn.get_paths()]) for drawn in ax.collections
    )
    np.testing.assert_allclose(
        np.hstack([whiskers, boxes, medians]), expected[["whislo", "whishi", "q1", "q3", "med"]]
    )
    outliers = ax.lines[0].get_ydata()
    assert len(outliers)
    np.testing.assert_allclose(sorted(outliers), sorted(np.concatenate(expected.fliers)))


def test_an_interaction_of_factors_has_a_box_for_each_cell():
    model = fs.lm("mpg ~ factor(cyl) * factor(vs)", cars)
    *_, ax = axes = model.plot_residuals().axes
    assert (len(axes), ax.get_xlabel()) == (3, "factor(cyl):factor(vs)")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["4:0", "4:1", "6:0", "6:1", "8:0"]
    medians = [path.vertices[0, 1] for path in ax.collections[2].get_paths()]
    np.testing.assert_allclose(medians, model.residuals.groupby([cars.cyl, cars.vs]).median())


def test_a_generalised_model_s_plots_leave_out_separated_rows():
    with pytest.warns(fs.FastsubsetWarning, match="Separation"):
        model = fs.glm("vs ~ wt + factor(cyl)", cars)
    rest = fs.glm("vs ~ wt + factor(cyl)", cars[cars.cyl < 8])
    panel = model.plot().axes[0]
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("Linear predictor", "Deviance residuals")
    np.testing.assert_allclose(panel.lines[0].get_xydata().T, [rest.predict(scale="link"), rest.residuals])
    assert len(model.plot_residuals().axes[0].lines[0].get_xdata()) == rest.n
    x, y = model.plot_partial("wt").axes[0].lines[0].get_xydata().T
    assert (x @ y / (x @ x), 1 / (x @ x)) == pytest.approx((rest.coef["wt"], rest.vcov.loc["wt", "wt"]))


def test_residuals_against_named_columns():
    model = fs.lm("mpg ~ wt + factor(cyl)", cars)
    axes = model.plot_residuals(["factor(cyl)6", "factor(cyl)8"]).axes
    assert [ax.get_xlabel() for ax in axes] == ["factor(cyl)6", "factor(cyl)8"]
    np.testing.assert_allclose(axes[1].lines[0].get_xydata().T, [cars.cyl == 8, model.residuals])


@pytest.mark.parametrize("weights", [None, "qsec"])
@pytest.mark.parametrize("others", ["wt + disp", "0 + wt"])
def test_added_variables_equal_two_refits(weights, others):
    figure = fs.lm(f"mpg ~ {others} + I(2 * wt) + hp", cars, weights=weights).plot_partial()
    root = 1 if weights is None else np.sqrt(cars[weights])
    left = [fs.lm(f"{name} ~ {others}", cars, weights=weights).residuals * root for name in ("hp", "mpg")]
    assert figure.axes[-1].get_xlabel() == "hp | others"
    np.testing.assert_allclose(figure.axes[-1].lines[0].get_xydata().T, left)


def test_many_points_are_counted_and_an_outlier_still_shows():
    x, y = np.random.default_rng(0).normal(size=(2, 50_000))
    y[7] = 100
    _, ax = plt.subplots()
    scatter(ax, x, y)
    filled = ~np.ma.getmaskarray(ax.collections[0].get_array())
    counts = np.histogram2d(y, x, filled.shape)[0]
    np.testing.assert_array_equal(filled, counts > 0)
    assert filled[-1].sum() == 1


def test_the_smooth_curve_keeps_a_straight_line():
    x = np.random.default_rng(0).exponential(size=200)
    _, ax = plt.subplots()
    smooth(ax, x, 3 - 2 * x)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), 3 - 2 * ax.lines[0].get_xdata())


def every_plot(formula, data):
    found, model = fs.regsubsets(formula, data), fs.lm(formula, data)
    path = fs.step(model.update("~ 1"), direction="forward").plot
    return found.plot, found.plot_criteria, path, model.plot, model.plot_residuals, model.plot_partial


def test_dollars_are_not_mathtext():
    name = r"$\oops^$ a"  # as mathtext it would not render
    data = cars[["mpg", "wt"]].set_axis([name + "y", name], axis=1).set_axis([name] * 32)
    shown = [any("oops" in text for text in texts(plot())) for plot in every_plot(f"`{name}y` ~ .", data)]
    assert shown == [True, False, True, True, True, True]


def test_long_names_stay_distinct():
    names = [f"the price in the shop of item number {j} in cents a kilogram, before tax" for j in range(60)]
    assert len(set(told_apart(names, 24))) == 60
    assert max(map(len, told_apart(names, 24))) <= 24


@pytest.mark.filterwarnings("ignore:.*perfectly")
def test_a_perfect_fit():
    data = cars[["wt", "hp", "am"]].assign(y=cars.wt + cars.hp)
    chart, criteria, path, four, _, partial = (plot() for plot in every_plot("y ~ .", data))
    assert "-Inf" in texts(chart)
    assert "Best at size 2 (a perfect fit)" in texts(criteria)
    assert path.get_xlabel() == "RSS"
    assert texts(four).count("The fit is perfect") == 3
    assert not partial.axes[2].lines[0].get_ydata().any()


@pytest.mark.parametrize("formula", ["mpg ~ 1", "mpg ~ 0", "mpg ~ am"])
@pytest.mark.parametrize("rows", [[0, 3, 4], list(range(32)), list(range(32)) * 200])
def test_small_models(formula, rows):
    assert "Normal Q-Q" in texts(fs.lm(formula, cars.iloc[rows]).plot())


def test_mistakes_are_named():
    found, model = fs.best_subset("mpg ~ .", cars), fs.lm("mpg ~ wt + I(2 * wt)", cars)
    for call, cause in (
        (lambda: found.plot("BIC2"), "no scale 'BIC2'"),
        (lambda: found.plot_criteria([]), "at least one"),
        (lambda: model.plot_residuals("hp"), "'hp', which is not a term"),
        (lambda: model.plot_partial(model.aliased), "aliased"),
        (model.update("~ 1").plot_partial, "no predictor"),
    ):
        with pytest.raises(fs.InputError, match=cause):
            call()
    assert not plt.get_fignums()
