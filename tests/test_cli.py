"""The command gives what the functions give, and a mistake gives one line."""

import csv
import io
import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastsubset as fs
from fastsubset import cli
from fastsubset.cli import main

CARS = str(Path(fs.datasets.__file__).with_name("mtcars.csv"))
cars = fs.datasets.load("mtcars")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert main(words) == status
        out, err = capsys.readouterr()
        return out, [line for line in err.splitlines() if "is compiling" not in line]

    return run


def strict_json(text):
    return json.loads(text, parse_constant=lambda token: pytest.fail(f"{token} is not JSON"))


def table(text):
    rows = list(csv.reader(io.StringIO(text)))
    return dict(zip(rows[0], map(list, zip(*rows[1:], strict=True)), strict=True))


def test_the_star_table_from_a_new_process():
    command = [sys.executable, "-m", "fastsubset", "subsets", "-", "mpg ~ ."]
    done = subprocess.run(command, input=Path(CARS).read_text(), capture_output=True, text=True, check=True)
    heading, _, names, _, _, three, *_ = done.stdout.splitlines()
    assert "proved optimal" in heading
    assert [names[: j + 1].split()[-1] for j, mark in enumerate(three) if mark == "*"] == ["wt", "qsec", "am"]
    assert {"169.286", "0.103", "-46.773"} <= set(three.split())


@pytest.mark.parametrize(
    ("command", "words", "options"),
    [
        ("subsets", "--nvmax 4 --nvmin 2 --nbest 2", {"nvmax": 4, "nvmin": 2, "nbest": 2}),
        ("subsets", "--method backward --sigma2 5", {"method": "backward", "sigma2": 5}),
        ("subsets", "--force-in hp vs --force-out wt", {"force_in": ["hp", "vs"], "force_out": "wt"}),
        ("subsets", "--weights wt --by column --n-jobs 1 --no-progress", {"weights": "wt"}),
        ("best", "--criterion cp --within 2 --time-limit 600", {"criterion": "cp", "within": 2}),
        ("subsets", "--ridge 0.1 --nvmax 3", {"ridge": 0.1, "nvmax": 3}),
        ("best", "--ridge 0.1 --cost 12 --nbest 2", {"ridge": 0.1, "cost": 12, "nbest": 2}),
        (
            "subsets",
            "--requires wt drat --requires wt vs --excludes am qsec --max-correlation .85 --signs cyl=1 hp=-",
            {
                "requires": {"wt": ["drat", "vs"]},
                "excludes": [("am", "qsec")],
                "max_correlation": 0.85,
                "signs": {"cyl": 1, "hp": -1},
            },
        ),
        ("best", "--criterion ebic", {"criterion": "ebic"}),
        ("best", "--criterion 4 --nbest 3", {"criterion": 4, "nbest": 3}),
    ],
)
def test_searches_keep_every_digit(run, command, words, options):
    found = (fs.regsubsets if command == "subsets" else fs.best_subset)("mpg ~ .", cars, **options)
    expected = found.table.reset_index()
    columns = table(run(command, CARS, "mpg ~ .", *words.split(), "--format", "csv")[0])
    document = strict_json(run(command, CARS, "mpg ~ .", *words.split(), "--format", "json")[0])
    terms = expected.pop("terms")
    assert columns["terms"] == [" + ".join(held) for held in terms]
    assert [model["terms"] for model in document["models"]] == list(map(list, terms))
    for name, values in expected.items():
        assert list(map(float, columns[name])) == [row[name] for row in document["models"]] == list(values)
    proved = "method" not in options
    assert document["optimal"] is proved
    assert set(columns["optimal"]) == {str(proved)}


def test_a_time_limit_is_not_called_proved(run):
    values = np.random.default_rng(0).normal(size=(100, 60))
    pd.DataFrame(values).add_prefix("x").to_csv("noise.csv", index=False)
    out, err = run("subsets", "noise.csv", "x0 ~ .", "--time-limit", "0", "--format", "json")
    document = strict_json(out)
    assert document["optimal"] is False
    assert all(document["bound"][str(model["size"])] <= model["rss"] for model in document["models"])
    assert len(err) == 1
    assert err[0].startswith("fastsubset: warning: The time limit")


def test_ctrl_c_prints_the_best_found_and_the_checkpoint_goes_on(run, monkeypatch, capsys):
    values = np.random.default_rng(0).normal(size=(200, 150))
    pd.DataFrame(values).add_prefix("x").to_csv("noise.csv", index=False)
    words = ["subsets", "noise.csv", "x0 ~ .", "--checkpoint", "saved.gz", "--format", "json"]
    presses = [signal.SIGINT]

    def press_once(*_):
        while presses:
            signal.raise_signal(presses.pop())

    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", ["fastsubset", *words, "--nvmax", "40"])
        patch.setattr(cli, "_own_the_process", lambda: None)
        patch.setattr("fastsubset.run.progress.Progress.show_search", press_once)
        assert main() == 130
    first = strict_json(capsys.readouterr().out)
    assert first["optimal"] is False and not first["models"][-1]["proved"]
    second = strict_json(run(*words, "--nvmax", "40", "--time-limit", "0")[0])
    for before, after in zip(first["models"], second["models"], strict=True):
        assert after["rss"] <= before["rss"] * (1 + 1e-12) and after["proved"] >= before["proved"]
    assert "give --checkpoint another path" in run(*words, "--nvmax", "39", status=2)[1][0]


def test_step(run):
    words = ["step", CARS, "mpg ~ wt + disp", "--scope", "~ . + hp + qsec", "--lower", "~ wt", "--trace"]
    expected = fs.step(fs.lm("mpg ~ wt + disp", cars), {"lower": "~ wt", "upper": "~ . + hp + qsec"})
    out, err = run(*words, "--format", "csv")
    columns = table(out)
    assert list(zip(columns["move"], columns["term"], strict=True)) == [
        ("start", ""),
        ("add", "hp"),
        ("drop", "disp"),
    ]
    assert list(map(float, columns["aic"])) == list(expected.path["aic"])
    assert err[0].startswith("Start:  AIC=")
    assert strict_json(run(*words, "--format", "json")[0])["model"]["terms"] == ["wt", "hp"]
    assert str(expected.model.summary()) in run(*words)[0]


def test_infer(run):
    words = ["--size", "2", "--method", "fission", "--random-state", "3", "--share", "0.7", "--level", "0.9"]
    result = fs.infer("mpg ~ .", cars, size=2, method="fission", random_state=3, share=0.7, level=0.9)
    document = strict_json(run("infer", CARS, "mpg ~ .", *words, "--format", "json")[0])
    assert document["coefficients"] == result.table.reset_index(names="term").to_dict("records")
    assert run("infer", CARS, "mpg ~ .")[0] == f"{fs.infer('mpg ~ .', cars)}\n"
    assert "Use --method fission" in run("infer", CARS, "mpg ~ .", "--time-limit", "5", status=2)[1][0]


def test_lm(run):
    model = fs.lm("mpg ~ wt + factor(cyl)", cars)
    assert run("lm", CARS, model.formula) == (f"{model.summary()}\n", [])
    document = strict_json(run("lm", CARS, model.formula, "--format", "json")[0])
    assert {row["term"]: row["estimate"] for row in document["coefficients"]} == model.coef.to_dict()
    assert document["sigma"] == model.sigma


@pytest.mark.parametrize("name", ["anova", "confint", "drop1", "influence", "vif"])
def test_lm_tables(run, name):
    expected = getattr(fs.lm("mpg ~ wt + hp", cars.set_axis(range(1, 33))), name)()
    out, _ = run("lm", CARS, "mpg ~ wt + hp", "--table", name, "--format", "csv")
    found = pd.read_csv(io.StringIO(out), index_col=0)
    pd.testing.assert_frame_equal(found, expected, check_names=False, check_dtype=False, rtol=1e-15)
    document = strict_json(run("lm", CARS, "mpg ~ wt + hp", "--table", name, "--format", "json")[0])
    assert len(document[name]) == len(expected)


def test_json_has_null_for_what_is_not_finite(run):
    cars.assign(mpg=cars.wt + cars.hp).to_csv("perfect.csv", index=False)
    out, err = run("best", "perfect.csv", "mpg ~ .", "--format", "json")
    (model,) = strict_json(out)["models"]
    assert (model["rss"], model["bic"], model["cp"]) == (0, None, None)
    assert err == ["fastsubset: warning: A model of size 2 fits perfectly, so the search ends there."]


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a"])
@pytest.mark.parametrize(
    ("words", "column"),
    [
        (["best", "mpg ~ ."], "terms"),
        (["lm", "mpg ~ ."], "term"),
        (["step", "mpg ~ 1", "--direction=forward"], "term"),
    ],
)
def test_labels_stay_text_in_a_spreadsheet(run, name, words, column):
    cars[["mpg", "wt"]].rename(columns={"wt": name}).to_csv("odd.csv", index=False)
    assert table(run(words[0], "odd.csv", *words[1:], "--format", "csv")[0])[column][-1] == f"'{name}"


def test_the_options_that_a_message_names_read_the_file(run):
    text = cars.rename(columns={"wt": "Gewicht ä"}).to_csv(index=False, sep=";", decimal=",")
    Path("german.csv").write_text(text, encoding="cp1252")
    words = ["best", "german.csv", "mpg ~ ."]
    assert "--encoding cp1252" in run(*words, status=2)[1][0]
    words += ["--encoding", "cp1252"]
    assert "--decimal ','" in run(*words, status=2)[1][0]
    assert "169.286" in run(*words, "--delimiter", ";", "--decimal", ",")[0]


@pytest.mark.parametrize(
    ("command", "chart"),
    [("subsets", []), ("best", ["--chart=criteria"]), ("step", []), ("lm", ["--chart=partial"])],
)
def test_plot(run, command, chart):
    assert run(command, CARS, "mpg ~ wt + hp + vs", "--plot", "out.png", *chart)[0]
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    sys.modules["matplotlib.pyplot"].close("all")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "COMMAND"),
        (["fit"], "invalid choice"),
        (["lm", CARS], "FORMULA"),
        (["lm", "absent\n.csv", "y ~ ."], "No such file"),
        (["lm", ".", "y ~ ."], "Cannot read"),
        (["lm", CARS, "mpg ~ wtt"], "Did you mean 'wt'"),
        (["lm", CARS, "mpg ~ (wt\n+"], "formula"),
        (["lm", CARS, "mpg ~ .", "--nvmax", "3"], "--nvmax"),
        (["lm", CARS, "mpg ~ .", "--plot", "out.doc"], ".png"),
        (["lm", CARS, "mpg ~ .", "--plot", "absent/out.png"], "does not exist"),
        (["lm", CARS, "mpg ~ .", "--chart", "partial"], "--plot"),
        (["lm", CARS, "mpg ~ .", "--sheet", "Data"], "--sheet does not apply"),
        (["lm", CARS, "mpg ~ .", "--encoding", "klingon"], "klingon"),
        (["lm", CARS, "mpg ~ .", "--delimiter", "comma"], "one character"),
        (["subsets", CARS, "mpg ~ .", "--nvmax", "few"], "'few'"),
        (["subsets", CARS, "mpg ~ .", "--nbest", "1000000000"], "at most"),
        (["best", CARS, "mpg ~ .", "--criterion", "nan"], "criterion"),
        (
            ["step", CARS, "mpg ~ .", "--alpha-in", "0.1"],
            "--alpha-in applies only to --criterion p.",
        ),
        (["step", CARS, "mpg ~ .", "--sigma2", "1"], "--sigma2 applies only to --criterion cp."),
        (["step", CARS, "mpg ~ .", "--steps=-1"], "--steps must"),
        (["step", CARS, "mpg ~ .^2"], "with --direction forward."),
        (
            ["subsets", CARS, "mpg ~ .^2", "--method=backward"],
            "--method forward, or an exhaustive search with --nvmax",
        ),
        (["subsets", CARS, "mpg ~ .", "--method=best"], "--method must"),
        (["subsets", CARS, "mpg ~ .", "--n-jobs=0"], "--n-jobs must"),
        (["subsets", CARS, "mpg ~ .", "--time-limit=-1"], "--time-limit must"),
        (["subsets", CARS, "mpg ~ .", "--force-in", "nvmax"], "--force-in names 'nvmax'"),
        (["subsets", CARS, "mpg ~ .", "nvmax=3"], "arguments: nvmax=3"),
        (["best", CARS, "mpg ~ .", "--within=-1"], "--within must"),
        (["best", CARS, "mpg ~ .^2"], "Give --nvmax"),
        (["best", CARS, "mpg ~ .^2", "--criterion=cp"], "needs --sigma2"),
        (["best", CARS, "mpg ~ .", "--nvmin=3", "--nvmax=2"], "--nvmin is 3, but --nvmax is 2."),
        (
            ["best", CARS, "mpg ~ .", "--force-in=wt", "--force-out=wt"],
            "--force-out names 'wt', which --force-in",
        ),
        (["step", CARS, "mpg ~ .", "--criterion=p", "--alpha-out=2"], "--alpha-out must"),
        (["lm", CARS, "mpg ~ spline(sigma2)"], "used in spline(sigma2)."),
    ],
)
def test_a_mistake_is_one_line(run, words, cause):
    out, (line,) = run(*words, status=2)
    assert not out
    assert line.startswith("fastsubset: error: ")
    assert cause in line


def test_a_column_may_have_an_option_s_name(run):
    cars.rename(columns={"wt": "nvmax"}).to_csv("odd.csv")
    _, (line,) = run("best", "odd.csv", "mpg ~ nvmax + hp", "--force-in", "nvmax", "--nvmax=0", status=2)
    assert line.endswith("--force-in gives size 1, but --nvmax is 0.")


def test_in_python_a_message_names_the_keyword_even_from_another_process():
    with pytest.raises(fs.InputError) as caught:
        fs.regsubsets("mpg ~ .^2", cars, method="backward")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert str(copy).endswith("Use method='forward', or an exhaustive search with nvmax.")
    assert copy.parts == caught.value.parts


def test_a_warning_names_the_option(run):
    assert "which is --nvmax." in run("best", CARS, "mpg ~ .", "--nvmax", "1")[1][0]


@pytest.mark.parametrize("formula", ["y ~ .", "x1 ~ y"])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("y;x1\n1,5;2,5\n2,5;3,5\n4,5;7,5\n", ["--delimiter", ";", "--decimal", ","]),
        ("y\tx1\n1,5\t2,5\n2,5\t3,5\n4,5\t7,5\n", ["--delimiter", "tab", "--decimal", ","]),
        ("Trial,day 7\ny,x1\n1.5,2.5\n2.5,3.5\n4.5,7.5\n", ["--skip", "1"]),
        ("  y   x1\n1.5  2.5\n2.5  3.5\n4.5  7.5\n", ["--delimiter", "whitespace"]),
    ],
)
def test_a_misread_header_names_the_options_that_read_it(run, formula, text, options):
    Path("clean.csv").write_text("y,x1\n1.5,2.5\n2.5,3.5\n4.5,7.5\n")
    Path("saved.csv").write_text(text)
    _, (line,) = run("lm", "saved.csv", formula, status=2)
    assert all(option in line for option in options[::2])
    assert run("lm", "saved.csv", formula, *options) == run("lm", "clean.csv", formula)


@pytest.mark.parametrize("formula", ["mgp ~ .", "mpg ~ wt + weight", "mpg ~ w"])
def test_a_typo_gets_no_advice_on_the_header(run, formula):
    _, (line,) = run("lm", CARS, formula, status=2)
    assert "no column" in line
    assert "header" not in line


def test_a_code_is_refused_until_the_formula_says_what_it_is(run):
    text = "y,zip\n1,02139\n2,10001\n4,02139\n3,94110\n7,10001\n5,\n9,94110\n"
    Path("codes.csv").write_text(text)
    assert "leading zero of '02139'" in run("lm", "codes.csv", "y ~ zip", status=2)[1][0]
    levels = table(run("lm", "codes.csv", "y ~ 0 + factor(zip)", "--format", "csv")[0])
    assert levels["term"][0] == "factor(zip)02139"
    slope = strict_json(run("lm", "codes.csv", "y ~ as.numeric(zip)", "--format", "json")[0])
    fit = np.polyfit([2139, 10001, 2139, 94110, 10001, 94110], [1, 2, 4, 3, 7, 9], 1, full=True)
    assert slope["rss"] == pytest.approx(fit[1][0])


def test_a_file_with_no_header_names_the_option_that_reads_it(run):
    cars[["mpg", "wt"]].to_csv("bare.csv", index=False, header=False)
    assert "--no-header" in run("lm", "bare.csv", "V1 ~ V2", status=2)[1][0]
    document = strict_json(run("lm", "bare.csv", "V1 ~ V2", "--no-header", "--format", "json")[0])
    assert (document["n"], document["rss"]) == (32, pytest.approx(278.3219375))


def test_a_missing_extra_is_named_before_the_search(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    out, (line,) = run("best", CARS, "mpg ~ .", "--plot", "out.png", status=2)
    assert not out
    assert "fastsubset[plot]" in line


def test_ctrl_c_is_quiet(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("fastsubset.cli.commands.regsubsets", interrupt)
    assert run("subsets", CARS, "mpg ~ .", status=130) == ("", [])


@pytest.mark.skipif(os.name == "nt", reason="a process cannot send itself Ctrl-C")
def test_ctrl_c_inside_the_reader_is_not_a_bad_file():
    code = """if True:
        import os, signal, sys, threading
        from fastsubset.cli import main, reader
        def endless(database, content):
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            database.execute("SELECT sum(hash(range)) FROM range(1e9::BIGINT)")
        reader._load_text = endless
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.exit(main())
    """
    done = subprocess.run([sys.executable, "-c", code, "lm", CARS, "mpg ~ ."], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize("words", [["lm", CARS, "mpg ~ ."], ["--help"]])
def test_a_closed_pipe_is_quiet(words):
    reader, writer = os.pipe()
    os.close(reader)
    environment = {**os.environ, "PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-m", "fastsubset", *words]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, env=environment)
    os.close(writer)
    assert done.returncode == 141
    assert "Error" not in done.stderr


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"fastsubset {fs.__version__}\n"


def test_help_needs_neither_numba_nor_pandas():
    code = "import sys, fastsubset.cli.arguments; sys.exit(len({'numba', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
