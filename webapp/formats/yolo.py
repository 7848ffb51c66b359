"""YOLO labels: a text file a photo, a line a face, as class, centre and size in fractions."""

from webapp.formats.filenames import without_extension
from webapp.formats.labels import FaceLabel, Frame, PhotoLabels, as_box, reading, text_lines
from webapp.formats.orientation import to_stored

DATASET = "train: images\nval: images\nnames:\n  0: face\n"


def write(photo: PhotoLabels) -> str:
    boxes = [face.box for face in to_stored(photo.faces, 1, photo.size or (1, 1))]
    return "".join(f"0 {x + w / 2:.6f} {y + h / 2:.6f} {w:.6f} {h:.6f}\n" for x, y, w, h in boxes)


def read(data: bytes, name: str) -> list[PhotoLabels]:
    faces = []
    for position, line in enumerate(text_lines(data), 1):
        if cells := line.split():
            with reading(f"Line {position}"):
                x, y, width, height = box = as_box(cells[1:5])
                if cells[0] != "0":
                    raise ValueError("only class 0 is taken for a face")
                if max(box) > 1.5:
                    raise ValueError("YOLO coordinates run from 0 to 1")
                faces.append(FaceLabel((x - width / 2, y - height / 2, width, height)))
    return [PhotoLabels(without_extension(name), None, faces, Frame.FRACTIONS)]
