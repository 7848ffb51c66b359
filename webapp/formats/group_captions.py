"""Reading the caption of a group photo, such as "Back row, left to right: Ann, unknown, Bob. Seated: Cy, Di"."""

import re
import unicodedata
from dataclasses import dataclass, field, replace

from webapp.errors import UserError

LONGEST_CAPTION = 20_000  # characters
MOST_MENTIONS = 3000
FRONT = 5
DEPTHS = {
    **dict.fromkeys(("back", "rear", "top", "upper", "last"), 0),
    "standing": 1,
    **dict.fromkeys(("middle", "centre", "center"), 2),
    **dict.fromkeys(("seated", "sitting"), 3),
    **dict.fromkeys(("kneeling", "crouching", "squatting"), 4),
    **dict.fromkeys(("front", "bottom", "lower"), FRONT),
    **dict.fromkeys(("floor", "ground", "grass", "lying"), 6),
}
COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6}

_PLACE = rf"(?:(?:in|on|at) (?:the )?)?(?:{'|'.join(DEPTHS)})\b"
_ORDINAL = r"(?:first|second|third|fourth|fifth|sixth|seventh|eighth|next|\d\d?(?:st|nd|rd|th))"
_ROW = (
    rf"(?:(?:in (?:the )?)?{_ORDINAL}(?: {_PLACE})?[ -]row\b|row ?#?(?:\d\d?|one|{'|'.join(COUNTS)}|i+|iv|v)\b"
    rf"|{_PLACE}(?:[ -]?row\b)?|(?:back|front)row\b)(?: from (?:the )?{_PLACE})?"
)
_SIDE = r"(?:left|right|[lr])\b\.?"
_DIRECTION = (
    rf"(?:(?:from )?(?:the )?{_SIDE} ?(?:-?to-?|->|[-–—/>→]) ?{_SIDE}|from (?:the )?(?:left|right)\b|ltr\b|l2r\b)"
)
_HEADING = re.compile(
    rf"(?P<open>[(\[])?\b(?:pictured,? )?(?:{_ROW}|{_DIRECTION})(?:[ ,:(\[–—-]{{1,4}}"
    rf"(?:{_DIRECTION}|same order|{_PLACE}(?! ?row)"
    r"(?= ?[,:()\]]| from| l\b| left)))*(?P<end>[)\]]?(?:,? (?:are|is)\b)? ?[:=–—\t-]?)",
    re.IGNORECASE,
)
_NOT_SHOWN = r"absent|missing|not (?:pictured|shown|present|in (?:the )?(?:photo|picture))|photo\w*|courtesy|source"
_LABEL = re.compile(
    rf"(?:^|(?<=[.;] ))(?:\(?(?:{_NOT_SHOWN})\b|[^\n:;,.]{{2,40}}(?:,? [^\s:;,]{{1,12}})?:)", re.I | re.M
)
_TITLES = "mr|mrs|ms|miss|dr|prof|rev|fr|sr|jr|st|sgt|cpl|pte|pvt|lt|capt|col|maj|gen|hon|mme|wm|geo|chas|thos|jas|jos"
_ROLES = r"(?:(?:head|asst\.?|assistant|vice)[ -]?)?(?:captain|capt|coach|teacher|manager|trainer|principal|president)"
_UNKNOWN = re.compile(
    rf"(?:(?P<count>\d\d?|{'|'.join(COUNTS)}) (?:x )?)?(?:an? |name )?"
    r"(?:unknowns?|unidentified|unnamed|not known|don'?t know|unk|n/[ka]|n\. ?n|nn|x+|blank|gap|someone)\b"
    r"\.?(?: (?:[x×] ?(?P<times>\d\d?)|[a-z ]+))?",
    re.IGNORECASE,
)
_DOUBT = re.compile(r"\(\?+\)|\[\?+\]|\?+|\(?\b(?:probably|possibly|perhaps|maybe|prob|poss|i think)\b\.?\)?", re.I)
_NUMBER = re.compile(r"(?:^|(?<=[\s,;]))[(#]?(\d{1,3})(?:[.):]|\t| [-–=] | (?=[^\W\d]))")
_INVERTED = r"([^\s,;]+), ?((?:[A-Z]\. ?)*[A-Z]\.)"  # Lee, A.
_SEPARATOR = re.compile(r"[,;]? (?:and|AND|&) |[,;] ?|\t| [-–—/] (?=\w)| (?=\(?\d{1,3}[.)] )")
_PARTICLES = {"van", "von", "der", "den", "de", "del", "della", "la", "le", "da", "di", "du", "dos", "bin", "al", "y"}


@dataclass(frozen=True)
class Mention:
    name: str = ""  # empty for somebody unknown
    doubtful: bool = False


@dataclass(frozen=True)
class Row:
    heading: str
    mentions: list[Mention]  # as written
    from_right: bool = False

    @property
    def depth(self) -> int | None:
        """From 0 at the back, where the heading says. "Second row from the back" does not."""
        words = re.findall(r"[a-z]+", self.heading.lower().replace("row", " "))
        depths = [DEPTHS[word] for word in words if word in DEPTHS]
        if not depths or re.search(_ORDINAL, self.heading, re.IGNORECASE):
            return None
        return max(depths) if max(depths) > FRONT else depths[0]


@dataclass
class Caption:
    rows: list[Row] = field(default_factory=list)  # from the back to the front
    order_is_stated: bool = False  # "Row 1" may be either
    by_number: bool = False  # its one row follows the numbers of the key
    left_out: list[str] = field(default_factory=list)  # titles, credits and those who were absent


def doubted(text: str) -> Mention:
    """ "Probably May", "May?" and "May (?)" are all a doubtful "May"."""
    name = " ".join(_DOUBT.sub(" ", text).split()).strip(" ,:")
    return Mention(name, True) if name and _DOUBT.search(text) else Mention(text.strip())


def read(text: str) -> Caption:
    if len(text) > LONGEST_CAPTION:
        raise UserError(f"A caption can have at most {LONGEST_CAPTION:,} characters.")
    if re.search(r"clockwise", text, re.IGNORECASE):
        raise UserError("A caption that goes round in a circle cannot be laid on rows. Give it row by row.")
    text = "\n".join(re.sub(r"[^\S\t]+", " ", line).strip(" ") for line in _plain(text).splitlines())
    caption, sections = Caption(), _sections(text)
    if len(sections) == 1 and (numbered := _by_number(text, caption)):
        return replace(caption, rows=[Row("", numbered)], by_number=True, order_is_stated=True)
    if len(sections) == 1:
        sections = _without_headings(text)
    from_right = False
    for heading, body in sections:
        if direction := re.search(_DIRECTION, heading or "", re.IGNORECASE):
            from_right = re.findall(r"\b[lr]", direction[0].lower())[0] == "r"
        if heading is None:
            caption.left_out.append(body)
        elif mentions := _mentions(body, caption):
            caption.rows.append(Row(heading.strip(" \t:=–—-,"), mentions, from_right))
    caption.left_out = [shown for part in caption.left_out if (shown := " ".join(part.split()).strip(' .,;:"(-'))]
    if sum(len(row.mentions) for row in caption.rows) > MOST_MENTIONS:
        raise UserError(f"A caption can list at most {MOST_MENTIONS:,} people.")
    return _back_to_front(caption)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFC", text).translate(
        str.maketrans("，、；：（）？،•|’", ",,;:()?,,,'", "\0\ufeff\u200b*")
    )
    return re.sub(r'^"(.*)"$', r"\1", text.strip(), flags=re.DOTALL)  # as a spreadsheet copies a cell


def _sections(text: str) -> list[tuple[str | None, str]]:
    """Each heading with what follows it, after the title, which has None."""
    headings = [found for found in _HEADING.finditer(text) if _is_heading(found)]
    edges = [0, *(edge for found in headings for edge in found.span()), len(text)]
    bodies = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    names: list[str | None] = [found[0] for found in headings]
    if headings and all(found["open"] for found in headings) and not bodies[-1].strip(" .\n"):
        return list(zip([*names, None], bodies, strict=True))  # "Ann, Bob (back row); Cy, Di (front row)"
    return list(zip([None, *names], bodies, strict=True))


def _is_heading(found: re.Match[str]) -> bool:
    """Back is a surname too, and "(seated)" may be said of one person."""
    before = found.string[max(found.start() - 20, 0) : found.start()].rstrip(" ")
    if re.search(rf"\b{_ORDINAL}$", before, re.IGNORECASE):  # second from left
        return False
    if re.search(rf"row|{_DIRECTION}", found[0], re.IGNORECASE) or found["end"].endswith(":"):
        return True
    return before[-1:] in ("", "\n", ".", ";") and not re.search(r"\b\w\.$", before)


def _without_headings(text: str) -> list[tuple[str | None, str]]:
    """Each line that lists several people is a row, whatever the language of its label."""
    lines = [line for line in re.sub(r",\n", ", ", text).split("\n") if line]
    lists = [line for line in lines if re.search(r"[,;\t]\s*\S", line)]
    if not lists:
        return [("", text)]
    sections: list[tuple[str | None, str]] = []
    for line in lines:
        heading, _, body = line.rpartition(":")
        is_row = line in lists and not re.match(_NOT_SHOWN, line, re.IGNORECASE)
        sections.append((heading, body) if is_row else (None, line))
    return sections


def _by_number(text: str, caption: Caption) -> list[Mention]:
    """The names of a key that was filled in: "1. Ann 2. Bob 5. Cy"."""
    title, *parts = _NUMBER.split(text)
    numbers = [int(number) for number in parts[::2]]
    if len(numbers) < 2 or numbers != sorted(set(numbers)):
        return []
    caption.left_out.append(title)
    found = {number: _mentions(body, caption) for number, body in zip(numbers, parts[1::2], strict=True)}
    caption.left_out += [extra.name for mentions in found.values() for extra in mentions[1:]]
    return [(found.get(number) or [Mention()])[0] for number in range(1, numbers[-1] + 1)]


def _mentions(body: str, caption: Caption) -> list[Mention]:
    body = body.strip(" \n\t,;:").removeprefix(". ")
    if label := _LABEL.search(body):
        caption.left_out.append(body[label.start() :])
        body = body[: label.start()]
    if re.search(r"[,;]", body):  # a line may have been broken within a name
        body = re.sub(r"((?:^|[,;] )[^\s,;]+)\n(?=\S)|(?<=\w)\n(?=[^\s,;]+(?:[,;.]|$))", r"\1 ", body)
    # A full stop ends a sentence, unless it follows an initial or a title.
    ends = re.compile(rf"\b(?:{_TITLES}|prob|poss|asst|\w|\d+)\.|(\.(?:\s+|$)|[,;]?\n+)", re.IGNORECASE)
    sentences = ends.sub(lambda found: "\n" if found[1] else found[0], body).split("\n")
    mentions: list[Mention] = []
    for place, sentence in enumerate(sentences):
        pieces = _pieces(sentence)
        if pieces and _is_prose(pieces[0]) and (place or len(pieces) == 1 or re.search(r"\d{4}", sentence)):
            caption.left_out.append(sentence)
        else:
            mentions += [mention for piece in pieces for mention in _meaning(piece)]
    return mentions


def _pieces(sentence: str) -> list[str]:
    """The text for each person."""
    text = re.sub(r"\([^()]*\)", lambda remark: re.sub(r"[,;&]| and\b", "", remark[0]), sentence)
    text = re.sub(r"^[-–] (?=\w)", "", text.strip(" \t,;"))
    text = re.sub(r", ?((?:Jr|Sr|II|III|n[ée]e)\b)", r" \1", text)
    text = re.sub(rf", ?(?:{_ROLES}|(?:aged? )?\d\d?)\.?(?=[,;]|$)", "", text, flags=re.IGNORECASE)
    text = re.sub(r"\b(Mr\.?) (?:and|&) (Mrs\.?) ([^,;]+)", r"\1 \3, \2 \3", text)
    if re.fullmatch(rf"(?:{_INVERTED}(?:[,;] ?|$)){{2,}}", text):
        text = re.sub(_INVERTED, r"\2 \1", text)
    if ";" in text and all(part.count(",") <= 1 for part in text.split(";")):
        text = re.sub(r", [a-z][^;]*", "", text)  # Ann Lee, treasurer; …
        text = re.sub(r"(^|; ?)([^\s,;]+), ?([^;]+)", r"\1\3 \2", text)  # Lee, Ann; …
    return [piece.strip() for piece in _SEPARATOR.split(text)] if text else []


def _is_prose(piece: str) -> bool:
    """A description or a remark, such as "boy with a cap". In a caption without capitals, only its length tells."""
    piece = doubted(re.sub(r"\(.*?\)|\bn[ée]e\b", "", _NUMBER.sub("", piece, 1))).name
    small = [word for word in piece.split() if word.islower() and word not in _PARTICLES]
    is_remark = len(small) > 2 or {"the", "a", "of", "in", "on", "at", "by", "with", "his", "her"} & set(small)
    return bool(is_remark or re.search(r"\d", piece) or len(piece.split()) > 7) and not _UNKNOWN.fullmatch(piece)


def _meaning(piece: str) -> list[Mention]:
    if unknown := _UNKNOWN.fullmatch(_DOUBT.sub("", piece).strip(" ()[]")):
        count = (unknown["count"] or unknown["times"] or "1").lower()
        return [Mention()] * (COUNTS.get(count) or int(count))
    mention = doubted(re.sub(r"^\[(.*)\]$|^\((.*)\)$", r"\1\2", _NUMBER.sub("", piece, 1).strip()))
    name = re.sub(r" ?[(\[](?!n[ée]e\b)[^()]*[)\]]$", "", mention.name).strip(" _-–—")  # (captain)
    is_name = any(letter.isalpha() for letter in name) and not _is_prose(name)
    return [replace(mention, name=name) if is_name else Mention()]


def _back_to_front(caption: Caption) -> Caption:
    rows, headings = caption.rows, " ".join(row.heading for row in caption.rows).lower()
    known = [(place, row.depth) for place, row in enumerate(rows) if row.depth is not None]
    if len(known) == len(rows):
        starts_in_front = bool(known) and known[0][1] > known[-1][1]  # for two rows that are both "seated"
        rows = sorted(rows[::-1] if starts_in_front else rows, key=lambda row: row.depth or 0)
    elif len(known) > 1:
        rows = rows[::-1] if known[0][1] > known[-1][1] else rows
    elif known:
        rows = rows[::-1] if (known[0][1] > DEPTHS["middle"]) == (known[0][0] < len(rows) / 2) else rows
    elif re.match(r"(?:in (?:the )?)?(?:first|1st|row ?#?(?:1|one|i))\b", headings):
        rows = rows if re.search("back|top", headings) else rows[::-1]  # rows are mostly counted from the front
    return replace(caption, rows=rows, order_is_stated=bool(known))
