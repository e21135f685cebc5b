"""How a report is written and drawn."""

import csv
import io
import re
import shutil
from pathlib import Path

import pytest
from rich.cells import cell_len

from backtrail import Report
from backtrail.reports.layout import plots
from backtrail.reports.results.findings import findings
from backtrail.reports.results.merge import merge
from tests.reports.journals import arm, episode, scored, write

HOSTILE = "=1+1 <img src=x onerror=alert(1)> \\input{x} 5% $_$ a|b [red]x[/red] \x1b[2J 漢字"
CHOOSING = {"agents": {"proposer": "model by choose", "judge": "model"}}


@pytest.fixture
def hostile():
    episodes = [episode(0, 1, tags={"t": HOSTILE}), episode(1, 0, outcome="failed", error=HOSTILE)]
    return Report(
        write("run", [(HOSTILE, episodes), ("b", episodes)], title=HOSTILE), by="t", details=True
    )


@pytest.fixture
def sweep():
    arms = [
        (
            arm(f"{name} [tokens={tokens}]", budget={"tokens": tokens}),
            scored([1] * right + [0] * (9 - right), tokens=tokens, tags={"size": "2"}),
        )
        for name, tokens, right in [
            ("tot", 900, 8),
            ("tot", 100, 2),
            ("cot", 100, 4),
            ("cot", 900, 5),
        ]
    ]
    return write("run", [*arms, (arm("dice", control=True), scored([0] * 9, tokens=0))])


@pytest.mark.slow
@pytest.mark.parametrize("width", [80, 120])
def test_many_long_names_fit_whole_in_a_short_table(width):
    names = [
        f"tot:proposer=listed,k={k},prune=0.5 [llama-3.1-70b] [tokens=30000]" for k in range(25)
    ]
    run = write(
        "run", [(arm(n, **CHOOSING), scored([1] * k + [0] * (30 - k))) for k, n in enumerate(names)]
    )

    lines = Report(run).render(width=width).splitlines()

    assert max(map(cell_len, lines)) <= width and len(lines) < 2 * 25 + 22
    assert sum("[tokens=30000]" in line for line in lines) >= 25
    assert "model by choose" in " ".join(lines)
    detailed = Report(run, details=True).render(width=width)
    assert max(map(cell_len, detailed.splitlines())) <= width
    assert len(re.findall(r"better|too few: needs", detailed)) == 300


@pytest.mark.slow
def test_a_wide_breakdown_is_split_and_loses_no_column():
    episodes = [episode(n, 1, tags={"kind": f"kind{n:02}"}) for n in range(30)]
    text = Report(write("run", [("a", episodes)]), by="kind").render(width=60)
    assert max(map(len, text.splitlines())) <= 60
    assert len(set(re.findall(r"kind\d\d", text))) == 30


def test_text_stays_text_in_the_terminal(hostile):
    assert "\x1b" not in hostile.render() and "[red]x[/red]" in hostile.render()
    assert max(map(cell_len, hostile.render(width=50).splitlines())) <= 50


def test_text_stays_text_in_a_spreadsheet(hostile):
    rows = list(csv.DictReader(io.StringIO(hostile.render("csv"))))
    assert rows[0]["arm"] == rows[0]["first_error"] == rows[2]["value"] == f"'{HOSTILE}"
    assert float(rows[0]["accuracy"]) == 0.5


def test_text_stays_text_in_latex(hostile):
    text = hostile.render("latex").partition("\n")[2]
    assert r"\textbackslash{}input\{x\} 5\% \$\_\$" in text
    assert r"\input" not in text and not re.search(r"(?<!\\)[%_#]", text) and "\x1b" not in text


def test_text_stays_text_in_markdown(hostile):
    from markdown_it import MarkdownIt

    page = MarkdownIt("commonmark").enable("table").render(hostile.render("markdown"))
    assert "<img" not in page and "<table>" in page
    assert "\\input{x} 5% $_$ a|b [red]x[/red] \\x1b[2J 漢字</td>" in page


@pytest.mark.browser
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_stands_alone_and_shows_text_as_text(hostile):
    from playwright.sync_api import sync_playwright

    (path := Path("report.html").resolve()).write_text(hostile.render("html"), encoding="utf-8")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, fetched = browser.new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(path.as_uri())
        assert "<img src=x onerror=alert(1)>" in page.inner_text("h1")
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 3 and all(widths)
    assert [url for url in fetched if not url.startswith("data:")] == [path.as_uri()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("a.png", [], b"\x89PNG"),
        ("a.pdf", ["--figure", "scores"], b"%PDF"),
        ("new/a.svg", ["--by", "size,budget"], b"<?xml"),
        ("a.SVG", ["--overlap", "tot [tokens=900]", "dice"], b"<?xml"),
    ],
)
def test_a_plot_is_the_same_each_time(cli, sweep, name, options, start):
    drawn = set()
    for _ in range(2):
        assert cli("report", sweep, "--plot", name, *options).returncode == 0
        drawn.add(Path(name).read_bytes())
    assert len(drawn) == 1 and drawn.pop().startswith(start)


def test_a_budget_sweep_is_one_line_under_the_pareto_front(sweep):
    figure = plots.drawn(findings(merge([sweep])), "tokens")

    (legend,) = figure.legends
    assert [text.get_text() for text in legend.texts] == [
        "tot",
        "cot",
        "Pareto front",
        "dice (control)",
    ]
    tot, cot, front, _ = (line.get_xydata().tolist() for line in figure.axes[0].lines)
    assert (tot, cot) == ([[100, 2 / 9], [900, 8 / 9]], [[100, 4 / 9], [900, 5 / 9]])
    assert front[:2] == [cot[0], tot[1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--plot", "a.gif"], "must end in .svg, .png or .pdf"),
        (["--plot", "a.png", "--figure", "usd"], "No arm has a known price"),
        (["--plot", "a.png", "--figure", "breakdown"], "needs --by"),
        (["--figure", "scores"], "needs --plot"),
        (["--format", "yaml"], "Unknown format 'yaml'"),
    ],
)
def test_what_cannot_be_drawn_is_refused(cli, options, message):
    done = cli("report", write("run", [("a", scored([1, 0], usd=None))]), *options)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
    assert not list(Path().glob("a.*"))
