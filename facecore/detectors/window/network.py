"""A network with one hidden layer, and the algorithms that train it.

It says whether a window shows a face, and how far off centre that face is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.training import Arrays

OUTPUTS = 4  # log-odds of a face, then its offset
TARGET = 0.9
PATIENCE = 10  # epochs without a better validation loss
DECAY = 3e-4  # pulls the weights towards those of the base network
OFFSET_WEIGHT = 0.3


# An optimiser gives the move of one array of weights. It keeps what it needs in `memory` (2, ...), which starts at 0.
# `schedule` (0-1) falls as training nears its end, and `step` counts from 1.


def _descent(gradient: Floats, memory: Floats, schedule: float, step: int) -> Floats:
    return schedule * 0.2 * gradient


def _momentum(gradient: Floats, memory: Floats, schedule: float, step: int) -> Floats:
    memory[0] = 0.9 * memory[0] + gradient
    return np.asarray(schedule * 0.05 * memory[0])


def _adam(gradient: Floats, memory: Floats, schedule: float, step: int) -> Floats:
    """Kingma and Ba, 2015."""
    (mean, square), beta1, beta2 = memory, 0.9, 0.99
    gradient += 1e-12  # keeps idle weights' averages out of the subnormal range, where arithmetic is slow
    mean += (1 - beta1) * (gradient - mean)
    square += (1 - beta2) * (gradient * gradient - square)
    rate = schedule * 0.003 * (1 - beta2**step) ** 0.5 / (1 - beta1**step)
    return np.asarray(rate * mean / (np.sqrt(square) + 1e-6))


def _rprop(gradient: Floats, memory: Floats, schedule: float, step: int) -> Floats:
    """Resilient backpropagation (Riedmiller and Braun, 1993): a step size per weight, from the gradient's sign."""
    last, size = memory
    agreement = np.sign(gradient) * last
    size[:] = np.clip(size * np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1), 1e-6, 0.1) if step > 1 else 0.003
    last[:] = np.sign(gradient) * (agreement >= 0)
    return np.asarray(size * last)


# Each with the size of its batches. Signs are too noisy on anything less than the whole set.
OPTIMISERS = {"adam": (_adam, 256), "momentum": (_momentum, 128), "descent": (_descent, 128), "rprop": (_rprop, 2**31)}


@dataclass(frozen=True)
class Samples:
    features: Floats  # (n, d)
    is_face: Bools  # (n,)
    offsets: Floats  # (n, 3): from the window to its face; ignored for non-faces
    validation: Bools  # (n,): measured, never trained on


@dataclass
class Network:
    weights: list[Floats]  # a matrix and a bias for each layer
    units: str

    @classmethod
    def random(cls, inputs: int, hidden: int, units: str, random: np.random.Generator) -> "Network":
        """An untrained network; a linear one if `hidden` is 0."""
        weights: list[Floats] = []
        for rows, columns in [(inputs, hidden), (hidden, OUTPUTS)] if hidden else [(inputs, OUTPUTS)]:
            weights += [random.normal(0, rows**-0.5, (rows, columns)).astype(np.float32), np.zeros(columns, np.float32)]
        return cls(weights, units)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Network":
        return cls([arrays[str(index)].astype(np.float32) for index in range(len(arrays) - 1)], str(arrays["units"]))

    def arrays(self) -> Arrays:
        halved = {str(index): array.astype(np.float16) for index, array in enumerate(self.weights)}
        return {**halved, "units": np.array(self.units)}

    def __call__(self, features: Floats) -> Floats:
        """The outputs (n, 4) for features (n, d)."""
        return self._hidden(features) @ self.weights[-2] + self.weights[-1]

    def learn(
        self, samples: Samples, algorithm: str, epochs: int, random: np.random.Generator, base: "Network | None"
    ) -> Iterator[tuple[float, float]]:
        """Train in place, yielding each epoch's training and validation loss. The best validated weights stay.

        Weights decay towards `base`'s, in small steps, so that it is not forgotten; without one, towards zero.
        """
        (optimiser, batch_size), steps = OPTIMISERS[algorithm], count(1)
        memories = [np.zeros((2, *array.shape), array.dtype) for array in self.weights]
        training, validation = np.flatnonzero(~samples.validation), np.flatnonzero(samples.validation)
        priors = base.weights if base else [np.zeros_like(array) for array in self.weights]
        schedule, decay = (0.1, 30 * DECAY) if base else (1.0, DECAY)
        best_loss, best_epoch, best = np.inf, 0, self.weights
        for epoch in range(epochs):
            batches = np.array_split(random.permutation(training), max(1, len(training) // batch_size))
            losses = []
            for index, batch in enumerate(batches):
                loss, gradients = self.gradients(samples, batch)
                for gradient, array, prior in zip(gradients[::2], self.weights[::2], priors[::2], strict=True):
                    gradient += decay * (array - prior)
                pace = schedule * (1 - (epoch + index / len(batches)) / epochs), next(steps)
                for array, gradient, memory in zip(self.weights, gradients, memories, strict=True):
                    array -= optimiser(gradient, memory, *pace)
                losses.append(loss)
            validation_loss = self._loss(self(samples.features[validation]), samples, validation)[0]
            if validation_loss < best_loss:
                best_loss, best_epoch, best = validation_loss, epoch, [array.copy() for array in self.weights]
            yield float(np.mean(losses)), validation_loss
            if epoch - best_epoch >= PATIENCE:
                break
        # Rounded as they are stored, so that a saved model behaves as the one that was scored.
        self.weights = [array.astype(np.float16).astype(np.float32) for array in best]

    def lower(self, log_odds: float) -> None:
        """Make every answer that much less sure of a face."""
        self.weights[-1][0] = np.float16(self.weights[-1][0] - log_odds)

    def gradients(self, samples: Samples, batch: Ints) -> tuple[float, list[Floats]]:
        """The loss on a batch, and its gradient for each array of weights."""
        features = samples.features[batch]
        hidden = self._hidden(features)
        loss, errors = self._loss(hidden @ self.weights[-2] + self.weights[-1], samples, batch)
        gradients = [hidden.T @ errors, errors.sum(axis=0)]
        if len(self.weights) > 2:
            errors = errors @ self.weights[-2].T * (1 - hidden**2 if self.units == "tanh" else hidden > 0)
            gradients = [features.T @ errors, errors.sum(axis=0), *gradients]
        return loss, gradients

    def _hidden(self, features: Floats) -> Floats:
        if len(self.weights) == 2:
            return features
        sums = features @ self.weights[0] + self.weights[1]
        return np.asarray(np.tanh(sums) if self.units == "tanh" else np.maximum(sums, 0))

    def _loss(self, outputs: Floats, samples: Samples, batch: Ints) -> tuple[float, Floats]:
        """The mean loss, and its gradient (n, 4) for the outputs."""
        is_face = samples.is_face[batch]
        signs = np.where(is_face, np.float32(1), np.float32(-1))
        answers = np.tanh(outputs[:, 0] / 2)
        if self.units == "tanh":
            losses, errors = (answers - TARGET * signs) ** 2, (answers - TARGET * signs) * (1 - answers**2)
        else:
            losses, errors = np.logaddexp(0, -signs * outputs[:, 0]), (answers - signs) / 2
        misses = (outputs[:, 1:] - samples.offsets[batch]) * is_face[:, None]
        loss = losses.mean() + OFFSET_WEIGHT / 2 * (misses**2).sum(axis=1).mean()
        return float(loss), np.column_stack([errors, OFFSET_WEIGHT * misses]) / len(batch)
