"""What the tests of real input share."""

import numpy as np
import pandas as pd
import pytest

import fastsubset as fs
from fastsubset import FastsubsetWarning

N = 48


VERBS = {
    "lm": fs.lm,
    "step": lambda *data, **options: fs.step(fs.lm(*data, **options)),
    "regsubsets": fs.regsubsets,
    "best_subset": lambda *data, **options: fs.best_subset(*data, nbest=3, **options),
    "cross_validate": lambda *data, **options: fs.cross_validate(*data, cv=4, random_state=0, **options),
    "stability": lambda *data, **options: fs.stability(*data, n_resamples=12, random_state=0, **options),
}


def model_of(result):
    if isinstance(result, fs.LinearModel):
        return result
    return result.model if isinstance(result, fs.Stepwise) else result.best()


def numbers(result):
    """What a result says, apart from its labels."""
    if isinstance(result, fs.Stability):
        return np.append(result.inclusion, result.models["frequency"])
    table = getattr(result, "table", getattr(result, "path", pd.DataFrame()))
    model = model_of(result)
    return np.concatenate(
        [table.select_dtypes("number").to_numpy().ravel(), model.coef, [model.n, model.aic]]
    )


def assert_same(result, clean):
    np.testing.assert_allclose(numbers(result), numbers(clean), rtol=1e-9)


def warned(words, call, *arguments, **options):
    """The result of a call that gives exactly one warning."""
    with pytest.warns(FastsubsetWarning, match=words) as caught:
        result = call(*arguments, **options)
    assert len(caught) == 1
    return result


def read_only(array):
    return np.broadcast_to(array, array.shape)


def strided(array):
    return np.repeat(array[::-1], 2, axis=-1)[::-1, ::2] if array.ndim > 1 else np.repeat(array, 2)[::2]


FORMS = [np.ndarray.tolist, np.float32, np.int16, np.asfortranarray, read_only, strided]
