"""Finding faces in a folder without adding it to the library."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from facecore.work import Progress
from webapp.formats.digests import digest_of
from webapp.formats.filenames import Kind, kind_of, shares_its_stem
from webapp.formats.labels import FaceLabel, PhotoLabels, as_box, as_points
from webapp.formats.stills.images import MAX_BYTES
from webapp.library.core.processes import LOCAL
from webapp.library.core.slices import Steps
from webapp.library.core.store import Library
from webapp.library.engines.engine import Method
from webapp.library.scanning import examine, intake
from webapp.library.sources import folders, walk
from webapp.models import Directory, Folder


class FolderRun:
    """One run over a folder. `run` fills `photos` and `problems`."""

    def __init__(self, library: Library, folder: Path, detector: Method) -> None:
        self._library, self._root, self._detector = library, folders.checked_folder(folder), detector
        self.photos: list[PhotoLabels] = []
        self.problems: list[tuple[str, str]] = []
        self.videos = 0  # which are left out

    def run(self) -> Steps[None]:
        paths = _distinct(dict(self._files()))
        for batch in LOCAL.run(examine.detect_only, ((path, self._detector) for path in paths)):
            for (path, _), result in batch:
                name = path.relative_to(self._root).as_posix()
                if isinstance(result, BaseException):
                    self.problems.append((name, intake.reason_for(result)))
                    continue
                size, found = result
                faces = [
                    FaceLabel(as_box(box), None, as_points(points), score, confirmed=False)
                    for box, points, score in zip(
                        found.boxes.tolist(), found.points.reshape(-1, 6).tolist(), found.scores.tolist(), strict=True
                    )
                ]
                self.photos.append(PhotoLabels(name, size, faces))
            yield Progress("Finding faces", len(self.photos) + len(self.problems), len(paths))

    def _files(self) -> Iterator[tuple[Path, int]]:
        """Each photo file and its length, by the scan's own rules for clutter and links."""
        folder, subfolders, seen = Folder(path=str(self._root)), [""], {str(self._root)}
        for subfolder in subfolders:  # grows as it is walked
            listing = walk.Lister(self._library).listing_of(Directory(folder=folder, path=subfolder))
            if listing.problem:
                self.problems.append((subfolder, f"{listing.problem}."))
            for name, stamp in listing.photos.items():
                path, kind = self._root / subfolder / name, kind_of(name)
                self.videos += kind is Kind.VIDEO
                if kind is Kind.PHOTO or (kind is Kind.RAW and not shares_its_stem(path)):
                    yield path, stamp[0]
            for name, real_path in listing.subfolders.items():
                if real_path not in seen:
                    seen.add(real_path)
                    subfolders.append(f"{subfolder}{name}/")


def _distinct(lengths: dict[Path, int]) -> list[Path]:
    """Identical files are one photo. Only files of equal length are read to find out."""
    uses = Counter(lengths.values())
    first: dict[str, Path] = {}
    for path, length in lengths.items():
        content = str(path)
        if uses[length] > 1 and 0 < length <= MAX_BYTES:
            with suppress(OSError):  # reported when the photo is opened
                content = digest_of(path)
        first.setdefault(content, path)
    return list(first.values())
