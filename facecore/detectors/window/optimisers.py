"""The training algorithms. Each changes a network's weights in place, given the gradient of the loss."""

import sys

import numpy as np

from facecore.arrays import Floats


class Descent:
    """Plain gradient descent."""

    batch = 128
    rate, inertia = 0.2, 0.0

    def __init__(self, weights: list[Floats]) -> None:
        self.weights = weights
        self.trends = [np.zeros_like(array) for array in weights]

    def step(self, slopes: list[Floats], pace: float) -> None:
        """`pace` (0-1) scales the step, and falls as training nears its end."""
        for array, slope, trend in zip(self.weights, slopes, self.trends, strict=True):
            trend *= self.inertia
            trend += slope
            array -= pace * self.rate * trend


class Momentum(Descent):
    rate, inertia = 0.05, 0.9


class Adam(Descent):
    """Kingma and Ba, 2015."""

    batch = 256
    rate, inertia, memory = 0.003, 0.9, 0.99

    def __init__(self, weights: list[Floats]) -> None:
        super().__init__(weights)
        self.squares = [np.zeros_like(array) for array in weights]
        self.steps = 0

    def step(self, slopes: list[Floats], pace: float) -> None:
        self.steps += 1
        rate = pace * self.rate * (1 - self.memory**self.steps) ** 0.5 / (1 - self.inertia**self.steps)
        for array, slope, trend, square in zip(self.weights, slopes, self.trends, self.squares, strict=True):
            # The small addend keeps idle weights' averages out of the subnormal range, where arithmetic is slow.
            slope += 1e-12
            trend += (1 - self.inertia) * (slope - trend)
            square += (1 - self.memory) * (slope * slope - square)
            array -= rate * trend / (np.sqrt(square) + 1e-6)


class Rprop(Descent):
    """Resilient backpropagation (Riedmiller and Braun, 1993): a stride per weight, from the gradient's sign alone."""

    batch = sys.maxsize  # signs are too noisy on anything less than the whole set

    def __init__(self, weights: list[Floats]) -> None:
        super().__init__(weights)
        self.strides = [np.full_like(array, 0.003) for array in weights]

    def step(self, slopes: list[Floats], pace: float) -> None:
        for array, slope, last, stride in zip(self.weights, slopes, self.trends, self.strides, strict=True):
            agreement = np.sign(slope) * last
            stride *= np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1)
            np.clip(stride, 1e-6, 0.1, out=stride)
            last[:] = np.sign(slope) * (agreement >= 0)
            array -= stride * last


OPTIMISERS: dict[str, type[Descent]] = {"adam": Adam, "momentum": Momentum, "descent": Descent, "rprop": Rprop}
