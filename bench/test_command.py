"""The command, each run in a new process."""

import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def folder(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("data")
    frame.round(5).to_csv(path / "data.csv", index=False)
    frame.to_parquet(path / "data.parquet")
    return path


@pytest.mark.parametrize(
    ("command", "suffix"),
    [("subsets", "csv"), ("subsets", "parquet"), ("best", "csv"), ("step", "csv"), ("lm", "csv")],
)
def test_command(benchmark, folder, command, suffix):
    words = [sys.executable, "-m", "fastsubset", command, folder / f"data.{suffix}", "y ~ ."]
    benchmark.pedantic(
        lambda: subprocess.run(words, check=True, capture_output=True), rounds=1, warmup_rounds=1
    )
