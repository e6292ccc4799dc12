"""What a person sees of right-to-left and wide labels, in the reports and on the exported page."""

import csv
import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
from playwright.sync_api import expect
from report_samples import ARABIC, CHINESE, EMBEDDED, LABELS, LONG_TEXT, OPENS_IN_LATIN, survey, training

from scripts.browser.chromium import serve
from svdcnn.benchmarks.result_io import load_result
from svdcnn.benchmarks.views import html_page
from svdcnn.cli import main
from svdcnn.layers import views as layers_views
from svdcnn.training.report import training_report

from support import FIXTURES, NETWORKS, exported, small_checkpoint

pytestmark = pytest.mark.browser

PHONE, DESKTOP, HEIGHT = 360, 1280, 640
REPORTS = ["train", "eval", "bench", "layers"]

# In each drawn text that holds all the words: where each word's first letter is, along and across the line.
PLACES = """([selector, words]) => [...document.querySelectorAll(selector)].flatMap((holder) => {
  const nodes = [], walker = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) nodes.push(walker.currentNode);
  const found = words.map((word) => nodes.find((node) => node.data.includes(word)));
  if (!found.every(Boolean) || !holder.checkVisibility()) return [];
  const upright = holder.getAttribute("transform")?.includes("rotate(-90");
  return [found.map((node, index) => {
    const range = new Range(), start = node.data.indexOf(words[index]);
    range.setStart(node, start);
    range.setEnd(node, start + 1);
    const { x, y, width, height } = range.getBoundingClientRect();
    return upright ? [-y, x + width / 2] : [x, y + height / 2];
  })];
})"""
TEXTS = "th, td, li, figcaption, .key, svg text"


def assert_order(tab, selector, words, leftwards):
    """Wherever the words share a line, they run in this direction."""
    steps = [
        after[0] - before[0]
        for places in tab.evaluate(PLACES, [selector, words])
        for before, after in pairwise(places)
        if abs(after[1] - before[1]) < 8
    ]
    assert steps and all((step < 0) == leftwards for step in steps), (words, steps)


def assert_right_to_left(tab, selector):
    for label in (ARABIC, OPENS_IN_LATIN, EMBEDDED):
        assert_order(tab, selector, label.strip("\u202b\u202c").split(), leftwards=True)


def model_file(kind, **changes):
    name, fields = NETWORKS[kind]
    checkpoint = small_checkpoint(name, labels=LABELS, length=64, **fields)
    return exported(replace(checkpoint, **changes), "svdcnn", "int8")


@pytest.fixture(scope="module")
def drawn():
    return {}


@pytest.fixture
def show(tab, drawn, tmp_path, call):
    """Opens a command's report at a width. Each report is drawn once."""

    def evaluation():
        (tmp_path / "a.svdcnn").write_bytes(model_file("ngram"))
        with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [(text, label) for text in (LONG_TEXT, ARABIC, "hi") for label in LABELS]
            csv.writer(file).writerows([("text", "label"), *rows])
        files = tmp_path / "a.svdcnn", "--data", tmp_path / "a.csv", "--report", tmp_path / "a.html"
        done = call(main, "eval", *files, "--min-accuracy", 0.99)
        assert done.returncode == 1, done.stderr
        return (tmp_path / "a.html").read_text("utf-8")

    def benchmark():
        result = load_result(FIXTURES / "bench-v1.json")
        models = [replace(result.models[0], source=label, layers=()) for label in LABELS]
        return html_page(replace(result, models=tuple(models)))

    makers = {
        "train": lambda: training_report(training()).html(),
        "eval": evaluation,
        "bench": benchmark,
        "layers": lambda: layers_views.report(survey()).html(),
    }

    def show(report, width):
        if report not in drawn:
            drawn[report] = makers[report]()
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": HEIGHT})
        tab.set_content(drawn[report])

    return show


def section(tab, title):
    return tab.locator("section", has=tab.get_by_role("heading", name=title))


@pytest.mark.parametrize("report", REPORTS)
def test_arabic_reads_from_the_right_in_cells_and_charts(tab, show, report):
    for width in (PHONE, DESKTOP):
        show(report, width)
        assert_right_to_left(tab, "th, td")
        assert_right_to_left(tab, "svg text")
        assert "\\u20" not in tab.locator("body").text_content()


def test_a_labels_marks_are_obeyed_and_leave_its_neighbours_alone(tab, show):
    show("train", DESKTOP)
    assert_order(tab, TEXTS, ["abc", "bc"], leftwards=True)
    assert_order(tab, "td", ["abc", "left", "right", "iPhone"], leftwards=False)
    assert_order(tab, "li", ["SIM", "has 3", "iPhone", "has 4"], leftwards=False)
    assert_order(tab, "td", ["جديد", "!"], leftwards=True)
    show("bench", DESKTOP)
    assert_order(tab, "li", ["abc", "ONNX", "Runtime"], leftwards=False)


@pytest.mark.parametrize("report", REPORTS)
def test_no_label_covers_a_column_or_leaves_its_chart(tab, show, report):
    covered = """() => [...document.querySelectorAll("tbody tr > *")].filter((cell) => {
      if (!cell.textContent) return false;
      const range = new Range();
      range.selectNodeContents(cell);
      cell.scrollIntoView({ block: "center", inline: "end" });
      const { left, right, top } = range.getBoundingClientRect();
      return [left + 1, right - 1].some((x) => !cell.contains(document.elementFromPoint(x, top + 4)));
    }).map((cell) => cell.textContent)"""
    clipped = """() => [...document.querySelectorAll("svg text")].filter((text) => {
      const [inner, outer] = [text, text.ownerSVGElement].map((shape) => shape.getBoundingClientRect());
      return inner.left < outer.left - 1 || inner.top < outer.top - 1 || inner.right > outer.right + 1;
    }).map((text) => text.textContent)"""
    for width in (PHONE, DESKTOP):
        show(report, width)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.evaluate(covered) == tab.evaluate(clipped) == []


@pytest.mark.parametrize(("report", "title"), [("train", "Labels to check"), ("eval", "Wrong rows")])
def test_a_rows_text_and_label_are_in_view_together(tab, show, report, title):
    extents = """(rows) => rows.map((row) => {
      const range = new Range();
      range.selectNodeContents(row);
      return range.getBoundingClientRect().toJSON();
    })"""
    for width in (320, PHONE, 768, DESKTOP):
        show(report, width)
        rows = section(tab, title).locator("tbody tr")
        assert CHINESE in "".join(rows.all_inner_texts())
        for box in rows.evaluate_all(extents):
            assert box["left"] >= 0 and box["right"] <= width and box["height"] < HEIGHT / 2


@pytest.mark.parametrize(
    ("report", "warning", "last"),
    [
        ("train", "these labels need more texts", "Confusion matrix"),
        ("layers", "the rows were learnt", "How far the weights moved"),
        ("bench", "the engine ran out of memory", "Machine and settings"),
    ],
)
def test_warnings_come_first_and_the_contents_lead_to_the_last_section(tab, show, report, warning, last):
    show(report, PHONE)
    expect(tab.get_by_text(warning).first).to_be_in_viewport()
    tab.get_by_role("navigation").get_by_role("link", name=last).click()
    expect(tab.get_by_role("heading", name=last)).to_be_in_viewport()
    section(tab, last).get_by_role("link", name="Contents").click()
    expect(tab.get_by_role("heading", name="Contents")).to_be_in_viewport()


def test_only_a_failure_is_drawn_as_one(tab, show):
    def colours(title, text):
        cells = section(tab, title).locator("tbody tr > *").filter(has_text=text)
        return set(cells.evaluate_all("(cells) => cells.map((cell) => getComputedStyle(cell).color)"))

    show("bench", DESKTOP)
    ink = colours("Summary", CHINESE)
    assert colours("Summary", "failed") == ink != colours("Latency on texts", "failed")
    show("train", DESKTOP)
    assert colours("Labels to check", "failed") == ink


def test_a_chart_keeps_room_for_chinese_where_matplotlib_has_no_font_for_it(tab, monkeypatch):
    from matplotlib import rcParamsDefault

    from svdcnn.report import charts

    if "font.enable_last_resort" in rcParamsDefault:  # as before matplotlib 3.11
        monkeypatch.setitem(charts._STYLE, "font.enable_last_resort", False)
    tab.goto("about:blank")
    tab.set_content(charts.HeatMap("", [CHINESE], [CHINESE], {}).svg(inline=True))
    chart, column, row = (shape.bounding_box() for shape in tab.locator("svg, svg text").all())
    assert row["width"] > 150, "needs a font with Chinese"
    assert row["x"] >= chart["x"] and column["y"] >= chart["y"]


def test_the_exported_page_shows_any_label(tab, built_in, tmp_path):
    shutil.copytree(built_in, tmp_path / "site")
    (tmp_path / "site" / "model.svdcnn").write_bytes(model_file("multi-label", thresholds=(0,) * len(LABELS)))
    overlaps = """(rows) => rows.filter(({ children: [label, value] }) => {
      const range = new Range();
      range.selectNodeContents(label);
      const figure = value.getBoundingClientRect();
      return range.getBoundingClientRect().right > figure.left || figure.right > innerWidth;
    }).length"""
    with serve(tmp_path / "site") as site:
        tab.goto(site.url)
        tab.get_by_label("Your text").fill(ARABIC)
        expect(tab.locator("#bars .given")).to_have_count(len(LABELS))
        expect(tab.get_by_role("button", name="Show all")).to_be_hidden()
        for width in (PHONE, DESKTOP):
            tab.set_viewport_size({"width": width, "height": HEIGHT})
            assert_right_to_left(tab, "#bars li")
            assert_right_to_left(tab, "#verdict > *")
            assert_order(tab, "#bars li", ["abc", "%"], leftwards=False)
            assert tab.locator("#bars li").evaluate_all(overlaps) == 0
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
