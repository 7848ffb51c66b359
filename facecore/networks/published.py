"""The two published networks: where each comes from, and where its runnable form is cached."""

from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path


@dataclass(frozen=True)
class PublishedFile:
    repository: str
    file_name: str
    sha256: str
    revision: str = "main"

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/blob/{self.revision}/{self.file_name}"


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


def prepared_networks() -> Path:
    return user_cache_path("facealbum", appauthor=False, ensure_exists=True)
