"""The photos that scans are timed on: series of camera JPEGs, and sharp, busy scenes with small faces in them."""

import json
import random
import re

from PIL import ExifTags, Image, ImageDraw, ImageFilter

# The steps of a quantisation table that still show when a JPEG is decoded at a quarter of its size.
STEPS = (1, 2, 4, 6, 9, 11, 13, 15, 20, 22, 24, 26)
SERIES = len(STEPS)  # near-copies of each photo
BUSY_SIZES = ((4032, 3024), (3264, 2448), (3024, 4032), (4608, 3456), (6000, 4000))
_DATE = re.compile(rb"\d{4}([:-])\d\d\1\d\d[ T]\d\d:\d\d:\d\d")


def series(folder, originals, copies, dated=True):
    """Copies whose pixels differ, so that each is a photo of its own. Each has its own capture time, or none.

    One step of the quantisation table is changed, which alters pixels and keeps each camera's own coding and file size.
    """
    if not folder.exists():
        folder.mkdir()
        for original in originals:
            content = bytearray(original.read_bytes())
            at = _first_table(content)
            for copy, step in enumerate(STEPS[:copies]):
                changed = content.copy()
                changed[at + step] = content[at + step] % 250 + 1
                changed = _taken_at(copy, changed) if dated else _DATE.sub(b" " * 19, changed)
                (folder / f"{copy:02} {original.name}").write_bytes(changed)
    return folder


def _taken_at(second, jpeg):
    when = f"2020:06:01 12:00:{second:02}"
    dated, count = _DATE.subn(when.encode(), jpeg)
    if count:
        return dated
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = when
    return jpeg[:2] + b"\xff\xe1" + (len(exif.tobytes()) + 2).to_bytes(2) + exif.tobytes() + jpeg[2:]


def _first_table(jpeg):
    """Where the main picture's first quantisation table starts. Segments are skipped whole: EXIF holds a JPEG too."""
    at = 2
    while jpeg[at + 1] != 0xDB:
        at += 2 + int.from_bytes(jpeg[at + 2 : at + 4])
    return at + 5


def busy_scenes(bench, name, count, heights):
    """Make a set of photos that are tiled with `scenes`, so that they have detail everywhere, and return its folder.

    Each gets a `news` face of each of these heights. The detector was tuned with other faces, and the other scenes.
    """
    scenes, heads = sorted(bench.photos("scenes").iterdir())[1::2], _large_faces(bench.photos("news").parent)
    folder, chance, images, boxes = bench.work / name, random.Random(0), [], []
    (folder / "photos").mkdir(parents=True)
    for number in range(count):
        photo = _tiled(BUSY_SIZES[number % len(BUSY_SIZES)], scenes, chance)
        for column, height in enumerate(chance.sample(heights, len(heights))):
            across = (column + chance.uniform(0.3, 0.7)) / len(heights)
            centre = across * photo.width, chance.uniform(0.1, 0.9) * photo.height
            box = _paste(photo, *chance.choice(heads), centre, height)
            boxes.append({"id": len(boxes), "image_id": number, "bbox": box, "iscrowd": 0})
        photo.save(folder / "photos" / f"busy {number}.jpg", quality=90)
        images.append({"id": number, "file_name": f"busy {number}.jpg", "width": photo.width, "height": photo.height})
    truth = {"info": {"every_face_labelled": True}, "images": images, "annotations": boxes}
    (folder / "truth.json").write_text(json.dumps(truth))
    return folder / "photos"


def _large_faces(folder):
    """The file and box of each face that is alone in its photo, and large enough to be shrunk."""
    truth, boxes = json.loads((folder / "truth.json").read_text()), {}
    for face in truth["annotations"]:
        boxes.setdefault(face["image_id"], []).append(face["bbox"])
    own = ((folder / "photos" / image["file_name"], boxes.get(image["id"], [])) for image in truth["images"])
    return [(path, faces[0]) for path, faces in own if len(faces) == 1 and faces[0][3] >= 100]


def _tiled(size, scenes, chance):
    photo, top = Image.new("RGB", size), 0
    while top < size[1]:
        left, height = 0, chance.randint(300, 500)
        while left < size[0]:
            scene = Image.open(chance.choice(scenes))
            if 2 * scene.height >= height:
                width = scene.width * height // scene.height
                photo.paste(scene.resize((width, height), Image.Resampling.LANCZOS), (left, top))
                left += width
        top += height
    return photo


def _paste(photo, path, box, centre, height):
    """Blend a head into the photo, and return its face's box there."""
    x, y, width, tall = box
    head = Image.open(path).crop((x - 0.4 * width, y - 0.3 * tall, x + 1.4 * width, y + 1.3 * tall))
    width *= height / tall
    head = head.resize((round(1.8 * width), round(1.6 * height)), Image.Resampling.LANCZOS)
    mask, edge = Image.new("L", head.size), height / 15
    ImageDraw.Draw(mask).ellipse((edge, edge, head.width - edge, head.height - edge), 255)
    left, top = round(centre[0] - head.width / 2), round(centre[1] - head.height / 2)
    photo.paste(head, (left, top), mask.filter(ImageFilter.GaussianBlur(edge / 2)))
    return [left + 0.4 * width, top + 0.3 * height, width, height]
