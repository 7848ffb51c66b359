"""Writing names into XMP, as face regions and keywords, keeping all else that it holds."""

from collections.abc import Callable, Collection, Sequence
from xml.dom.minidom import Document, Element

import numpy as np

from facecore.matching import pair_faces
from webapp.formats.filenames import fold
from webapp.formats.labels import Box, FaceLabel, Size
from webapp.formats.metadata import xmp, xmp_edit, xmp_keywords
from webapp.formats.metadata.xmp_edit import add, add_struct, set_field, struct_field

_MWG, _MICROSOFT = ("mwg-rs:RegionList", "mwg-rs:Name"), ("MPRI:Regions", "MPReg:PersonDisplayName")


def put_names(
    document: Document,
    size: Size,
    regions: Sequence[FaceLabel],
    withdrawn: Sequence[Box] = (),
    *,
    unplaced: Sequence[str] = (),
    former: Collection[str] = (),
) -> set[str]:
    """Add the named `regions`. All boxes are fractions of the stored frame, whose size is `size`.

    A face that the document already marks is updated in place, or removed if it lies on a `withdrawn` box or bears an
    earlier guess of ours. `unplaced` people have no region, and `former` names no longer belong to this photo.
    Returns the names that were taken out.
    """
    certain = {fold(region.name or "") for region in regions if not region.name_is_guess}
    # The mark on guesses goes by name, so a guessed namesake would make the confirmed one a guess too.
    regions = [region for region in regions if not (region.name_is_guess and fold(region.name or "") in certain)]
    old_guesses = xmp.guessed_names(document)
    before = {*_region_names(document), *old_guesses, *former}
    marked = _reconcile(xmp.items(document, _MWG[0]), xmp.mwg_face, regions, withdrawn, old_guesses)
    for index, region in enumerate(regions):
        _fill_mwg(marked.get(index) or add_struct(_region_list(document), "rdf:li"), region)
    if regions:
        _set_dimensions(document, size)
    _put_named_first(xmp.items(document, _MWG[0]))
    # Left alone, Microsoft's list would bring an old name back in the programs that read both.
    marked = _reconcile(xmp.items(document, _MICROSOFT[0]), xmp.microsoft_face, regions, withdrawn, old_guesses)
    for index, item in marked.items():
        set_field(item, _MICROSOFT[1], regions[index].name or "")
        set_field(item, "MPReg:Rectangle", ", ".join(f"{value:.6f}" for value in regions[index].box))
    names = list(dict.fromkeys([*(region.name for region in regions if region.name), *unplaced]))
    dropped = before - {*_region_names(document), *names}
    xmp_keywords.update(document, names, dropped)
    guesses = [region.name for region in regions if region.name and region.name_is_guess]
    xmp_edit.set_list(document, "facealbum:GuessedNames", guesses)
    return dropped


def _region_names(document: Document) -> list[str]:
    fields = ((item, field) for array, field in (_MWG, _MICROSOFT) for item in xmp.items(document, array))
    return [name for item, field in fields if (name := xmp.value(item, field))]


def _reconcile(
    items: list[Element],
    parse: Callable[[Element], FaceLabel | None],
    regions: Sequence[FaceLabel],
    withdrawn: Sequence[Box],
    old_guesses: Collection[str],
) -> dict[int, Element]:
    """Remove the withdrawn items, and return the item that already stands for each region, by the region's index."""
    faces = {item: face for item in items if (face := parse(item))}
    marked = _pair([region.box for region in regions], faces)
    others = {item: face for item, face in faces.items() if item not in marked.values()}
    for item in {*_pair(withdrawn, others).values(), *(item for item in others if others[item].name in old_guesses)}:
        xmp_edit.remove(item)
    return marked


def _pair(boxes: Sequence[Box], faces: dict[Element, FaceLabel]) -> dict[int, Element]:
    # Scaled, because overlaps of tiny areas are not measured exactly.
    theirs = np.reshape([face.box for face in faces.values()], (-1, 4)) * 1000
    items = list(faces)
    return {index: items[position] for index, position in pair_faces(np.reshape(boxes, (-1, 4)) * 1000, theirs)}


def _put_named_first(items: list[Element]) -> None:
    """digiKam stops reading at the first region that has no name."""
    named = [bool(xmp.value(item, _MWG[1])) for item in items]
    if named != sorted(named, reverse=True):
        for item, has_name in zip(items, named, strict=True):
            if not has_name and isinstance(item.parentNode, Element):
                item.parentNode.appendChild(item)


def _region_info(document: Document) -> Element:
    if found := xmp.descendants(document, "mwg-rs:Regions"):
        return found[0]
    info = add_struct(xmp_edit.description(document), "mwg-rs:Regions")
    for prefix in ("stArea", "stDim"):
        xmp_edit.declare(info, prefix)
    return info


def _region_list(document: Document) -> Element:
    info = _region_info(document)
    holder = xmp.child(info, _MWG[0]) or add(xmp_edit.body(info), _MWG[0])
    return next(xmp.children(holder), None) or add(holder, "rdf:Bag")


def _set_dimensions(document: Document, size: Size) -> None:
    dimensions = struct_field(_region_info(document), "mwg-rs:AppliedToDimensions")
    for key, value in (("w", size[0]), ("h", size[1]), ("unit", "pixel")):
        set_field(dimensions, f"stDim:{key}", str(value))


def _fill_mwg(item: Element, region: FaceLabel) -> None:
    set_field(item, _MWG[1], region.name or "")
    set_field(item, "mwg-rs:Type", "Face")
    x, y, width, height = region.box
    area = struct_field(item, "mwg-rs:Area")
    for key, value in zip("xywh", (x + width / 2, y + height / 2, width, height), strict=True):
        set_field(area, f"stArea:{key}", f"{value:.6f}")
    set_field(area, "stArea:unit", "normalized")
