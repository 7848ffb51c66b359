import re

import pytest
from playwright.sync_api import expect

from tests.browser.waiting import decide, look
from tests.crowd import add_faces, crowd, group_of
from webapp.library.catalog.faces import vectors_of
from webapp.library.engines import methods
from webapp.library.identities import details, merging, naming
from webapp.library.identities.naming import Who
from webapp.models import Doubt, Face, NotPerson, Person


@pytest.fixture(autouse=True)
def _described_by_the_model_in_use(library, made_up_pictures):
    """Or the scan that follows a decision would throw the made-up descriptions away."""
    methods.apply(library)


def named(faces, name):
    return naming.name_group(group_of(*faces), Who(name=name)).id


def test_groups_are_named_from_the_keyboard(library, page):
    ann, also_ann, namesake, skipped, stranger, picked = crowd(library, 7, 6, 5, 4, 3, 2)
    keys = page.keyboard

    def showing(count):
        expect(page.get_by_role("link", name=f"{count} faces", exact=True)).to_be_visible()
        expect(page.get_by_role("combobox", name="Name", exact=True)).to_be_focused()
        look(page)

    page.goto("/people/who")
    showing(7)
    for key in ("Escape", "Space", *"Ann", "Enter"):
        keys.press(key)
    showing(6)
    for key in (*"ann", "Enter"):
        keys.press(key)
    expect(page.get_by_role("button", name="Merge with Ann")).to_be_focused()
    decide(page, "Enter")
    showing(5)
    keys.type("Ann")
    page.get_by_role("option", name="Another person called Ann").click()
    showing(4)
    keys.press("ArrowRight")
    showing(3)
    keys.press("Delete")
    showing(2)
    keys.press("Control+z")
    showing(3)
    keys.press("Delete")
    showing(2)
    keys.press("ArrowDown")
    expect(page.get_by_role("option", selected=True)).to_contain_text("12 faces")
    keys.press("Enter")
    expect(page.get_by_text("That was the last question")).to_be_visible()

    assert Face.select().where(Face.id.in_(ann), Face.group == group_of(*also_ann, *picked)).count() == 6
    found = [Person.get_by_id(group_of(*faces)) for faces in (also_ann, namesake, skipped, stranger)]
    assert [(one.name, one.hidden) for one in found] == [("Ann", False), ("Ann", False), (None, False), (None, True)]
    assert found[0] != found[1]


def test_people_are_merged_by_drag_and_by_selection(library, page):
    ann, other, bob = crowd(library, 3, 5, 4)
    first, second = named(ann, "Ann"), named(bob, "Bob")
    page.goto("/people")
    look(page).drag_and_drop(f"#person-{first}", f"#person-{group_of(*other)}")
    expect(page.locator(f"#person-{first}")).to_contain_text("8 photos")
    page.get_by_label("Select Ann").check()
    page.locator(f"#person-{second} a").click()
    decide(page, "m")
    page.get_by_role("dialog").get_by_role("button", name="Bob").click()
    expect(page.locator(".person-card")).to_have_text([re.compile(r"Bob\s+12 photos")])


def test_a_persons_faces_are_sorted_out_by_touch(library, open_page):
    ann, bob = crowd(library, 8, 3)
    person, _ = named(ann, "Ann"), named(bob, "Bob")
    page = open_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    page.goto(f"/people/{person}/faces")
    guessed = page.locator("#guessed .face-tile")

    guessed.first.tap()
    look(page).get_by_role("button", name="Not this person").tap()
    expect(guessed).to_have_count(6)
    guessed.first.tap()
    look(page).get_by_role("button", name="Move…").tap()
    page.get_by_role("option", name="Bob").tap()
    expect(guessed).to_have_count(5)
    assert Face.select().where(Face.id.in_(ann), Face.person == group_of(*bob)).count() == 1
    guessed.first.tap()
    look(page).get_by_role("button", name="Remove selected, confirm the rest").tap()
    expect(page.locator("#confirmed .face-tile")).to_have_count(5)
    expect(guessed).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_person_is_renamed_split_and_forgotten(library, page):
    ann, bob = crowd(library, 6, 3)
    person = merging.merge([group_of(*ann), group_of(*bob)]).id
    page.goto(f"/people/{person}/faces")
    for key in ("r", *"Ann", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Ann")
    page.get_by_role("link", name="Split").click()
    page.wait_for_url("**/split")
    look(page).get_by_role("button", name="Split off").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Unnamed")
    assert group_of(*ann) == person != group_of(*bob)
    page.wait_for_load_state()
    page.get_by_role("button", name="Forget…").click()
    expect(page.get_by_role("dialog")).to_contain_text("Older backups")
    page.get_by_role("button", name="Forget for good").click()
    expect(page.locator(".person-card")).to_have_count(1)


def test_questions_are_answered_by_key(library, page):
    (ann,) = crowd(library, 12)
    Face.update(guess=Person.create(name=None)).where(Face.id.in_(ann[:5])).execute()
    person, (right, wrong) = named(ann[5:], "Ann"), add_faces(0, 2)
    Face.update(grouped=True).execute()
    page.goto("/people/same")
    decide(page, "y")
    page.locator(f"#match-{wrong} [type=checkbox]").uncheck()
    decide(page, "Enter")
    expect(page.get_by_text("No more questions")).to_be_visible()
    assert (group_of(*ann, right), group_of(wrong)) == (person, None)


def test_doubts_are_settled_one_by_one_and_by_the_sheet(library, page):
    ann, bea = crowd(library, 8, 4)
    first, second = naming.name_faces(ann, Who(name="Ann")).id, named(bea, "Bea")
    for face, chance in zip(ann, (0.9, 0.8, 0.7, 0.2), strict=False):
        Doubt.create(kind="someone-else", chance=chance, face=face, person=first, suggested=second)
    page.goto("/people")
    page.get_by_role("link", name="Put names to faces").click()
    expect(page.get_by_text("Filed as Ann, looks like Bea")).to_have_count(4)
    look(page).keyboard.press("+")
    expect(page.locator("#setting image")).to_have_attribute("href", re.compile(f"/photos/{Face[ann[0]].photo_id}/"))
    for key in ("y", "n", "Enter"):
        decide(page, key)
    expect(page.get_by_text("Filed as Ann")).to_have_count(0)
    assert [Face[face].person_id for face in ann[:4]] == [second, first, second, first]


def test_ann_or_bea_takes_one_answer(library, page):
    ann, bea = crowd(library, 8, 8)
    people = {"Ann": named(ann, "Ann"), "Bea": named(bea, "Bea")}
    (face,) = add_faces(vectors_of(ann)[1].mean(axis=0) + vectors_of(bea)[1].mean(axis=0), 1, noise=0)
    Face.update(grouped=True).execute()
    page.goto("/people/same")
    expect(page.get_by_text(re.compile("Ann or Bea|Bea or Ann"))).to_be_visible()
    for name in people:
        page.get_by_role("checkbox", name=name).check()
    expect(page.locator(".match :checked")).to_have_count(1)
    decide(page, "Enter")
    expect(page.get_by_text("No more questions")).to_be_visible()
    assert (Face[face].person_id, NotPerson.get().person_id) == (people["Bea"], people["Ann"])


def test_a_doubtful_name_waits_as_a_suggestion_until_it_is_accepted(library, page):
    may, _ = crowd(library, 5, 3)
    page.goto("/people/who")
    page.keyboard.type("probably May")
    decide(page, "Enter")
    expect(page.get_by_role("link", name="3 faces")).to_be_visible()
    assert Person[group_of(*may)].name is None
    page.goto("/people")
    expect(page.locator(".person-card").first).to_contain_text("May?")
    page.goto("/people/suggestions")
    decide(page, "y")
    expect(page.get_by_text("No more questions")).to_be_visible()
    assert Person[group_of(*may)].name == "May"


def test_a_merge_asks_which_birth_date_holds(library, page):
    ann, other = crowd(library, 3, 5)
    first, second = named(ann, "Ann"), group_of(*other)
    details.set_born(first, "1983")
    details.set_born(second, "1985-06")
    page.goto("/people")
    for answer in ("Do not merge", "June 1985"):
        assert Person[first].born == "1983"
        look(page).drag_and_drop(f"#person-{first}", f"#person-{second}")
        page.get_by_role("button", name=answer).click()
    expect(page.locator(".person-card")).to_have_count(1)
    assert Person[first].born == "1985-06"
