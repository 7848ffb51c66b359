"""Early rejection (after Elad, Hel-Or and Keshet, 2002): two cheap stages that pass one window in a hundred.

Both read one map of gradient cells per level, which all of its windows share. A linear filter ranks every window;
a small network ranks the best of them, and says where their face would be.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facecore.arrays import Floats, Pixels
from facecore.detectors.window.network import Network
from facecore.detectors.window.pyramid import Pyramid, moved
from facecore.patches import CELL, MAP_DIRECTIONS, cell_map

COLUMNS, ROWS = 6, 7  # cells in a window
FACE = 24  # pixels: the height of a face in it, and so of the smallest face that is looked for
SIZE = (COLUMNS + 2) * CELL, (ROWS + 2) * CELL  # of a training window: a cell is normalised by its neighbours
INPUTS, HIDDEN = ROWS * COLUMNS * MAP_DIRECTIONS, 48
MARGIN = 6  # pixels added around a level, for faces at the photo's edge
LINEAR_SHARE, NETWORK_SHARE, AT_LEAST = 0.12, 0.006, 60  # of the windows pass
MEAN_CELL = 0.27


@dataclass
class Rejection:
    linear: Network
    network: Network

    def survivors(self, pyramid: Pyramid) -> tuple[Floats, Floats]:
        """The spots of the windows that pass, best first, and of the faces that they may show."""
        spots, outputs, windows = [], [], 0
        for index, level in enumerate(pyramid.levels):
            cells = _level_cells(level)
            if cells.shape[0] < ROWS or cells.shape[1] < COLUMNS:
                break
            scores = self._filtered(cells)
            windows += scores.size
            passing = min(scores.size, int(LINEAR_SHARE * scores.size) + AT_LEAST)
            y, x = np.divmod(np.argpartition(scores.ravel(), -passing)[-passing:], scores.shape[1])
            features = sliding_window_view(cells, (ROWS, COLUMNS, MAP_DIRECTIONS))[y, x]
            outputs.append(self.network(features.reshape(passing, INPUTS)))
            spots.append(pyramid.spots(index, (x + COLUMNS / 2) * CELL - MARGIN, (y + ROWS / 2) * CELL - MARGIN, FACE))
        if not spots:
            return np.empty((0, 3)), np.empty((0, 3))
        answers = np.concatenate(outputs)
        best = np.argsort(-answers[:, 0])[: int(NETWORK_SHARE * windows) + AT_LEAST]
        passed = np.concatenate(spots)[best]
        return passed, moved(passed, answers[best, 1:])

    def _filtered(self, cells: Floats) -> Floats:
        """The linear filter's score for the window at every cell: each cell's part in each role, then summed."""
        height, width, _ = cells.shape
        roles = self.linear.weights[0][:, 0].reshape(ROWS * COLUMNS, MAP_DIRECTIONS)
        parts = (np.ascontiguousarray(roles) @ cells.reshape(-1, MAP_DIRECTIONS).T).reshape(
            ROWS, COLUMNS, height, width
        )
        rows = np.asarray(sum(parts[row, :, row : height - ROWS + row + 1] for row in range(ROWS)))
        return np.asarray(sum(rows[column, :, column : width - COLUMNS + column + 1] for column in range(COLUMNS)))


def describe(windows: Floats) -> Floats:
    """The features (n, INPUTS) of training windows of `SIZE`, as the scan would see them."""
    return cell_map(windows)[:, 1:-1, 1:-1].reshape(len(windows), INPUTS) - MEAN_CELL


def _level_cells(level: Pixels) -> Floats:
    return cell_map(np.pad(level, MARGIN, mode="edge").astype(np.float32)) - MEAN_CELL
