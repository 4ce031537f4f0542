import numpy as np
import pytest
from scipy.stats import chi2, multivariate_normal
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from engine.columns import Columns, Scale, Variable
from engine.families.mixture import Mixture, plain_variables
from engine.mixture.parameters import reordered, sample
from engine.plots import geometry
from engine.plots.bins import binned
from engine.plots.cloud import Cloud
from engine.plots.display import Display
from engine.plots.palette import Palette, Style, inherited, shade
from engine.plots.points import nearest_row
from engine.plots.projections import onto_columns
from engine.plots.sketch import Limits, Line, Raster, Viewport
from engine.plots.views import FEWEST_COLUMNS, View, draw

COLOURS = ("#ff0000", "#0000ff", "#00ff00")
PORT = Viewport(300, 200)


def mixture_of(k, d, seed=0):
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(k, d, d))
    return Mixture(np.full(k, 1 / k), rng.normal(0, 9, (k, d)), roots @ roots.mT + np.eye(d) / 4)


def cloud_of(values, weights=None, **more):
    return Cloud(Columns(plain_variables(values.shape[1]), values, weights), **more)


def share_inside(outline, points):
    """By the parity of the edges that a ray to the right crosses."""
    (x0, y0), (x1, y1), (x, y) = outline[:-1].T, outline[1:].T, points.T[..., None]
    with np.errstate(all="ignore"):
        crossed = ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return (crossed.sum(axis=1) % 2).mean()


@pytest.mark.parametrize("view", ["plane", "principal", "space"])
@pytest.mark.parametrize("log_axes", [False, True])
def test_outlines_hold_95_percent_on_any_axes(view, log_axes):
    means, deviations = np.array([[1.0, 2, 1], [90, 300, 50]]), np.array([0.2, 10])
    spreads = deviations[:, None, None] ** 2 * (np.eye(3) + 0.5)
    mixture = Mixture(np.array([0.8, 0.2]), means, spreads)
    values, groups = sample(mixture, 20_000)
    cloud = cloud_of(values, log_axes=log_axes)
    sketch = draw(Display(cloud, COLOURS, mixture), PORT, View(view))
    assert bool(cloud.warps) == log_axes != sketch.grips.movable
    for k, outline in enumerate(sketch.grips.outlines):
        places = sketch.panels[0].place(cloud.values[groups == k])
        assert share_inside(outline, places) == pytest.approx(0.95, abs=0.015)


def test_contours_hold_the_shares_that_the_caption_names():
    standard = Mixture(np.ones(1), np.zeros((1, 3)), np.eye(3)[None])
    cloud, panel = cloud_of(sample(standard, 9)[0]), onto_columns(3, 2, 0)
    points = geometry.contours(cloud, standard, panel, Limits(-4, 4, -4, 4)).reshape(-1, 2)
    misses = np.abs(chi2.cdf((points**2).sum(axis=1), 2)[:, None] - geometry.CONTOUR_SHARES)
    assert misses.min(axis=1).max() < 0.025 and len(set(misses.argmin(axis=1))) == 5


def test_a_logged_column_is_drawn_in_its_own_units_under_curves_that_count_its_rows():
    mixture = Mixture(np.array([0.7, 0.3]), np.array([[-1.0], [1]]), np.full((2, 1, 1), 0.1))
    titre = Variable("log10(titre)", scale=Scale("log"), column="titre")
    cloud = Cloud(Columns((titre,), sample(mixture, 1000)[0]))
    sketch = draw(Display(cloud, COLOURS, mixture, mixture), PORT, View())
    assert (sketch.labels, sketch.scales[0].kind) == (("titre", "Count"), "log")
    x, y = next(s for s in sketch.shapes if isinstance(s, Line) and s.colour == "ink").points.T
    assert np.trapezoid(y, x) / binned(cloud, 0).width == pytest.approx(1000, rel=0.01)


def test_bins_with_counts_are_drawn_as_they_were_given():
    edges, counts = np.array([18.0, 20, 22, 26, 30]), np.array([5.0, 40, 0, 12])
    bounds = np.array([edges[:-1], edges[1:]])[..., None]
    bins = binned(Cloud(Columns(plain_variables(1), bounds.mean(axis=0), counts, bounds)), 0)
    assert (bins.edges.tolist(), bins.counts.tolist()) == (edges.tolist(), counts.tolist())
    assert bins.heights[3] / bins.heights[0] == pytest.approx((12 / 4) / (5 / 2))


def test_principal_components_are_scikit_learns():
    values = sample(mixture_of(3, 5), 300)[0] * [1, 1e6, 1e-6, 1, 1]
    panel, shares = cloud_of(values).principal
    peer = PCA(2).fit(scale(values))
    assert shares == pytest.approx(peer.explained_variance_ratio_)
    assert np.abs(panel.place(values)) == pytest.approx(np.abs(peer.transform(scale(values))))


def test_a_raster_puts_each_row_in_its_pixel_in_its_blend_of_colours():
    mixture = Mixture(np.full(2, 0.5), np.array([[-1.0, 0], [1, 0]]), np.array([np.eye(2)] * 2))
    spots = np.array([[-3.05, 1.05], [0.25, -2.05], [4.05, 0.05]])
    display = Display(cloud_of(spots.repeat(700, axis=0)), COLOURS, shading=mixture)
    sketch = draw(display, Viewport(100, 60, Limits(-5, 5, -3, 3)), View())
    (pixels,) = [shape.pixels for shape in sketch.shapes if isinstance(shape, Raster)]
    densities = np.array([multivariate_normal(mean).pdf(spots) for mean in mixture.means])
    found = pixels[[19, 50, 29], [19, 52, 90]]
    assert found >> 16 & 255 == pytest.approx(255 * densities[0] / densities.sum(axis=0), abs=1)
    assert (found >> 24 == 255).all() and np.count_nonzero(pixels) <= 3 * 25


def test_the_row_under_the_pointer_is_found_in_every_panel_of_the_pairs():
    cloud = cloud_of(sample(mixture_of(2, 3), 40)[0])
    sketch = draw(Display(cloud), PORT, View("pairs"))
    port = Viewport(300, 200, sketch.limits)
    for panel in sketch.panels:
        assert nearest_row(cloud, sketch.panels, port, panel.place(cloud.values)[7], 5)[0] == 7
    assert nearest_row(cloud, sketch.panels, port, np.zeros(2), 5) is None


def test_bins_count_weights_and_do_not_comb_rounded_values():
    values = np.arange(97.0).repeat(30)[:, None]
    bins = binned(cloud_of(values), 0)
    assert np.ptp(bins.heights[:-1]) < 1e-12
    weights = np.random.default_rng(0).random(len(values))
    bins = binned(cloud_of(values, weights=weights), 0)
    peer = np.histogram(values[:, 0], bins.edges, weights=weights)[0]
    assert bins.heights == pytest.approx(peer)


@pytest.mark.parametrize("view", FEWEST_COLUMNS)
@pytest.mark.parametrize(("n", "d", "k"), [(3, 3, 1), (1500, 4, 20), (60, 30, 3)])
def test_every_view_copes_with_gaps_outliers_weights_and_odd_units(view, n, d, k):
    rng, plain = np.random.default_rng(n), mixture_of(k, d)
    units = 10.0 ** rng.integers(-9, 9, d)
    mixture = Mixture(
        plain.weights, (plain.means + 1e6) * units, plain.covariances * np.outer(units, units)
    )
    values = (sample(plain, n)[0] + 1e6) * units
    values[rng.random(values.shape) < 0.1] = np.nan
    values[0] *= 1e6
    cloud = cloud_of(values, weights=rng.integers(3, size=n) + 0.0, set_aside=[0])
    trails = np.array([mixture.means] * 3)
    for display in (
        Display(cloud),
        Display(cloud, COLOURS, mixture, mixture, trails=trails, contours=True, selected=0),
        Display(cloud, COLOURS, centres=mixture.means, true_means=mixture.means),
        Display(cloud, COLOURS, labels=rng.integers(-1, 5, n), label_names=tuple("abcde")),
    ):
        sketch = draw(display, PORT, View(view))
        limits = sketch.limits
        assert -np.inf < limits.left < limits.right < max(1e8 * units[0], 40)
        assert -np.inf < limits.bottom < limits.top < np.inf
        assert not any(np.isinf(s.points).any() for s in sketch.shapes if isinstance(s, Line))


def test_colours_follow_their_components():
    four = mixture_of(4, 2)
    styles, two = (
        (Style(5, "Sick"), Style(0), Style(2), Style(1)),
        reordered(four, np.array([3, 0])),
    )
    fewer = inherited(Palette(four, styles), two)
    assert fewer == (Style(1), Style(5, "Sick"))
    assert inherited(Palette(two, fewer), four) == styles
    assert len({shade(("#1f83c4", "#e69f00"), slot) for slot in range(6)}) == 6
