import numpy as np
import pytest
from scipy.stats import chi2, multivariate_normal
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from engine.mixture.parameters import reordered, sample
from engine.mixture.records import Mixture
from engine.plots.cloud import Cloud
from engine.plots.display import Display
from engine.plots.histogram import binned
from engine.plots.lens import FEWEST_COLUMNS, Lens, draw
from engine.plots.outlines import CONTOUR_SHARES, SPACE_RADIUS, draw_contours, ellipses
from engine.plots.palette import Palette, inherited, shade
from engine.plots.points import nearest_row
from engine.plots.sketch import Limits, Line, Raster, Viewport

COLOURS = ("#ff0000", "#0000ff", "#00ff00")
PORT = Viewport(300, 200)


def mixture_of(k, d, seed=0):
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(k, d, d))
    return Mixture(np.full(k, 1 / k), rng.normal(0, 9, (k, d)), roots @ roots.mT + np.eye(d) / 4)


def cloud_of(values, **more):
    return Cloud(values, [f"c{column}" for column in range(values.shape[1])], **more)


def test_ellipses_and_ellipsoids_hold_95_percent():
    mixture = mixture_of(3, 2)
    reaches = ellipses(mixture) - mixture.means[:, None]
    distances = (reaches @ np.linalg.inv(mixture.covariances) * reaches).sum(axis=-1)
    assert chi2.cdf(distances, 2) == pytest.approx(0.95)
    assert chi2.cdf(SPACE_RADIUS**2, 3) == pytest.approx(0.95)


def test_contours_hold_the_shares_that_the_caption_names():
    standard = Mixture(np.ones(1), np.zeros((1, 2)), np.eye(2)[None])
    points = draw_contours(standard, Limits(-4, 4, -4, 4))[0].points
    held = chi2.cdf((points[np.isfinite(points[:, 0])] ** 2).sum(axis=1), 2)
    misses = np.abs(held[:, None] - CONTOUR_SHARES)
    assert misses.min(axis=1).max() < 0.02 and len(set(misses.argmin(axis=1))) == 5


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
    sketch = draw(display, Viewport(100, 60, Limits(-5, 5, -3, 3)), Lens())
    (pixels,) = [shape.pixels for shape in sketch.shapes if isinstance(shape, Raster)]
    densities = np.array([multivariate_normal(mean).pdf(spots) for mean in mixture.means])
    found = pixels[[19, 50, 29], [19, 52, 90]]
    assert found >> 16 & 255 == pytest.approx(255 * densities[0] / densities.sum(axis=0), abs=1)
    assert (found >> 24 == 255).all() and np.count_nonzero(pixels) <= 3 * 25


def test_the_row_under_the_pointer_is_found_in_every_panel_of_the_pairs():
    cloud = cloud_of(sample(mixture_of(2, 3), 40)[0])
    sketch = draw(Display(cloud), PORT, Lens("pairs"))
    port = Viewport(300, 200, sketch.limits)
    for panel in sketch.panels:
        assert nearest_row(cloud, sketch.panels, port, panel.place(cloud.values)[7], 5)[0] == 7
    assert nearest_row(cloud, sketch.panels, port, np.zeros(2), 5) is None


def test_bins_count_weights_and_do_not_comb_rounded_values():
    values = np.arange(97.0).repeat(30)[:, None]
    bins = binned(cloud_of(values), 0)
    assert np.ptp(bins.densities[:-1]) < 1e-12
    weights = np.random.default_rng(0).random(len(values))
    bins = binned(cloud_of(values, weights=weights), 0)
    peer = np.histogram(values[:, 0], bins.edges, weights=weights, density=True)[0]
    assert bins.densities == pytest.approx(peer)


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
        sketch = draw(display, PORT, Lens(view))
        limits = sketch.limits
        assert -np.inf < limits.left < limits.right < max(1e8 * units[0], 40)
        assert -np.inf < limits.bottom < limits.top < np.inf
        assert not any(np.isinf(s.points).any() for s in sketch.shapes if isinstance(s, Line))


def test_colours_follow_their_components():
    four = mixture_of(4, 2)
    fewer = inherited(Palette(four, (5, 0, 2, 1)), reordered(four, np.array([3, 0])))
    assert fewer.slots == (1, 5)
    assert inherited(fewer, four).slots == (5, 0, 2, 1)
    assert len({shade(("#1f83c4", "#e69f00"), slot) for slot in range(6)}) == 6
