"""An answer as the store holds it, where labels go by key."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import SIDES, Answer, Box, Outcome
from hdm_desktop.domain.words import listing
from hdm_desktop.workflow.project import Project


def check(project: Project, answer: Answer) -> None:
    """Refuse an answer that cannot be signed."""
    present = project.mask(answer.labels)
    if answer.outcome is not Outcome.ANSWERED and present.any():
        raise HdmError(f'An answer of "{answer.outcome}" takes no labels.')
    if answer.outcome is Outcome.ANSWERED and project.task.single and present.sum() != 1:
        raise HdmError("This task takes exactly one label.")
    if not set(answer.sides.values()) <= set(SIDES):
        raise HdmError(f"A side is {listing(SIDES, 'or')}.")
    if (project.mask([*answer.sides, *(box.label for box in answer.boxes)]) & ~present).any():
        raise HdmError("A side or a box belongs to a label that is ticked.")


def pack(project: Project, answer: Answer) -> dict[str, Any]:
    """The columns of a read."""
    present = project.mask(answer.labels)

    def key(label: str) -> int:
        return project.label_key(project.task.label(label))

    return {
        "asked": project.pack(np.full_like(present, answer.outcome is Outcome.ANSWERED)),
        "present": project.pack(present),
        "outcome": answer.outcome,
        "other": answer.other.strip(),
        "note": answer.note.strip(),
        "sides": {str(key(label)): side for label, side in answer.sides.items()} or None,
        "boxes": [vars(box) | {"label": key(box.label)} for box in answer.boxes] or None,
    }


def unpack(project: Project, stored: Mapping[str, Any]) -> Answer:
    """What concerns labels that the task no longer lists is left out."""
    name = dict(zip(project.label_keys, project.task.labels, strict=True))
    name |= {alias: name[key] for alias, key in project.label_aliases.items() if key in name}
    return Answer(
        labels=project.names(project.unpack([stored["present"]])[0]),
        outcome=Outcome(stored["outcome"]),
        sides={name[int(key)]: side for key, side in (stored["sides"] or {}).items() if int(key) in name},
        other=stored["other"],
        note=stored["note"],
        boxes=tuple(
            Box(**box | {"label": name[box["label"]]})
            for box in stored["boxes"] or ()
            if box["label"] in name
        ),
    )
