"""Running the published networks on onnxruntime."""

import os
from pathlib import Path
from typing import Any, Literal

import xxhash

from facecore.arrays import Floats, Pixels

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when onnxruntime is imported

Recipe = Literal["yunet", "sface"]
RECIPE_VERSION = 3  # raise it when a recipe changes, so that cached files are made again
# Named one by one, because onnxruntime also offers providers that send the work to another machine.
GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")


def local_providers(available: list[str]) -> list[str]:
    """A GPU where there is one, then the CPU."""
    return [name for name in GPU_PROVIDERS if name in available] + ["CPUExecutionProvider"]


def prepared(model_file: Path, cache: Path, recipe: Recipe) -> Path:
    """The runnable form of a published file, made on first use."""
    digest = xxhash.xxh3_64_hexdigest(model_file.read_bytes())
    target = cache / f"{recipe}-{RECIPE_VERSION}-{digest}.onnx"
    if not target.exists():
        from filelock import FileLock

        from facecore.networks.recipes import RECIPES

        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                partial = target.with_suffix(".partial")
                partial.write_bytes(RECIPES[recipe](model_file).SerializeToString())
                partial.replace(target)
    return target


def open_session(model: Path | bytes) -> Any:
    """An onnxruntime session on one thread: callers that want every core run a process on each."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it keeps a plan for every input size it has seen
    options.log_severity_level = 4  # errors are raised, and warnings about a graph's layout help no user
    return onnxruntime.InferenceSession(model, options, local_providers(onnxruntime.get_available_providers()))


class Network:
    """One of the published networks, in its prepared form."""

    def __init__(self, model_file: Path, cache: Path, recipe: Recipe) -> None:
        runnable = prepared(model_file, cache, recipe)
        try:
            self._session = open_session(runnable)
        except Exception:  # onnxruntime's errors share no base class
            runnable.unlink(missing_ok=True)  # a power cut may have left the cached file damaged
            self._session = open_session(prepared(model_file, cache, recipe))
        self._input = self._session.get_inputs()[0].name

    def __call__(self, pictures: Pixels) -> list[Floats]:
        """The outputs for RGB pictures (n, height, width, 3)."""
        outputs: list[Floats] = self._session.run(None, {self._input: pictures})
        return outputs
