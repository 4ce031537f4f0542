import numpy as np
import pytest

from engine.columns import Scale
from engine.plots.charts import Axis, band, chart, curve, dots, reading
from engine.plots.labels import fitted
from engine.plots.margins import TextMetrics, margins
from engine.plots.scales import LINEAR, LOG, LOG_WITH_ZERO, WHOLE, extent, places, ticks, values_at
from engine.plots.sketch import Text

LETTERS = TextMetrics(lambda text, scale: 7 * scale * len(text), 16)


def texts(scale, low, high, most=6):
    return [text for _, text in ticks(scale, *places(scale, [low, high]), most)]


def test_ticks_are_round_and_line_up():
    assert texts(LINEAR, -0.11, 0.31) == ["−0.1", "0.0", "0.1", "0.2", "0.3"]
    assert texts(LINEAR, 1e9 + 0.5, 1e9 + 2.5, 3) == ["1,000,000,001", "1,000,000,002"]
    assert texts(WHOLE, -0.1, 2.1, 10) == ["0", "1", "2"]
    assert texts(LOG, 0.9, 110) == ["1", "3", "10", "30", "100"]
    assert texts(LOG, 9e-13, 2) == ["10⁻¹²", "10⁻⁹", "10⁻⁶", "0.001", "1"]
    assert texts(LOG_WITH_ZERO, -0.1, 1200) == ["0", "1", "10", "100", "1000"]


@pytest.mark.parametrize("scale", [LINEAR, WHOLE, LOG, Scale("arcsinh", 150)])
def test_ticks_are_distinct_in_range_and_say_their_value(scale):
    rng = np.random.default_rng(0)
    for _ in range(200):
        values = rng.normal(rng.choice([0, 5]), 1, 2) * 10.0 ** rng.integers(-3, 9)
        low, high = places(scale, extent(values, scale=scale))
        found = ticks(scale, low, high, most := rng.integers(3, 10))
        assert len({text for _, text in found}) == len(found) <= most
        for place, text in found:
            assert low - 1e-9 <= place <= high + 1e-9
            if "10⁻" not in text and "×" not in text:
                value = float(text.replace(",", "").replace("−", "-"))
                assert value == pytest.approx(values_at(scale, place), rel=1e-9, abs=1e-12)


def test_a_chart_places_values_by_its_scales_and_reads_them_back():
    n, y = [10, 100, 1000], [3, 2, 1]
    shapes = band(n, 0, y, "ink"), curve(n, y, "ink", "EM"), curve([10, 1000], 5, "ink", "Truth")
    sketch = chart(Axis("n", (10, 1000), LOG), Axis("y"), *shapes, dots(-1, 0, "ink", "Nowhere"))
    assert sketch.limits.spans[0] == (1, 3) and len(sketch.shapes) == 3
    assert reading(sketch, 2.2) == "n: 100\nEM: 2\nTruth: 5"


@pytest.mark.parametrize("room", [5, 9, 14])
@pytest.mark.parametrize("lines", [1, 2])
def test_no_two_labels_are_shortened_alike(room, lines):
    names = [
        "bill_length_mm",
        "bill_depth_mm",
        "x",
        *(f"{'a' * 20}{n}{'b' * 20}" for n in range(12)),
    ]
    shown = fitted(names, len, room, lines)
    assert len(set(shown)) == len(names)
    assert all(len(text.splitlines()) <= lines for text in shown)
    assert max(len(line) for text in shown for line in text.splitlines()) <= room


def test_the_legend_and_labels_stay_inside_a_narrow_figure():
    long = "A very long name for what is shown along this axis"
    curves = [curve([0, 1], k, "ink", f"Group number {k}") for k in range(5)]
    sketch = chart(Axis(long, (0, 1e6)), Axis(long), *curves)
    found = margins(sketch, sketch.limits, (321, 240), LETTERS)
    words = [shape for shape in found.shapes if isinstance(shape, Text)]
    assert len(words) == 7 and "…" not in "".join(text.text for text in words)
    for text in words:
        length = max(LETTERS.width(line, text.scale) for line in text.text.splitlines())
        start = text.point[bool(text.angle) + 0] - length * text.anchor[0]
        assert 0 <= start <= (240 if text.angle else 321) - length
    assert found.top > max(text.point[1] for text in words[:5])


@pytest.mark.parametrize("size", [(0, 0), (8, 300), (30, 20)])
def test_names_are_laid_out_even_where_there_is_no_room(size):
    names = Axis("Group", (-1, 3), ticks=tuple(enumerate(["Control", "Treated", "Unknown"])))
    sketch = chart(names, Axis("Share"), curve([0, 1], 1, "ink"))
    found = margins(sketch, sketch.limits, size, LETTERS)
    assert found.right > found.left and found.bottom > found.top
