"""The linear model and stepwise selection."""

import pytest
from jobs import by_formula
from workloads import TERM_DESIGNS

import fastsubset as fs

MEMBERS = {
    "coef_table": lambda m: m.coef_table,
    "summary": lambda m: str(m.summary()),
    "confint": lambda m: m.confint(),
    "confint-maxmod": lambda m: m.confint(simultaneous="maxmod"),
    "anova": lambda m: m.anova(),
    "vif": lambda m: m.vif(),
    "residuals": lambda m: m.residuals,
    "press": lambda m: m.press,
    "influence": lambda m: m.influence(),
    "dfbetas": lambda m: m.dfbetas(),
    "drop1": lambda m: m.drop1(),
    "add1": lambda m: m.add1("~ . + (x1 + x2 + x3 + x4)^2"),
    "update": lambda m: m.update("~ . - x1").coef,
}


def test_lm(timed, data):
    timed(lambda: fs.lm(*data).coef)


@pytest.mark.parametrize("name", TERM_DESIGNS)
def test_lm_with_terms(timed, name):
    formula, frame = TERM_DESIGNS[name](0)
    timed(lambda: fs.lm(formula, frame).coef)


@pytest.mark.parametrize("member", MEMBERS)
def test_member(benchmark, frame, member):
    """Each round has a new model, because a model keeps what it has worked out."""
    benchmark.pedantic(
        MEMBERS[member], setup=lambda: ((fs.lm("y ~ .", frame),), {}), rounds=7, warmup_rounds=1
    )


def test_lack_of_fit(timed, frame):
    repeated = frame[["x1", "x2"]].round().assign(y=frame["y"])
    timed(lambda: fs.lm("y ~ .", repeated).lack_of_fit())


@pytest.mark.parametrize("interval", [None, "prediction"])
def test_predict(timed, data, interval):
    model = fs.lm(*data)
    new = data[1] if isinstance(data[0], str) else data[0]
    timed(lambda: model.predict(new, interval=interval))


@pytest.mark.parametrize("verb", [fs.anova, fs.compare])
def test_two_models(timed, frame, verb):
    timed(lambda: verb(fs.lm("y ~ x1 + x2", frame), fs.lm("y ~ .", frame)))


def test_step_backward(timed, data):
    timed(lambda: fs.step(fs.lm(*data)).path)


@pytest.mark.parametrize("criterion", ["aic", "p"])
@pytest.mark.parametrize("direction", ["forward", "both"])
def test_step_from_nothing(timed, frame, direction, criterion):
    scope = "~ " + " + ".join(frame.columns.drop("y"))
    timed(lambda: fs.step(fs.lm("y ~ 1", frame), scope, direction, criterion).path)


def test_step_80_predictors(timed):
    formula, frame = by_formula(0, n=2000, p=80)
    timed(lambda: fs.step(fs.lm(formula, frame)).path)


@pytest.mark.parametrize("name", TERM_DESIGNS)
def test_step_with_terms(timed, name):
    formula, frame = TERM_DESIGNS[name](0)
    timed(lambda: fs.step(fs.lm(formula, frame)).path)
