"""A library with something for every page of the Lab."""

from facecore.detectors.faceness import Settings, train
from facecore.work import finish
from tests.annotated import annotate
from tests.builders import make_person
from tests.collages import SIDE, examples
from webapp.library.learning import versions
from webapp.models import Face


def with_faceness_and_groups(library, folder):
    photos = annotate(library, folder, range(6))
    for some in (photos[:3], photos[3:]):
        Face.update(person=make_person("<b>Ann</b>")).where(Face.photo.in_(some)).execute()
    detector = finish(train(examples(range(20, 40)), Settings(longest_side=SIDE, components=8, bootstrap_rounds=0)))
    versions.keep(library, "faceness", detector.save, {"faces": 20, "rejected": 0, "photos": 20}, chosen=True)
