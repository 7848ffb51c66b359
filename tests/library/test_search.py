import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.builders import make_face, make_person, make_photo, run
from webapp.library import search
from webapp.library.catalog import photos
from webapp.models import File

ODD_NAMES = ["Tom and Jerry", "<script>", "=1+1", "../x", 'a "b" \\', "2019", "not", "date:", "(x", "李 伟", "O'Neil"]


@pytest.fixture
def album(library):
    ann, bob, zoe, group = (make_person(name) for name in ("Ann Lee", "Bob", "Zoë", None))
    contents = {
        "ann": ([ann], "2018-12-31 23:59:59", ""),
        "both": ([ann, bob], "2019-01-01 00:00:00", "Été/"),
        "crowd": ([ann, bob, None], "2019-06-21 10:00:00", "Été 2/"),
        "zoe": ([zoe, group], "2021-03-01 10:00:00", ""),
        "nobody": ([], "2022-01-01 10:00:00", ""),
    }
    for name, (people, taken_at, subfolder) in contents.items():
        photo = make_photo(name, subfolder=subfolder, taken_at=taken_at)
        for person in people:
            make_face(photo, guess=person)
        make_face(photo, person=zoe, verdict="rejected")
    make_face(make_photo("hidden", hidden=True), person=ann)


def found(query):
    return " ".join(sorted(file.name for file in search.matching_files(search.condition(query))))


def test_queries(album):
    expected = {
        "ann lee": "ann both crowd",
        "ANN and Bob": "both crowd",
        "Ann Lee Bob": "both crowd",
        "Ann, Bob": "both crowd",
        "Ann and not Bob": "ann",
        "Ann not Bob or zoe": "ann zoe",
        "not (Ann or Zoe\u0308)": "nobody",
        "Ann Bob": "both crowd",
        "Ann and Bob but not Zoë in 2019": "both crowd",
        "Bob or Zoe without Ann": "zoe",
        "photos of Lee with Bob in June 2019": "crowd",
        "in December": "ann",
        "Ann in 2018 and 2019": "ann both crowd",
        "2018, 2021": "ann zoe",
        "2019 and 2019-06": "crowd",
        "in March and June": "crowd zoe",
        "Ann’s photos from 2019 on": "both crowd",
        "all my images of Ann-Lee and Bob?": "both crowd",
        "Ann -Bob": "ann",
        "Ann and no Bob": "ann",
        "Ann except for Bob": "ann",
        "Ann and nobody else": "ann",
        "Ann by herself": "ann",
        "Ann at Été": "both",
        "no faces": "nobody",
        "is:photo not is:video until 2018": "ann",
        "only Ann": "ann",
        "Ann only": "ann",
        "only Ann and Bob": "both",
        "only (Ann or Bob)": "ann both",
        "Ann and not only Ann": "both crowd",
        "Ann 2019": "both crowd",
        "2018-12": "ann",
        "date:2019-06-21..2021": "crowd zoe",
        "before:2019": "ann",
        "after:2019 until:2021-03-01": "zoe",
        "since:2022": "nobody",
        "folder:ete": "both",
        "folder:“été 2”": "crowd",
        "folder:/nowhere/Été": "both",
        "faces:0": "nobody",
        "faces:>2": "crowd",
        "faces:1..2": "ann both zoe",
        "unnamed": "crowd zoe",
        "not unnamed and faces:1+": "ann both",
    }
    assert {query: found(query) for query in expected} == expected


@pytest.mark.parametrize(
    ("query", "culprit", "reason"),
    [
        ("Ann and Bobb", "Bobb", "Did you mean Bob"),
        ("Ann Lee Bobb", "Bobb", "Did you mean Bob"),
        ("Anne", "Anne", "Did you mean Ann Lee"),
        ("Ann Lea", "Ann Lea", "Did you mean Ann Lee"),
        ("best of 2019", "best of", "needs a name"),
        ("is:blurry", "is:blurry", "is:photo"),
        ("Ann and", "", "ends too soon"),
        ("(Ann or Bob", "(", "never closed"),
        ("Ann) or Bob", ")", "never opened"),
        ('Bob "Ann', '"Ann', "never closed"),
        ("Ann or or Bob", "or", "must come before"),
        ("Ann date:01/02/2024", "date:01/02/2024", "year first"),
        ("2019-02-30", "2019-02-30", "no such date"),
        ("faces:many", "faces:many", "number of faces"),
        ("only 2019", "only", "needs a name"),
        ("folder:zzz", "folder:zzz", "No folder"),
    ],
)
def test_a_query_that_cannot_be_understood_says_where(album, query, culprit, reason):
    with pytest.raises(search.QueryError, match=reason) as caught:
        search.condition(query)
    assert query[caught.value.start : caught.value.end] == culprit


def test_a_name_is_found_whatever_its_punctuation(library):
    make_face(make_photo("hers"), person=make_person("Mary-Jo O'Neil"))
    assert {found(query) for query in ("Mary Jo", "mary", "O’Neil", "oneil", "Mary-Jo's photos")} == {"hers"}


def test_a_date_finds_the_photos_that_were_certainly_taken_then(library):
    for name, taken_at in {"year": "1975-01-01", "month": "1975-01-01", "day": "1975-01-01"}.items():
        make_photo(name, taken_at=f"{taken_at} 00:00:00", date_precision=name)
    make_photo("unknown", taken_at=None)
    expected = {
        "date:1975": "day month year",
        "the 70s": "day month year",
        "1975-01": "day month",
        "in January": "day month",
        "1975-01-01": "day",
        "before June 1975": "day month",
        "undated": "unknown",
        "not 1975": "unknown",
    }
    assert {query: found(query) for query in expected} == expected


def test_a_month_that_is_somebodys_name_is_read_as_the_name_and_the_page_says_so(album, client):
    make_face(make_photo("june", taken_at="2019-02-01 10:00:00"), person=make_person("June Lee"))
    assert (found("June 2019"), found("in June 2019")) == ("june", "crowd")
    assert "For the month, write “in June 2019”" in client.get("/search?q=June+2019").text


def test_best_of_takes_large_faces_from_every_year(library):
    ann = make_person("Ann")
    for number in range(40):
        photo = make_photo(str(number), taken_at=f"{2020 if number > 9 else 2000 + number}-{number % 12 + 1:02}-01")
        make_face(photo, (0, 0, 150, 200 if number else 20), guess=ann)
    best = set(map(int, found("best of Ann").split()))
    assert len(best) == 24 and best >= set(range(1, 10)) and 0 not in best
    assert found("best of Ann before 2003") == "1 2"
    for number in map(str, best - {1}):
        make_face(File.get(File.name == number).photo_id, (300, 0, 60, 80))
    assert len(found("best of Ann alone").split()) == 16  # chosen from those in which she is alone


def test_every_person_has_a_term_that_finds_them_alone(library):
    people = [make_person(name) for name in [*ODD_NAMES, "Li Wei", "Li Wei", None]]
    for person in people:
        make_face(make_photo(str(person.id)), person=person)
    assert [found(f"{search.term_for(person)} and faces:1") for person in people] == [str(p.id) for p in people]
    assert len(found("li wei").split()) == 2
    assert found("Tom and Jerry") == str(people[0].id)


def test_completion_ignores_case_and_accents(album):
    def offered(query):
        return [text for _, text in search.completions(query)]

    assert offered("Bob and ZO") == ["Bob and Zoë"]
    assert offered("Ann Lee Bo") == ["Ann Lee Bob"]
    assert offered("Ann without z") == ["Ann without Zoë"]
    assert offered("lee") == ["Ann Lee"]
    assert offered('not "an') == ["not Ann Lee"]
    assert offered("Bob or ")[0] == "Bob or Ann Lee"


PIECES = ["Ann", "Bob", "and", "or", "not", "only", "(", ")", '"', "unnamed", "2019", "..", "-0", "9999", "0000", " "]
PIECES += [
    "faces:",
    "date:",
    "folder:",
    "person:",
    "after:",
    "1",
    "with",
    "without",
    "in",
    "June",
    "best",
    "\0",
    "\udc80",
    "\\",
    "%",
]


@pytest.mark.slow
@settings(max_examples=400, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(pieces=st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12), glue=st.sampled_from(["", " "]))
def test_any_query_gives_photos_or_a_clear_error(album, pieces, glue):
    query = glue.join(pieces)
    assert len(search.completions(query)) <= 8
    with contextlib.suppress(search.QueryError):
        assert photos.timeline(search.condition(query)).count() <= 5


def test_the_largest_queries_run(album):
    assert found(" or ".join(["unnamed"] * 50)) == "crowd zoe"
    assert found("only (Ann and not unnamed or " * 4 + "Bob" + ")" * 4) == "ann both"
    assert found("(Ann unnamed or " * 8 + "only Ann" + ")" * 8) == "ann crowd"
    for query in ("(" * 20 + "Ann" + ")" * 20, "Ann or " * 100, "x" * 5000):
        with pytest.raises(search.QueryError):
            search.condition(query)


def test_the_command_and_the_page_agree(album, library, client):
    assert run(library, "search", "Ann and not Bob").stdout == "/nowhere/ann\n"
    assert "<h1>1 photo</h1>" in client.get("/search?q=Ann+and+not+Bob").text
    assert client.get("/search/count?q=Ann").text == "3 photos"
    failed = run(library, "search", "Ann and Bobb")
    assert (failed.exit_code, failed.stdout) == (1, "")
    assert "Ann and Bobb\n          ^^^^" in failed.stderr
    assert "<mark>Bobb</mark>" in client.get("/search?q=Ann+and+Bobb").text
