import pytest

from webapp.errors import UserError
from webapp.formats import group_captions
from webapp.formats.group_captions import Mention


def rows_of(text):
    rows = group_captions.read(text).rows
    return " / ".join(
        "|".join(m.name + "?" * m.doubtful for m in row.mentions[:: -1 if row.from_right else 1]) for row in rows
    )


@pytest.mark.parametrize(
    "text",
    [
        "Back row, left to right: Ann Lee, unknown, Bob Ray. Seated: Cy Fox, Di Orr",
        "1952, St. Mary School.\r\nBack Row (L-R): Ann Lee, ?, Bob Ray\r\nFront Row (L-R): Cy Fox, Di Orr\r\n",
        "FRONT ROW - Cy Fox; Di Orr. BACK ROW - Ann Lee; (unidentified); Bob Ray.",
        "Standing, from left, are Ann Lee, an unidentified boy and Bob Ray. Seated are Cy Fox and Di Orr.",
        "From left: (back row) Ann Lee, ---, Bob Ray; (front row) Cy Fox & Di Orr. Photo by Ed Poe.",
        "Ann Lee, ??, Bob Ray (back row); Cy Fox, Di Orr (front row).",
        "Row 1: Cy Fox, Di Orr Row 2: Ann Lee, N.N., Bob Ray",
        "1st row, l. to r.: Cy Fox, Di Orr. 2nd row: Ann Lee, , Bob Ray. Absent: Ed Poe, Flo May",
        "Top\nAnn Lee\nunknown\nBob Ray\n\nBottom\nCy Fox\nDi Orr",
        "Back:\n- Ann Lee\n- ?\n- Bob Ray\nFront:\n• Cy Fox\n• Di Orr",
        "Back row\tAnn Lee\t\tBob Ray\nFront row\tCy Fox\tDi Orr\t",
        "Back row: Ann\nLee, not known, Bob\nRay. Front row: Cy Fox,\nDi Orr.\nTaken in the yard, June 1952.",
        "Back: Lee, Ann; unknown; Ray, Bob. Front: Fox, Cy; Orr, Di",
        "Back: Ann Lee (teacher, left in 1953), boy with a cap, Bob Ray, captain. Front: Cy Fox. Di Orr. Coach: Ed Poe",
        "Back row, right to left: Bob Ray, unknown, Ann Lee. Front row, left to right: Cy Fox, Di Orr",
        "Back row: 1. Ann Lee 2. ______ 3. Bob Ray\nFront row: 4. Cy Fox, 5. Di Orr",
        "Hintere Reihe, v.l.n.r.: Ann Lee, ?, Bob Ray\nVorne: Cy Fox, Di Orr",
        "School trip\nAnn Lee, ?, Bob Ray\nCy Fox, Di Orr",
        '\ufeff"Back\xa0row： Ann Lee，unknown，Bob  Ray\nSitting on the floor: Cy Fox, and Di Orr"',
        "Second row (standing): Ann Lee, unknown, Bob Ray. Front row, seated, L to R: Cy Fox, Di Orr",
    ],
)
def test_captions_as_people_write_them(text):
    assert rows_of(text) == "Ann Lee||Bob Ray / Cy Fox|Di Orr"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("L-R: Mrs. J. R. Brown, Wm. Hart, Jr., Mr and Mrs Poe", "Mrs. J. R. Brown|Wm. Hart Jr.|Mr Poe|Mrs Poe"),
        ("probably May, Ann Lee (?), Bob?, ? Fox, May Hope", "May?|Ann Lee?|Bob?|Fox?|May Hope"),
        ("Ann, two unknown girls, Bob, unknown x2", "Ann|||Bob||"),
        ("Rosa Marsh (née Kowalski), Jan van der Berg, 李明", "Rosa Marsh (née Kowalski)|Jan van der Berg|李明"),
        ("Back row: Tom Back, J. Front, Al Rowe (seated), Jo Brown", "Tom Back|J. Front|Al Rowe|Jo Brown"),
        ("Lee, A., Ray, B. J., Fox, C.", "A. Lee|B. J. Ray|C. Fox"),
        ("Front: Al, Bo. Second row: Cy, Di. Third row: Ed", "Ed / Cy|Di / Al|Bo"),
        ("Back row: Al. Front row: Bo. Middle row: Cy", "Al / Cy / Bo"),
        ("back row: ann lee, bob ray. front row: cy", "ann lee|bob ray / cy"),
        ("1. Ann\n2. ____\n4) Bob?", "Ann|||Bob?"),
        ("A day at the seaside, 1962", ""),
        ("Ann O’Neil, 12, Bob Ray, aged 11, and Cy Fox, 9", "Ann O'Neil|Bob Ray|Cy Fox"),
        ("Front row, from left: Al, Bo. Second from left is the teacher. Back row, same order: Cy", "Cy / Al|Bo"),
        ("", ""),
    ],
)
def test_names(text, expected):
    assert rows_of(text) == expected


def test_what_is_no_name_is_reported():
    caption = group_captions.read("Form 3, 1952. Back: Ann, Bob. Front: Cy. Not pictured: Di")
    assert caption.left_out == ["Form 3, 1952", "Not pictured: Di"]


def test_doubt_needs_a_name():
    assert [group_captions.doubted(text) for text in ("Maybe", "Possibly, May")] == [
        Mention("Maybe"),
        Mention("May", True),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("Ann, " * 5000, "20,000 characters"), ("99 unknown, " * 40, "3,000 people"), ("Clockwise: Al, Bo", "circle")],
    ids=["long", "many", "round"],
)
def test_what_cannot_be_laid_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        group_captions.read(text)
