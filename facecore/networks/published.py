"""The published networks: where each comes from, and where its runnable form is cached."""

from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path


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
