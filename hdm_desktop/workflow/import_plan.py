"""What an import will do, said before it is done."""

from collections.abc import Callable
from dataclasses import dataclass, field

from hdm_desktop.domain.words import count, listing


@dataclass
class Imported:
    """`replaced` and `conflicts` name cases, once for each answer."""

    noun: str
    added: int = 0
    known: int = 0
    notes: list[str] = field(default_factory=list)
    with_image: int = 0
    without_image: int = 0
    new_cases: int = 0
    replaced: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)

    @property
    def plan(self) -> str:
        return "\n".join(
            [
                f"Rows that match an image: {self.with_image:,}. Rows that match none: {self.without_image:,}.",
                f"New cases, with no image: {self.new_cases:,}.",
                f"Answers replaced: {_some(self.replaced)}.",
                f"Conflicts with an answer of higher rank: {_some(self.conflicts)}."
                + (" That answer stays, and the case goes to adjudication." if self.conflicts else ""),
            ]
        )

    def __str__(self) -> str:
        if self.known and not self.added:
            return f"Nothing new: {count(self.known, self.noun)} already here."
        sentences = [f"Imported {count(self.added, self.noun)}"]
        sentences[0] += f"; {self.known:,} already here." if self.known else "."
        if self.without_image and not self.with_image:
            sentences.append("No row matches an image, so these cases are in nobody's queue.")
        elif self.without_image:
            sentences.append(f"No image matches {count(self.without_image, 'row')}.")
        if self.replaced:
            sentences.append(f"Replaced {count(len(self.replaced), 'answer')}.")
        if self.conflicts:
            sentences.append(f"Left {count(len(self.conflicts), 'conflict')} to adjudicate.")
        return " ".join(sentences)


Announce = Callable[[Imported], object]
"""Called with what an import is about to do."""


def unannounced(_: Imported) -> None:
    """For callers that have shown a preview."""


def _some(names: list[str]) -> str:
    return f"{len(names):,} ({listing(list(dict.fromkeys(names)))})" if names else "0"
