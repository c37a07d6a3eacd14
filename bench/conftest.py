"""Fixtures of the pytest-benchmark suites. Run them with `pytest bench`."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from workloads import ar1, as_frame

SHAPES = {"small": (100, 12), "large": (100_000, 30)}


def pytest_collection_modifyitems(items):
    """Group the report by file, and keep each benchmark short."""
    for item in items:
        if "benchmark" in item.fixturenames:
            item.add_marker(pytest.mark.benchmark(group=item.path.stem, max_time=0.3, min_rounds=3))


@pytest.fixture
def timed(benchmark):
    """Benchmark a call, after one that loads and compiles what it needs."""

    def run(call):
        call()
        return benchmark(call)

    return run


@pytest.fixture(scope="session", params=SHAPES)
def arrays(request):
    return ar1(0, *SHAPES[request.param])


@pytest.fixture(scope="session")
def frame(arrays):
    return as_frame(*arrays)


@pytest.fixture(params=["formula", "frame", "array"])
def data(request, arrays, frame):
    """The first two arguments of any verb, in each of their forms."""
    forms = {"formula": ("y ~ .", frame), "frame": (frame.drop(columns="y"), frame["y"]), "array": arrays}
    return forms[request.param]
