"""Taking Immich's names. They come in as an import, of only the faces whose name there is new or has changed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from facecore.work import Progress
from webapp.database import db
from webapp.errors import UserError
from webapp.formats.labels import FaceLabel, PhotoLabels
from webapp.library.catalog import people
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.library.core.names import name_columns
from webapp.library.core.slices import Steps
from webapp.library.core.store import Library
from webapp.library.identities import details
from webapp.library.immich import client, pairing
from webapp.library.immich.client import RemotePerson
from webapp.library.immich.pairing import Links, Shared
from webapp.library.importing import importing, matching
from webapp.library.importing.importing import Report
from webapp.library.importing.merging import ImportOptions
from webapp.models import Entry, ImmichFace, ImmichPerson, Person

PHOTOS_PER_COMMIT = 300


def take(library: Library) -> Steps[Report]:
    """A name that was changed here stays. One undo takes everything back, and the next `take` brings it again."""
    with client.connected(library) as immich:
        found = yield from pairing.survey(immich)
    links, matched = Links(), matching.Matched(problems=found.problems)
    theirs = {face.person.id: face.person for one in found.shared for face in one.faces if face.person}
    clusters = {remote: number for number, remote in enumerate(theirs, 1)}
    matched.people = {clusters[remote]: person for remote in theirs if (person := links.here(remote))}
    changed = [one for one in found.shared if any(face.named_as != links.faces.get(face.id) for face in one.faces)]
    for done, shared in enumerate(changed):
        yield Progress("Comparing", done, len(changed))
        labels = []
        for face, ours in shared.pairs():
            if face and face.person and face.named_as not in (None, before := links.faces.get(face.id)):
                name, cluster = face.person.name, clusters[face.person.id]
                labels.append(FaceLabel(shared.box_here(face), name, cluster=cluster, box_is_estimate=True))
                matched.renamable |= {ours.id} if ours and before and ours.person == links.here(before) else set()
        matched.add(shared.place.photo_id, PhotoLabels(shared.place.relative, shared.size, labels))
    if found.lacking:
        matched.context.left_out["a photo with names that is not shown here"] = found.lacking
    report = yield from importing.import_labels(matched, "names from Immich", ImportOptions())
    known = set(links.people)
    for start in range(0, len(changed), PHOTOS_PER_COMMIT):
        yield Progress("Noting what was taken", start, len(changed))
        with _part_of(report) as made:
            for shared in changed[start : start + PHOTOS_PER_COMMIT]:
                _note(made, shared, links, report)
    label = Entry.get_by_id(report.entry_id).label if report.entry_id else "Took names and birth dates from Immich"
    with decision(label, continues=report.entry_id) as made:
        for remote in theirs.keys() & links.people.keys():
            _follow(made, theirs[remote], links.people[remote], report, is_new=remote not in known)
    return report


@contextmanager
def _part_of(report: Report) -> Iterator[Changes]:
    """What is noted goes with the import when that is undone. Where nothing was imported, it is no decision."""
    if report.entry_id:
        with decision(Entry.get_by_id(report.entry_id).label, continues=report.entry_id) as made:
            yield made
    else:
        with db.atomic():
            yield Changes()


def _note(made: Changes, shared: Shared, links: Links, report: Report) -> None:
    """Remember each face's name there, unless it changed and was not taken: then no sending may overwrite it."""
    for face, ours in shared.pairs():
        if not face or face.named_as == (before := links.faces.get(face.id)):
            continue
        person_id, theirs = ours.person if ours else None, face.person if face.named_as else None
        agreed = links.agree(theirs, person_id) if theirs else person_id != links.here(before)
        if theirs and agreed and theirs.id not in links.people:
            link = made.insert(ImmichPerson, remote=theirs.id, person=person_id, name=theirs.name)
            links.people[theirs.id] = ImmichPerson.get_by_id(link)
        if agreed or not before:
            made.delete(ImmichFace, ImmichFace.remote == face.id)
            if theirs:
                made.insert(ImmichFace, remote=face.id, asset=shared.asset, named_as=theirs.id)
        else:
            reason = "was renamed in both programs" if theirs else "has lost its name in Immich"
            report.problems.append((shared.place.relative, f"a face {reason}, and each keeps what it has"))


def _follow(made: Changes, theirs: RemotePerson, link: ImmichPerson, report: Report, *, is_new: bool) -> None:
    """Take over a name or a birth date that has changed there, unless it has been changed here too."""
    person = Person.get_by_id(people.successor(link.person_id))
    if theirs.name not in ("", link.name) and person.name == link.name:
        with suppress(UserError):  # a name that the library cannot hold
            report.counts["renamed"] += made.update(Person, Person.id == person.id, **name_columns(theirs.name))
    if theirs.born not in (None, link.born) and person.born in (None, link.born):
        report.counts["born"] += person.born != theirs.born
        details.set_born_within(made, person.id, theirs.born)
    if is_new and theirs.hidden and person.name in report.new_people:
        made.update(Person, Person.id == person.id, hidden=True)
    made.update(ImmichPerson, ImmichPerson.id == link.id, name=theirs.name or link.name, born=theirs.born)
