import numpy as np
import pytest

from facecore.detectors.window import PUBLISHED, WindowDetector
from facecore.training import load_arrays
from facecore.work import finish
from tests.annotated import QUICK, annotate
from tests.builders import make_face, run
from webapp.errors import ConflictError, UserError
from webapp.library.core.store import open_library
from webapp.library.engines import engine, methods
from webapp.library.learning import examples, training, versions
from webapp.models import Face, File, Photo, Rendition, Version

BLIND = {**QUICK, "start_level": 20}  # sees only faces larger than the photos


@pytest.fixture
def photos(library, tmp_path):
    return annotate(library, tmp_path / "photos")


def train(library, changes=QUICK, kind="window", **options):
    return finish(training.train(library, kind, changes, **options))


def ids(side):
    return {example.photo.id for example in side}


def example_of(photo):
    split = examples.annotated()
    return next((example for example in split.training + split.held_out if example.photo.id == photo.id), None)


def test_a_photo_stays_on_its_side_as_the_library_grows(library, photos, tmp_path):
    before = examples.annotated()
    annotate(library, tmp_path / "more", range(20, 33))
    after = examples.annotated()
    assert (len(before.training), len(before.held_out)) == (16, 4)
    assert ids(before.held_out) < ids(after.held_out) and ids(before.training) < ids(after.training)


def test_a_small_library_still_holds_faces_out(library, tmp_path):
    annotate(library, tmp_path / "photos", [1, 2, 3, 4, 6, 7])
    split = examples.annotated()
    assert (len(split.training), len(split.held_out)) == (4, 2)


def test_only_decisions_are_learned_from(photos):
    photo = photos[0]
    face = Face.get(Face.photo == photo)
    Face.update(points=[[1, 1], [9, 1], [5, 5]]).execute()
    make_face(photo, (0, 0, 8, 8), verdict="rejected")
    make_face(photo, face.box, verdict="rejected")
    make_face(photo, (100, 100, 8, 8))
    example = example_of(photo)
    assert example.boxes.tolist() == [list(face.box)] and example.rejected.tolist() == [[0, 0, 8, 8]]
    assert np.isnan(example.points).all() and not example.complete
    Face.update(clicked=True).where(Face.id == face.id).execute()
    assert example_of(photo).points[0, 2].tolist() == [5, 5]


def test_forgotten_hidden_changed_and_missing_are_left_out(photos, tmp_path):
    Face.update(forgotten=True).where(Face.photo == photos[0]).execute()
    Photo.update(hidden=True).where(Photo.id == photos[1].id).execute()
    Face.update(flagged=True).where(Face.photo == photos[2]).execute()
    (tmp_path / "photos" / "3.png").unlink()
    (tmp_path / "photos" / "4.png").write_bytes(b"rewritten")
    assert len(example_of(photos[0]).boxes) == 0 and not example_of(photos[0]).complete
    assert [example_of(photo) for photo in photos[1:5]] == [None] * 4


def test_a_version_goes_into_use_only_if_it_beats_what_it_replaces(library, photos):
    first = train(library, BLIND)
    assert (first.in_use, first.details["rival"]["title"]) == (False, "Starter")
    versions.use(library, "window", first)
    better, worse = train(library), train(library, BLIND)
    assert (better.in_use, worse.in_use) == (True, False)
    assert methods.version_in_use("window") == better
    assert worse.details["rival"] == {"title": versions.title(better), "score": better.details["score"]}
    assert (better.details["photos"], better.details["score"]["photos"]) == (16, 4)


@pytest.mark.built_in
def test_a_restore_brings_its_own_model_into_use(library, photos, tmp_path):
    def hidden_units():
        return engine.load_detector(methods.current(library).detector).settings.hidden

    versions.use(library, "window", train(library))
    assert hidden_units() == 16
    other = open_library(tmp_path / "other", library.given_models)
    versions.keep(other, "window", WindowDetector.starter().save, {}, chosen=True)
    run(other, "backup", tmp_path / "other.zip")
    run(library, "restore", tmp_path / "other.zip")
    library.activate()
    assert hidden_units() == WindowDetector.starter().settings.hidden != 16


@pytest.mark.built_in
def test_switching_changes_the_detector_and_queues_unfinished_photos(library, photos):
    versions.use(library, "window", version := train(library))
    assert engine.load_detector(methods.current(library).detector).settings.hidden == 16
    Photo.update(complete=False, detector="other").where(Photo.id == photos[0].id).execute()
    versions.use(library, "window", None)
    assert engine.load_detector(methods.current(library).detector) is WindowDetector.starter()
    assert list(Photo.select().where(Photo.redetect == 1)) == photos[:1]
    versions.use(library, "window", version)
    assert methods.version_in_use("window") == version


def test_the_same_data_and_seed_give_the_same_model(library, photos):
    first, second = (load_arrays(methods.version_file(library, train(library, seed=7))) for _ in range(2))
    assert first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.built_in
def test_one_training_runs_at_a_time_and_cancelling_leaves_nothing(library, photos):
    running = training.train(library, "window", QUICK)
    next(running)
    with pytest.raises(ConflictError):
        train(library)
    running.close()
    assert not Version.select().exists() and not list(library.models.iterdir())
    assert train(library).id == 1


@pytest.mark.built_in
def test_a_damaged_version_is_reported_and_cannot_be_chosen(library, photos):
    versions.use(library, "window", version := train(library))
    path = methods.version_file(library, version)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UserError, match="damaged"):
        engine.load_detector(methods.current(library).detector)
    assert train(library).details["rival"]["title"] == "Starter"
    with pytest.raises(UserError, match="damaged"):
        versions.use(library, "window", version)


@pytest.mark.networks
def test_a_rescoring_is_used_only_when_it_wins(library, tmp_path):
    annotate(library, tmp_path / "photos", range(15))
    # One face turns up again and again, as a poster would, and is rejected each time.
    for index, poster in enumerate(annotate(library, tmp_path / "photos", range(51, 1051, 100))):
        Face.update(verdict="rejected").where(Face.photo == poster).execute()
        for table in (Photo, File, Rendition):
            table.update(digest=f"{5000 + index:032x}").where(table.digest == poster.digest).execute()
    first, same_again = train(library, {}, "rescoring"), train(library, {}, "rescoring")
    assert first.in_use and first.details["score"]["f1"] > first.details["rival"]["score"]["f1"]
    assert not same_again.in_use
    versions.use(library, "rescoring", first)
    assert type(engine.load_detector(methods.current(library).detector)).__name__ == "Rescored"


@pytest.mark.parametrize("kind", ["window", "faceness"])
def test_every_option_is_a_setting_whose_recipes_lie_within_its_limits(kind):
    for published in (False, True):
        recipe = training.settings_for(kind, published, {})
        same = training.settings_for(kind, published, {name: getattr(recipe, name) for name in training.OPTIONS[kind]})
        assert same.factor == pytest.approx(recipe.factor, abs=0.001)
    assert training.settings_for("window", True, {}) == PUBLISHED


@pytest.mark.parametrize("changes", [{"hidden": "1e9"}, {"factor": "nan"}, {"algorithm": "x"}, {"colour": "table"}])
def test_bad_settings_are_refused(changes):
    with pytest.raises(UserError, match=next(iter(changes))):
        training.settings_for("window", False, changes)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "options"), [("window", []), ("faceness", ["--set", "start_level=7"])])
def test_the_command_trains_and_reports(library, photos, kind, options):
    result = run(library, "train", kind, *options)
    assert result.exit_code == 0 and "4 held-out photos" in result.output
    assert {"window": "  Starter: recall", "faceness": "which scans use: recall"}[kind] in result.output
    assert Version.get().details["photos"] == 16


@pytest.mark.parametrize("kind", ["window", "faceness"])
def test_the_command_says_what_to_annotate(library, kind):
    result = run(library, "train", kind)
    assert result.exit_code == 1 and "confirm" in result.output.lower()


def test_what_was_not_measured_is_not_shown_and_decides_nothing(library, photos, client):
    versions.use(library, "window", blind := train(library, BLIND))
    held_out = ids(examples.annotated().held_out)
    Photo.update(complete=False).where(Photo.id.in_(held_out)).execute()
    better = train(library)
    score = better.details["score"]
    assert score["recall"] > better.details["rival"]["score"]["recall"]
    assert (score["false_per_photo"], score["f1"], methods.version_in_use("window")) == (None, None, blind)
    assert "cannot be compared" in training.outcome(better)
    assert "not measured" in client.get("/train").text
    assert better.details["settings"]["from_starter"] is False  # its networks are smaller than the starter's


@pytest.mark.slow
def test_a_version_is_said_to_be_in_use_only_if_scans_use_it(library, photos, client):
    version = train(library, {"start_level": 7}, "faceness")
    assert "scans use another detector" in training.outcome(version)
    assert "In use" not in client.get("/train/faceness").text
    methods.get_ready(library, detector="faceness")
    assert "now in use" in training.outcome(version) and "In use" in client.get("/train/faceness").text
