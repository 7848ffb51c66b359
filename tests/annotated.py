"""A library of annotated collages, to train on."""

from tests.builders import make_face, make_photo
from tests.collages import collage
from webapp.library.engines import methods
from webapp.models import File

QUICK = {"from_starter": "no", "networks": 1, "hidden": 16, "rounds": 1}


def annotate(library, folder, numbers=range(20), complete=True):
    """One photo with one confirmed face for each number."""
    folder.mkdir(exist_ok=True)
    methods.get_ready(library)
    photos = []
    for number in numbers:
        image, box = collage(number)
        image.save(path := folder / f"{number}.png")
        size = {"width": image.width, "height": image.height}
        photos.append(make_photo(path.name, str(folder), digest=f"{number:032x}", complete=complete, **size))
        stamp = {"length": path.stat().st_size, "modified_ns": path.stat().st_mtime_ns}
        File.update(stamp).where(File.photo == photos[-1]).execute()
        make_face(photos[-1], box, verdict="confirmed")
    return photos
