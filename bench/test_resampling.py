"""Cross-validation, the bootstrap, and the scikit-learn estimators."""

import pytest

import fastsubset as fs

ESTIMATORS = {
    "BestSubsetRegressor": "predict",
    "BestSubsetSelector": "transform",
    "StepwiseRegressor": "predict",
}


def test_cross_validate(timed, data):
    timed(lambda: fs.cross_validate(*data, random_state=0).table)


def test_stability(timed, data):
    timed(lambda: fs.stability(*data, n_resamples=20, random_state=0).inclusion)


@pytest.mark.parametrize("data", ["frame", "array"], indirect=True)
@pytest.mark.parametrize("name", ESTIMATORS)
class TestEstimators:
    def test_fit(self, timed, data, name):
        timed(lambda: getattr(fs.sklearn, name)().fit(*data))

    def test_apply(self, timed, data, name):
        apply = getattr(getattr(fs.sklearn, name)().fit(*data), ESTIMATORS[name])
        timed(lambda: apply(data[0]))
