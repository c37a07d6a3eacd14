import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt

SCRIPT = Path(__file__).parents[1] / "examples" / "subset_stepwise_lasso.py"


def test_the_comparison_prints_and_draws(tmp_path, monkeypatch, capsys):
    picture = tmp_path / "comparison.png"
    monkeypatch.setattr(sys, "argv", [SCRIPT.name, str(picture), "--predictors=7", "--repetitions=2"])
    plt.switch_backend("Agg")
    runpy.run_path(str(SCRIPT), run_name="__main__")
    plt.close("all")
    header, _, *lines = capsys.readouterr().out.splitlines()
    errors = [float(cell) for line in lines for cell in line.split()[1:]]
    assert all(method in header for method in ("Best subset", "Forward stepwise", "Lasso"))
    assert len(errors) == 30
    assert all(1 <= error < 1.5 for error in errors)
    assert plt.imread(picture).std() > 0
