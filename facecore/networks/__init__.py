"""The published networks: where each comes from, and running it on onnxruntime."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import xxhash
from platformdirs import user_cache_path

from facecore.arrays import Floats, Pixels

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when onnxruntime is imported

Recipe = Literal["yunet", "sface"]
RECIPE_VERSION = 3  # raise it when a recipe changes, so that cached files are made again
# Named one by one, because onnxruntime also offers providers that send the work to another machine.
GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")


@dataclass(frozen=True)
class PublishedFile:
    repository: str
    file_name: str
    sha256: str
    revision: str = "main"
    path: str = ""  # in the repository, if that is not its `file_name`

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/blob/{self.revision}/{self.path or self.file_name}"


YUNET = PublishedFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = PublishedFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
BUFFALO_L = PublishedFile(
    "immich-app/buffalo_l",
    "w600k_r50.onnx",  # as InsightFace, who trained it, call it
    "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43",
    "d09715916a0778919a770c343533641e250b8699",
    "recognition/model.onnx",
)


def prepared_networks() -> Path:
    return user_cache_path("facealbum", appauthor=False, ensure_exists=True)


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
