"""How names are tidied and compared."""

import unicodedata

from webapp.errors import UserError

LONGEST_NAME = 200
# Letters whose stroke or ligature Unicode does not treat as an accent.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
# Pasted text brings these along unseen. The two zero-width joiners stay: Persian, Indic scripts and emoji need them.
_ZERO_WIDTH = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"))
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"  # Hangul fillers and the empty Braille cell


def clean_name(text: str) -> str:
    """The name as it is stored: composed, on one line, without control characters, and not blank."""
    printable = "".join(" " if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in text)
    name = " ".join(unicodedata.normalize("NFC", printable.translate(_ZERO_WIDTH)).split())
    if not any(unicodedata.category(letter)[0] in "LNPS" and letter not in _BLANK_LETTERS for letter in name):
        raise UserError("Type a name.")
    if len(name) > LONGEST_NAME:
        raise UserError(f"A name can have at most {LONGEST_NAME} characters.")
    return name


def name_key(text: str) -> str:
    """Equal for names that differ only in case, spacing or Unicode form."""
    text = text.encode(errors="replace").decode()  # a command line may hold bytes that are not text
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).split())


def search_key(text: str) -> str:
    """`name_key` without accents too, for completion and search."""
    if text.isascii():  # a search may ask this of 100,000 file names
        return " ".join(text.lower().split())
    letters = unicodedata.normalize("NFD", name_key(text))
    # Only these marks are accents; in Indic scripts and kana a mark makes another letter.
    plain = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return unicodedata.normalize("NFC", plain).translate(_PLAIN_LETTERS)


def name_columns(text: str) -> dict[str, str]:
    """What to write to a `Person` to give it this name."""
    name = clean_name(text)
    return {"name": name, "name_key": name_key(name), "search_key": search_key(name)}
