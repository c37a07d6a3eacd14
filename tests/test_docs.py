"""Every Python example in the README and the docs runs. A fragment that cannot is fenced as text."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """Each block, after blank lines that make a traceback give the page's own line numbers."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + re.sub(f"(?m)^{block[1]}", "", block[2])
        for block in BLOCK.finditer(text)
    ]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {"__name__": "__main__"}
    try:
        for example in examples(page):
            exec(compile(example, str(page), "exec"), namespace)
    finally:
        plt.close("all")


def test_examples_are_found():
    assert any("fs.regsubsets" in example for example in examples(ROOT / "docs" / "tutorial.md"))
