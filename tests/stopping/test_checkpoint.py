"""Checkpoints: going on from them, refusing them, and the samples that every release must open."""

import gzip
import json
import shutil
from pathlib import Path

import brute
import numpy as np
import pytest

import fastsubset as fs
from fastsubset.run import checkpoint, executor

pytestmark = pytest.mark.filterwarnings("ignore:The time limit ended")

HERE = Path(__file__).parent
CARS = fs.datasets.load("mtcars")
# Each was written by stopping this search at once. Never write them again.
SAMPLES = {
    "version-1-sizes.ckpt": lambda **more: fs.regsubsets("mpg ~ .", CARS, nbest=2, force_in="am", **more),
    "version-1-terms.ckpt": lambda **more: fs.best_subset(
        "mpg ~ (factor(cyl) + wt + hp + qsec)^2", CARS, criterion="aic", within=3, weights="gear", **more
    ),
}


def walks(p=44):
    rng = np.random.default_rng(0)
    return rng.standard_normal((p + 10, p)).cumsum(axis=1), rng.standard_normal(p + 10)


def contents(path):
    return json.loads(gzip.decompress(path.read_bytes()))


@pytest.fixture
def stopped(tmp_path):
    path = tmp_path / "search.ckpt"
    assert not fs.regsubsets(*walks(), nbest=2, time_limit=0, checkpoint=path).optimal
    return path


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_of_version_1_opens_whole(name, tmp_path):
    path = Path(shutil.copy(HERE / name, tmp_path))
    stored = contents(path)
    assert stored["version"] == 1
    assert stored["subtrees"]
    assert stored["models"]
    assert SAMPLES[name](checkpoint=path).table.equals(SAMPLES[name]().table)
    assert contents(path)["nodes"] > stored["nodes"] > 0


def test_a_search_goes_on_from_its_file_and_then_is_read_from_it(stopped):
    x, y = walks()
    exact, first = fs.regsubsets(x, y, nbest=2), contents(stopped)["nodes"]
    finished = fs.regsubsets(x[::-1], y[::-1], nbest=2, checkpoint=str(stopped))
    assert finished.table["terms"].equals(exact.table["terms"])
    again = fs.regsubsets(x, y, nbest=2, time_limit=0, checkpoint=stopped)
    assert again.optimal
    assert again.table.equals(exact.table)
    assert first < again.nodes == finished.nodes
    assert list(stopped.parent.iterdir()) == [stopped]


def test_every_save_on_the_way_is_enough_to_go_on_from(tmp_path, monkeypatch):
    x, y = walks(48)
    exact, path, saves, save = fs.regsubsets(x, y), tmp_path / "search", [], checkpoint.Checkpoint.save
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "_LATEST", 0.0)
        patch.setattr(
            checkpoint.Checkpoint, "save", lambda *args: (save(*args), saves.append(path.read_bytes()))
        )
        fs.regsubsets(x, y, checkpoint=path, n_jobs=2)
    assert len(set(saves)) > 3
    for saved in saves[:: 1 + len(saves) // 5]:
        path.write_bytes(saved)
        assert fs.regsubsets(x, y, checkpoint=path).table.equals(exact.table)


def test_a_result_can_be_saved_later(tmp_path):
    x, y = walks()
    fs.best_subset(x, y, nbest=50, time_limit=0).resume(time_limit=0, checkpoint=tmp_path / "late")
    assert fs.best_subset(x, y, nbest=50, checkpoint=tmp_path / "late").table.equals(
        fs.best_subset(x, y, nbest=50).table
    )


def test_a_result_that_is_further_along_than_the_file_replaces_it(stopped):
    finished = fs.regsubsets(*walks(), nbest=2)
    assert finished.resume(time_limit=0, checkpoint=stopped).table.equals(finished.table)
    assert not contents(stopped)["subtrees"]


def test_an_endless_reach_and_a_long_name_can_be_saved(tmp_path):
    for _ in range(2):
        found = fs.best_subset("mpg ~ wt + hp", CARS, within=np.inf, checkpoint=tmp_path / ("x" * 250))
        assert len(found.table) == 4


@pytest.mark.filterwarnings("ignore:A model of size")
def test_a_perfect_fit_ends_a_saved_search_too(tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "SOLO_WORK", 1)
    x = np.random.default_rng(0).standard_normal((30, 10))
    y, options = x[:, 2] + x[:, 7], {"nbest": 5, "criterion": "aic"}
    for limit in (0, 0, None, None):
        result = fs.best_subset(x, y, time_limit=limit, checkpoint=tmp_path / "perfect", **options)
    brute.check(result, brute.all_models(x, y), **options)


def changed(array, place):
    array = array.copy()
    array[place] += 1e-6
    return array


@pytest.mark.parametrize(
    ("difference", "search"),
    [
        ("data", lambda x, y, **more: fs.regsubsets(changed(x, (5, 30)), y, **more)),
        ("data", lambda x, y, **more: fs.regsubsets(x, changed(y, 5), **more)),
        ("data", lambda x, y, **more: fs.regsubsets(x, 2 * y, **more)),
        ("data", lambda x, y, **more: fs.regsubsets(x[:, [1, 0, *range(2, 44)]], y, **more)),
        ("data", lambda x, y, **more: fs.regsubsets(x, y, weights=np.arange(1, 55), **more)),
        ("number of rows", lambda x, y, **more: fs.regsubsets(x[1:], y[1:], **more)),
        ("number of columns", lambda x, y, **more: fs.regsubsets(x[:, 1:], y, **more)),
        ("terms", lambda x, y, **more: fs.regsubsets(x, y, force_in=3, **more)),
        ("terms", lambda x, y, **more: fs.regsubsets(x, y, groups=[[0, 1]], **more)),
        ("nvmax", lambda x, y, **more: fs.regsubsets(x, y, nvmax=5, **more)),
        ("intercept", lambda x, y, **more: fs.regsubsets(x, y, intercept=False, **more)),
        ("ridge", lambda x, y, **more: fs.regsubsets(x, y, ridge=0.1, **more)),
        ("criterion", fs.best_subset),
    ],
)
def test_a_file_of_another_problem_is_refused_and_kept(stopped, difference, search):
    before = stopped.read_bytes()
    with pytest.raises(fs.InputError, match=f"differs in its {difference}"):
        search(*walks(), nbest=2, checkpoint=stopped)
    assert stopped.read_bytes() == before


def edited(**changes):
    return lambda data: gzip.compress(json.dumps(json.loads(gzip.decompress(data)) | changes).encode())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:], "damaged"),
        (lambda data: b"x,y\n1,2\n", "not a checkpoint"),
        (lambda data: gzip.compress(b"[1, 2]"), "not a checkpoint"),
        (edited(version=2), "later release"),
        (edited(subtrees=[{"fixed": [], "free": [[0, 44]], "sizes": [0, 99]}]), "damaged"),
        (edited(subtrees=[{"fixed": [[0, 3]], "free": [[0, 44]], "sizes": [0, 9]}]), "damaged"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_and_kept(stopped, spoil, message):
    stopped.write_bytes(before := spoil(stopped.read_bytes()))
    with pytest.raises(fs.InputError, match=message):
        fs.regsubsets(*walks(), nbest=2, checkpoint=stopped)
    assert stopped.read_bytes() == before


def test_a_path_that_cannot_serve_is_refused_before_the_search(tmp_path):
    for path, message in (
        (tmp_path / "no" / "folder", "cannot be written"),
        (tmp_path, "cannot be"),
        (3, "a path"),
    ):
        with pytest.raises(fs.InputError, match=message):
            fs.regsubsets(*walks(120), checkpoint=path)
    with pytest.raises(fs.InputError, match="greedy"):
        fs.regsubsets(*walks(), method="forward", checkpoint=tmp_path / "greedy")


def test_a_failed_save_keeps_the_last_file_and_the_search(stopped, monkeypatch):
    calls = []

    def full_disk(_):
        calls.append(stopped.read_bytes())
        if len(calls) > 1:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(checkpoint.os, "fsync", full_disk)
    with pytest.warns(fs.FastsubsetWarning, match="No space left"):
        assert fs.regsubsets(*walks(), nbest=2, checkpoint=stopped).optimal
    assert stopped.read_bytes() == calls[1]
    assert list(stopped.parent.iterdir()) == [stopped]


def test_the_file_holds_no_more_of_the_data_than_sixteen_numbers(stopped):
    stored = contents(stopped)
    assert set(stored) == {"format", "version", "problem", "models", "subtrees", "bounds", "nodes"}
    assert len(stored["problem"]["data"]) == 16
