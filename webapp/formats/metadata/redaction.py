"""Taking names out of text that is handed over."""

import html
import re
import unicodedata
from collections.abc import Collection
from mmap import mmap

from webapp.formats.filenames import fold
from webapp.formats.metadata.xmp import Array, Value, Xmp

MARK = "…"  # stands where a name stood
_GAP = r"[\s._/|\\-]+"  # between the words of a name, also in a file name or an escaped keyword
_BASE64 = "[a-z0-9+/]{72,}"  # a depth map or a thumbnail, which spells a short name by chance
_MARKUP = re.compile(r"</?[\w:.-]+|xmlns:\S+|[\w:.-]+=")


class Redaction:
    """Finds the `secret` names as whole words in any letter case, except within the `allowed` ones."""

    def __init__(self, secret: Collection[str], allowed: Collection[str] = ()) -> None:
        self._secret = set(map(fold, secret)) - set(map(fold, allowed))
        # Strangers get names such as "x" or "2", which are no names in a sentence.
        names = [name for name in secret if fold(name) in self._secret and sum(map(str.isalpha, name)) > 1]
        longer = list(filter(re.compile(_any_of(names), re.IGNORECASE).search, allowed))
        self._pattern = re.compile(f"(?P<allowed>{_BASE64}|{_any_of(longer)})|{_any_of(names)}", re.IGNORECASE)

    def __bool__(self) -> bool:
        return bool(self._secret)

    def text(self, text: str) -> str:
        composed = unicodedata.normalize("NFC", text)
        redacted = self._pattern.sub(lambda match: match["allowed"] or MARK, composed)
        return text if redacted == composed else redacted

    def finds(self, text: str) -> bool:
        return self.text(text) != text

    def finds_in_keyword(self, keyword: str) -> bool:
        return self.finds(keyword) or fold(re.split(r"[/|]", keyword)[-1].strip()) in self._secret

    def xmp(self, packet: Xmp) -> Xmp:
        return {key: self._value(value) for key, value in packet.items()}

    def _value(self, value: Value) -> Value:
        if isinstance(value, Array):
            return Array((entry for entry in value if not self.finds_in_keyword(entry)), value.kind)
        if isinstance(value, dict):
            return {language: self.text(text) for language, text in value.items()}
        return value and self.text(value)

    def blank_packets(self, content: bytearray | mmap) -> bool:
        """Empty each XMP packet that holds a name, in a file of any format. Nothing moves. Says whether one did."""
        blanked, end = False, 0
        while self and (end := content.find(b"</rdf:RDF>", end + 1)) > 0:
            opening = content.rfind(b"<rdf:RDF", 0, end)
            start = content.find(b">", opening) + 1
            if opening >= 0 and self.finds(html.unescape(_MARKUP.sub("", content[start:end].decode(errors="replace")))):
                content[start:end], blanked = b" " * (end - start), True
        return blanked


def _any_of(names: Collection[str]) -> str:
    """A pattern, in which the longest name comes first."""
    return "|".join(map(_spellings, sorted(names, key=len, reverse=True))) or "(?!)"


def _spellings(name: str) -> str:
    """A pattern for a name, also as a file's name has it: "ZoeMarsh2" is Zoë Marsh, but "4ed9" is not Ed."""
    name = unicodedata.normalize("NFC", name)
    words = ["".join(map(_letter, word)) for word in re.split(_GAP, name) if word]
    if unicodedata.east_asian_width(name[0]) == "W":  # such scripts are written without spaces
        return f"(?:{_GAP})?".join(words)
    in_word = r"[^\W\d_]" if len(words) > 1 and not re.search(r"\d", name) else r"[^\W_]"
    return f"(?<!{in_word})" + f"(?:{_GAP}|(?-i:(?=[A-Z][a-z])))".join(words) + f"(?!{in_word})"


def _letter(letter: str) -> str:
    """With or without its accent. A phone types another apostrophe than a keyboard does."""
    plain = unicodedata.normalize("NFD", letter)[0]
    return (
        "['’]" if letter in "'’" else f"[{letter}{plain}]" if plain != letter and plain.isascii() else re.escape(letter)
    )
