"""Windows, cut around known faces or all over a photo, and how well eigenfaces account for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from facecore.alignment import NOSE_BELOW_EYES, eye_frames
from facecore.arrays import Floats, Ints, probability
from facecore.detectors.faceness.colour import Histograms
from facecore.detectors.faceness.settings import Settings
from facecore.picture import Picture

EYES_ABOVE_CENTRE = 0.25  # outer-eye distances
SHADING_SIZE = 7  # pixels; brightness and contrast are evened out over this neighbourhood
FAINTEST_DETAIL = 0.02  # of white; weaker texture is not amplified to full contrast
TILTED_FROM = 1.4  # leaning faces are sought from this multiple of the smallest size, which halves their cost
MARGIN = 0.2  # of a window's width; lets a window hang over the photo's edge
KEPT_COMPONENTS = 64  # at least this many are stored, to be looked at
RESIDUAL_RANGES = np.array([[0.04, 0.7], [0.0, 0.4]], dtype=np.float32)
LEARNED_RANGES = np.array([[-12.0, 24.0], [0.0, 1.2]], dtype=np.float32)
SIEVE_SHARE = 0.02  # of a level's windows get past the cheap first look
SIEVE_LEAST = 200
SHRINKAGE = 0.1  # of a covariance towards the identity, so that few faces still give a sane one
STRANGE = 4.0  # standard deviations of the faces along one axis
PENALTY = 0.01  # scikit-learn's C


def prepare(grey: Floats, settings: Settings) -> Floats:
    """Blur pictures (..., h, w) of 0-1 and take out their shading, as the settings ask."""
    from scipy.ndimage import gaussian_filter, uniform_filter

    if settings.blur:
        grey = gaussian_filter(grey, settings.blur, axes=(-2, -1))
    if settings.even_lighting:
        grey = np.sqrt(grey)
        grey = grey - uniform_filter(grey, SHADING_SIZE, axes=(-2, -1))
        grey = grey / (uniform_filter(np.abs(grey), SHADING_SIZE, axes=(-2, -1)) + FAINTEST_DETAIL)
    return grey


def turn(degrees: float) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def face_windows(picture: Picture, points: Floats, settings: Settings) -> Floats:
    """Prepared windows (n, h * w) around the faces with landmarks (n, 3, 2), levelled."""
    height, width = settings.window_shape
    size = width + 2 * SHADING_SIZE, height + 2 * SHADING_SIZE
    pixel = settings.window_span / width
    to_frame = np.array(
        [[pixel, 0, -pixel * size[0] / 2], [0, pixel, EYES_ABOVE_CENTRE - pixel * size[1] / 2], [0, 0, 1]]
    )
    cuts = [Image.fromarray(picture.cut(frame @ to_frame, size)).convert("L") for frame in eye_frames(points)]
    grey = np.array(cuts, dtype=np.float32).reshape(-1, size[1], size[0]) / 255
    inner = slice(SHADING_SIZE, -SHADING_SIZE)
    return prepare(grey, settings)[:, inner, inner].reshape(-1, height * width)


@dataclass(frozen=True)
class Level:
    """The photo at one size and tilt, as a grid of windows."""

    grey: Floats  # prepared
    to_photo: Floats  # (2, 2): from pixels of the level to pixels of the photo, both counted from the middle
    photo_size: Floats  # (2,)
    settings: Settings

    @cached_property
    def grid(self) -> Floats:
        """Every window, as a view (rows, columns, h, w)."""
        return sliding_window_view(self.grey, self.settings.window_shape)[:: self.settings.step, :: self.settings.step]

    def windows(self, places: Ints) -> Floats:
        """The windows (n, h * w) at places (n,) of the flattened grid."""
        grid = self.grid
        return np.asarray(grid[np.divmod(places, grid.shape[1])]).reshape(len(places), grid[0, 0].size)

    def centres(self, places: Ints) -> Floats:
        """The middles (n, 2) of those windows, in pixels of the photo."""
        corners = np.stack(np.divmod(places, self.grid.shape[1]), axis=1) * self.settings.step
        from_middle = corners + (np.array(self.settings.window_shape) - self.grey.shape) / 2
        return np.asarray(from_middle[:, ::-1] @ self.to_photo.T + self.photo_size / 2)

    @property
    def across(self) -> Floats:
        """From one eye to the other (2,), in pixels of the photo, for a face that fills a window."""
        return self.to_photo[:, 0] * self.settings.window_width / self.settings.window_span


def points_of(centres: Floats, across: Floats) -> Floats:
    """The landmarks (n, 3, 2) of faces that fill windows with these centres (n, 2) and eye lines (n, 2)."""
    usual = np.array([[-0.5, 0], [0.5, 0], [0, NOSE_BELOW_EYES]]) - [0, EYES_ABOVE_CENTRE]
    return np.asarray(centres[:, None] + usual @ np.stack([across, across[:, ::-1] * [-1, 1]], axis=1))


def pyramid(image: Image.Image, settings: Settings) -> Iterator[Level]:
    grey = image.convert("L")
    for index in range(settings.start_level, settings.start_level + settings.levels):
        shrink = settings.factor**index
        size = round(grey.width / shrink), round(grey.height / shrink)
        if min(size) < settings.window_width * 1.25:
            return
        small = grey.resize(size, Image.Resampling.BILINEAR)
        leaning = (-settings.tilt, settings.tilt) if settings.tilt and shrink >= TILTED_FROM else ()
        for tilt in (0.0, *leaning):
            yield _level(small, np.array(image.size), tilt, settings)


def _level(small: Image.Image, photo_size: Floats, tilt: float, settings: Settings) -> Level:
    turned = small.rotate(tilt, Image.Resampling.BILINEAR, expand=True)
    margin = round(MARGIN * settings.window_width)
    grey = np.pad(prepare(np.asarray(turned, dtype=np.float32) / 255, settings), margin, mode="edge")
    return Level(grey, turn(tilt) * (photo_size / small.size)[:, None], photo_size, settings)


def scaled(windows: Floats, settings: Settings) -> Floats:
    """Windows (n, d) free of their exposure: of unit length once evened out, else summing to 1."""
    return np.asarray(windows / _sizes(windows, settings))


def _sizes(windows: Floats, settings: Settings) -> Floats:
    sizes = np.sqrt(np.vecdot(windows, windows)) if settings.even_lighting else windows.sum(axis=1)
    return np.asarray(np.maximum(sizes, 1e-6)[:, None])


@dataclass(frozen=True)
class Basis:
    mean: Floats  # (d,)
    eigenfaces: Floats  # (k, d)
    shares: Floats  # (k,): of the faces' variance

    @classmethod
    def of(cls, faces: Floats, count: int) -> "Basis":
        """The principal components of scaled faces (n, d)."""
        from sklearn.decomposition import PCA

        pca = PCA(min(max(count, KEPT_COMPONENTS), len(faces) - 1, faces.shape[1]), random_state=0).fit(faces)
        return cls(pca.mean_, pca.components_, pca.explained_variance_ratio_)

    def rebuilt(self, windows: Floats, count: int) -> Floats:
        """Scaled windows (n, d) as the first `count` eigenfaces can draw them."""
        return np.asarray((windows - self.mean) @ self.eigenfaces[:count].T @ self.eigenfaces[:count] + self.mean)


def contrast(windows: Floats) -> Floats:
    """The standard deviation (n,) of windows (n, d). A flat patch is rebuilt well, and is no face."""
    variance = np.vecdot(windows, windows) / windows.shape[1] - (np.einsum("nd->n", windows) / windows.shape[1]) ** 2
    return np.asarray(np.sqrt(variance.clip(0)))


@dataclass(frozen=True)
class ResidualFit:
    """The published fit: a table over a window's L1 distance from its reconstruction, and its contrast."""

    basis: Basis
    settings: Settings
    histograms: Histograms
    table: Floats

    @classmethod
    def learn(cls, basis: Basis, settings: Settings, faces: Floats, others: Floats) -> "ResidualFit":
        """From prepared windows (n, d) and (m, d)."""
        pairs = (_residual_pairs(windows, basis, settings) for windows in (faces, others))
        histograms = Histograms.count(RESIDUAL_RANGES, *pairs)
        return cls(basis, settings, histograms, histograms.table)

    def worth_a_look(self, level: Level) -> Ints:
        return np.arange(np.prod(level.grid.shape[:2]))

    def log_odds(self, windows: Floats) -> Floats:
        chance = self.histograms.look_up(self.table, _residual_pairs(windows, self.basis, self.settings)) + 1e-9
        return np.asarray(np.log(chance / (1 - chance)))


def _residual_pairs(windows: Floats, basis: Basis, settings: Settings) -> Floats:
    even = scaled(windows, settings)
    distances = np.abs(even - basis.rebuilt(even, settings.components)).sum(axis=1)
    return np.stack([distances, contrast(windows)], axis=1)


@dataclass(frozen=True)
class LearnedFit:
    """A window's distance from face space and within it, each direction weighted by how well it tells faces apart.

    After Moghaddam and Pentland (1997), with the weights learned against non-faces by logistic regression.
    """

    basis: Basis
    settings: Settings
    histograms: Histograms  # over that distance and the contrast
    table: Floats  # the probability that the weights give each bin
    template: Floats  # (d,): the one linear filter that best tells faces from other windows
    axes: Floats  # (d, k): the eigenfaces, mixed so that faces and non-faces both vary independently along them
    centre: Floats  # (k,): the faces' mean coordinates; their standard deviations are 1
    weights: Floats  # (2k + 3,): for the coordinates, their squares, the contrast, its square, and 1

    @classmethod
    def learn(cls, basis: Basis, settings: Settings, faces: Floats, others: Floats) -> "LearnedFit":
        """From prepared windows (n, d) and (m, d)."""
        from scipy.linalg import eigh
        from sklearn.linear_model import LogisticRegression

        both = scaled(faces, settings), scaled(others, settings)
        template = np.linalg.solve(_covariance(both[1]), both[0].mean(axis=0) - both[1].mean(axis=0))
        space = np.linalg.qr(np.vstack([template, basis.mean, basis.eigenfaces[: settings.components]]).T)[0]
        face_covariance, other_covariance = (_covariance(windows @ space) for windows in both)
        axes = (space @ eigh(other_covariance, face_covariance)[1]).astype(np.float32)
        centre = both[0].mean(axis=0) @ axes
        coordinates = np.vstack(both) @ axes - centre
        deviations = np.concatenate([contrast(faces), contrast(others)])
        terms = np.column_stack([coordinates, coordinates**2, deviations, deviations**2])
        is_face = np.arange(len(terms)) < len(faces)
        middle, spread = terms.mean(axis=0), terms.std(axis=0) + 1e-6
        model = LogisticRegression(C=PENALTY, max_iter=300).fit((terms - middle) / spread, is_face)
        slopes = model.coef_[0] / spread
        weights = np.append(slopes, model.intercept_ - slopes @ middle).astype(np.float32)
        typical = np.median(terms[is_face, -2:] @ weights[-3:-1])
        pairs = np.stack([-terms[:, :-2] @ weights[:-3] - weights[-1] - typical, terms[:, -2]], axis=1)
        histograms = Histograms.count(LEARNED_RANGES, pairs[is_face], pairs[~is_face])
        distance, deviation = histograms.centres.transpose(2, 0, 1)
        table = probability(weights[-3] * deviation + weights[-2] * deviation**2 - typical - distance)
        return cls(basis, settings, histograms, table, template.astype(np.float32), axes, centre, weights)

    def worth_a_look(self, level: Level) -> Ints:
        """The places on the level that are most like the template, found with one correlation."""
        from scipy.fft import irfft2, next_fast_len, rfft2

        size, step = [next_fast_len(side, real=True) for side in level.grey.shape], self.settings.step
        spectrum = rfft2(level.grey, size) * rfft2(self.template.reshape(self.settings.window_shape), size).conj()
        rows, columns = level.grid.shape[:2]
        likeness = irfft2(spectrum, size)[::step, ::step][:rows, :columns].ravel()
        count = min(likeness.size, max(SIEVE_LEAST, int(SIEVE_SHARE * likeness.size)))
        return np.argpartition(likeness, -count)[-count:]

    def log_odds(self, windows: Floats) -> Floats:
        coordinates, deviations = windows @ self.axes / _sizes(windows, self.settings) - self.centre, contrast(windows)
        # A scaled window has a fixed size, so the squared coordinates also give its distance from face space.
        squares, (linear, quadratic) = coordinates**2, self.weights[:-3].reshape(2, -1)
        # Far from every example the weights mean nothing, and a striped shirt could outscore any face.
        strangeness = (squares.max(axis=1) - STRANGE**2).clip(0)
        by_contrast = self.weights[-3] * deviations + self.weights[-2] * deviations**2
        return np.asarray(coordinates @ linear + squares @ quadratic + by_contrast + self.weights[-1] - strangeness / 2)


def _covariance(rows: Floats) -> Floats:
    covariance = np.cov(rows.T, dtype=np.float32).astype(np.float64)
    return np.asarray(covariance + np.eye(len(covariance)) * (SHRINKAGE * np.diag(covariance).mean() + 1e-12))


Fit = ResidualFit | LearnedFit
FITS: dict[str, type[Fit]] = {"residual": ResidualFit, "learned": LearnedFit}
