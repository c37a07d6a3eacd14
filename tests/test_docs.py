"""The examples in the README and the docs run, and print what the page says.

A fragment that cannot run is fenced as text. So is an example's output, straight after it.
"""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from fastsubset.cli import main

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(
    r"^```\n\n```text\n(.*?)^```|^ *print\([^\n]*\)  # (\[.*?\]|[\d.]+)", re.MULTILINE | re.DOTALL
)
SHELL = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = [
    line
    for page in PAGES
    for block in SHELL.findall(page.read_text("utf-8"))
    for line in block.splitlines()
    if line.startswith("fastsubset ")
]


def outputs(page):
    """The blocks of output, and the values in the comments after `print`."""
    return ["".join(found) for found in OUTPUT.findall(page.read_text("utf-8"))]


def examples(page):
    """Each block, after blank lines that make a traceback give the page's own line numbers."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + re.sub(f"(?m)^{block[1]}", "", block[2])
        for block in BLOCK.finditer(text)
    ]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {"__name__": "__main__"}
    try:
        for example in examples(page):
            exec(compile(example, str(page), "exec"), namespace)
    finally:
        plt.close("all")
    printed = capsys.readouterr().out
    for output in outputs(page):
        assert f"\n{output.rstrip()}\n" in f"\n{printed}"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_commands_run(command, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "fastsubset" / "datasets", tmp_path / "fastsubset" / "datasets")
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(command)[1:]) == 0
    assert capsys.readouterr().out


def test_examples_are_found():
    assert any("fs.regsubsets" in example for example in examples(ROOT / "docs" / "tutorial.md"))
    assert outputs(ROOT / "README.md")
    assert "0.79" in outputs(ROOT / "docs" / "resampling.md")
    assert COMMANDS
