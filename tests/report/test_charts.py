import math
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svdcnn.report.axes import WIDTH, Axis, Box, Scale, shorten, text_width
from svdcnn.report.charts import Bar, Line, Point, bar_chart, line_chart, scatter_chart
from svdcnn.report.labels import place_labels

LINEAR, LOG = Axis("linear"), Axis("log", log=True)
BOUNDS = Box(0, 0, 400, 240)


def numbers(chart, name, attribute):
    return [float(element.get(attribute)) for element in chart.iter(name)]


@given(st.sampled_from([LINEAR, LOG, Axis("", from_zero=True)]), st.lists(st.floats(1e-9, 1e15), min_size=1))
def test_a_scale_holds_its_values_and_has_a_few_ticks(axis, values):
    scale = Scale(axis, values)
    assert 2 <= len(scale.ticks) <= 7
    assert all(-1e-9 <= scale.fraction(value) <= 1 + 1e-9 for value in values + scale.ticks)


def test_points_lie_where_their_values_say():
    chart = scatter_chart("", LOG, LINEAR, [Point(1, 0, "a"), Point(10, 1, "b"), Point(100, 4, "c")])
    x, y = numbers(chart, "circle", "cx"), numbers(chart, "circle", "cy")
    assert x[1] - x[0] == pytest.approx(x[2] - x[1], abs=0.2) and x[0] < x[1]
    assert y[0] - y[2] == pytest.approx(4 * (y[0] - y[1]), abs=0.5) and y[2] < y[0]
    across = {text.text: float(text.get("x")) for text in chart.iter("text")}
    assert (across["10"], across["100"]) == (x[1], x[2])


def test_charts_can_share_a_scale():
    shared = Axis("ms", log=True, covers=(0.1, 50))
    low, high = (line_chart("", LINEAR, shared, [Line("a", [(0, 2), (1, other)])]) for other in (0.1, 50))
    assert numbers(low, "circle", "cy")[0] == numbers(high, "circle", "cy")[0]


def test_bars_are_in_proportion_and_fit():
    chart = bar_chart("", [Bar("a" * 200, 1, "1 ms", "conv"), Bar("b", 4, "4 ms", "pool")])
    short, long = numbers(chart, "rect", "width")
    assert long == pytest.approx(4 * short, abs=0.3)
    assert numbers(chart, "rect", "x")[1] + long + text_width("4 ms") < WIDTH
    assert [key.text for key in chart.iter("li")] == ["conv", "pool"]


def test_what_an_axis_cannot_show_is_left_out():
    chart = line_chart(
        "", LINEAR, LOG, [Line("loss", [(0, 1), (1, 0), (2, math.nan), (3, math.inf), (4, 2)])]
    )
    assert len(numbers(chart, "circle", "cx")) == 2
    assert scatter_chart("", LOG, LOG, [Point(0, 1, "a")]) is None and bar_chart("", []) is None


@given(st.lists(st.tuples(st.integers(20, 380), st.integers(20, 220)), max_size=10))
def test_labels_cover_neither_each_other_nor_a_point(spots):
    boxes = [box for box in place_labels(spots, ["svdcnn-17 · 90.43%"] * len(spots), BOUNDS) if box]
    assert len(boxes) >= min(len(spots), 4) and all(map(BOUNDS.holds, boxes))
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert not any(box.overlaps(Box(x - 5, y - 5, x + 5, y + 5)) for box in boxes for x, y in spots)


def test_seven_points_in_one_place_all_get_a_label():
    assert all(place_labels([(200, 120)] * 7, ["svdcnn-17 · 90.43%"] * 7, BOUNDS))


def test_a_long_label_keeps_both_ends():
    short = shorten("news-" + "x" * 10_000 + "-int8.tflite", 170)
    assert short.startswith("news-") and short.endswith("8.tflite") and text_width(short) <= 170
