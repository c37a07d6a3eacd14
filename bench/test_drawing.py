"""Each plot, as far as its pixels."""

import matplotlib.pyplot as plt
import pytest

import fastsubset as fs

PLOTS = {
    "inclusion": lambda frame: fs.regsubsets("y ~ .", frame).plot,
    "criteria": lambda frame: fs.regsubsets("y ~ .", frame).plot_criteria,
    "path": lambda frame: fs.step(fs.lm("y ~ .", frame)).plot,
    "diagnostics": lambda frame: fs.lm("y ~ .", frame).plot,
    "residuals": lambda frame: fs.lm("y ~ .", frame).plot_residuals,
    "partial": lambda frame: fs.lm("y ~ .", frame).plot_partial,
    "validation": lambda frame: fs.cross_validate("y ~ .", frame, random_state=0).plot,
    "stability": lambda frame: fs.stability("y ~ .", frame, n_resamples=20, random_state=0).plot,
}


@pytest.mark.parametrize("name", PLOTS)
def test_plot(benchmark, frame, name):
    plt.switch_backend("agg")
    plot = PLOTS[name](frame)

    def render():
        figure = plot().figure
        figure.canvas.draw()
        plt.close(figure)

    benchmark.pedantic(render, rounds=1, warmup_rounds=1)
