"""What an import did or would do, and what it left out."""

from collections import Counter
from dataclasses import dataclass, field

_MEANINGS = {
    "photos": "Photos matched",
    "added": "Faces added",
    "joined": "Faces already found, now updated",
    "named": "Faces named",
    "unclear": "Faces left to grouping, because several people have their name",
    "new_people": "New people",
    "landmarks": "Faces given landmarks",
    "attributes": "Faces given attributes",
    "proposals": "Boxes in the proposal set, none of them confirmed",
    "rejections": "Rejected and doubtful boxes taken over",
    "refusals": "“Not this person” answers",
    "rejected": "Other proposals rejected",
    "completed": "Photos marked complete",
    "turned": "Photos turned",
    "hidden": "Photos hidden",
    "unchanged": "Faces that are the same already",
    "echoed": "Of those, the library's own proposals, which stay unconfirmed",
    "guessed": "Names that were only guesses, and stay so",
    "kept": "Faces where the library's own decision is kept",
}
_CHANGES = ("added", "joined", "rejections", "refusals", "rejected", "completed", "turned", "hidden", "covered")


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)
    new_people: list[str] = field(default_factory=list)
    proposal_sets: list[str] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)  # an entry's name, and why it was left out
    left_out: Counter[str] = field(default_factory=Counter)  # how often, by what it is

    @property
    def photos(self) -> int:
        return self.counts["photos"]

    @property
    def changes_anything(self) -> bool:
        return any(self.counts[key] for key in _CHANGES)

    def lines(self) -> list[tuple[str, int]]:
        """The counts that are not zero, each with its meaning."""
        counts = self.counts + Counter(new_people=len(self.new_people))
        return [(words, counts[key]) for key, words in _MEANINGS.items() if counts[key]]

    def some_problems(self, most: int) -> list[tuple[str, str]]:
        """At most this many. The reasons take turns, so that a common one does not hide the rest."""
        seen: Counter[str] = Counter()
        ranked = []
        for name, reason in self.problems:
            seen[reason] += 1
            if seen[reason] <= most:
                ranked.append((seen[reason], name, reason))
        return [(name, reason) for _, name, reason in sorted(ranked, key=lambda row: row[0])[:most]]
