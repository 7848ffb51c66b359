"""Small photos and labels made on the spot."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from webapp.formats.labels import FaceLabel, PhotoLabels
from webapp.formats.orientation import inverse, orient_image

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")

SIZE, RED_BOX = (240, 160), (30, 20, 60, 40)
AWKWARD_NAMES = ['Zoë <b>&amp; "O\'Neil"', "=HYPERLINK(1),x", "../../李伟", "'+1", "CON"]


def upright():
    """Blue, with a red "face" that no turn or mirroring leaves in place."""
    image = Image.new("RGB", SIZE, "blue")
    x, y, width, height = RED_BOX
    image.paste("red", (x, y, x + width, y + height))
    return image


def save_turned(path, orientation, image=None, tagged=True, **options):
    """Store `image` so that `orientation` makes it upright again."""
    exif = Image.Exif()
    if tagged:
        exif[274] = orientation
    orient_image(image or upright(), inverse(orientation)).save(path, exif=exif.tobytes(), **options)
    return path


def red_box(picture):
    pixels = np.asarray(picture.at_least(1)).astype(int)
    rows, columns = np.nonzero(pixels[..., 0] > pixels[..., 2])
    return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


def packet(body="", attributes=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description rdf:about="" xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/"
      xmlns:a="http://ns.adobe.com/xmp/sType/Area#" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"
      xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
      xmlns:MP="http://ns.microsoft.com/photo/1.2/" xmlns:MPRI="http://ns.microsoft.com/photo/1.2/t/RegionInfo#"
      xmlns:MPReg="http://ns.microsoft.com/photo/1.2/t/Region#" {attributes}>{body}</rdf:Description>
    </rdf:RDF></x:xmpmeta>""".encode()


def mwg(*regions):
    """Each region is (name, type, centre x, centre y, width, height), written the way Lightroom does."""
    items = "".join(
        f'<rdf:li><rdf:Description r:Name="{name}" r:Type="{kind}" r:Rotation="0.5">'
        f'<r:Area a:x="{x}" a:y="{y}" a:w="{w}" a:h="{h}"/></rdf:Description></rdf:li>'
        for name, kind, x, y, w, h in regions
    )
    return f'<r:Regions rdf:parseType="Resource"><r:RegionList><rdf:Bag>{items}</rdf:Bag></r:RegionList></r:Regions>'


def microsoft(*regions):
    items = "".join(f'<rdf:li MPReg:PersonDisplayName="{name}" MPReg:Rectangle="{box}"/>' for name, box in regions)
    return (
        '<MP:RegionInfo rdf:parseType="Resource">'
        f"<MPRI:Regions><rdf:Bag>{items}</rdf:Bag></MPRI:Regions></MP:RegionInfo>"
    )


def exiftool(path, *arguments):
    command = ["exiftool", "-json", "-struct", "-n", *arguments, str(path)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]


def labelled_photos():
    points = (40.0, 35.0), (80.0, 34.0), (61.0, 48.0)
    faces = [FaceLabel((30.0 + n, 20.0, 60.0, 40.0), name, points, cluster=n) for n, name in enumerate(AWKWARD_NAMES)]
    return [
        PhotoLabels("trip/a & b.jpg", SIZE, faces),
        PhotoLabels("7.jpg", SIZE, [FaceLabel((1.0, 2.0, 30.0, 40.0), score=0.75, confirmed=False)]),
        PhotoLabels("nobody.png", SIZE),
    ]


def bag(field, *texts):
    namespaces = {"lr": "http://ns.adobe.com/lightroom/1.0/", "digiKam": "http://www.digikam.org/ns/1.0/"}
    namespaces |= {"dc": "http://purl.org/dc/elements/1.1/", "facealbum": "urn:facealbum:xmp:1.0/"}
    namespaces |= {"ext": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/"}
    prefix, items = field.partition(":")[0], "".join(f"<rdf:li>{text}</rdf:li>" for text in texts)
    return f'<{field} xmlns:{prefix}="{namespaces[prefix]}"><rdf:Bag>{items}</rdf:Bag></{field}>'
