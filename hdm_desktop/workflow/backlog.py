"""The cases that a model has yet to score, handed out a share at a time."""

import uuid
from contextlib import suppress
from itertools import islice

from hdm_desktop.decide.arrays import Floats
from hdm_desktop.decide.calibration import is_bounded
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.models.messages import Scored
from hdm_desktop.store import cases, leases, outputs
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import upkeep
from hdm_desktop.workflow.project import Project

MOST, FEWEST_LEASED, MOST_LEASED, LEASE_SECONDS = 1024, 16, 256, 120


class Backlog:
    """Cases leave `waiting` as they are scored, here or on another computer of the same server."""

    def __init__(self, project: Project, model: int, waiting: dict[int, ImageFile], leased: bool) -> None:
        self._project, self._model, self._waiting = project, model, waiting
        self._leased, self._holder, self._held = leased, uuid.uuid4().hex, list[int]()

    def take(self) -> dict[int, ImageFile]:
        """Shares shrink toward the end, so that the computers finish together."""
        if not self._leased:
            return dict(islice(self._waiting.items(), MOST))
        with self._project.adding() as tx:
            # Everyone works from the front, so that is where others' finished cases are.
            while done := outputs.scored_cases(tx, self._model, list(islice(self._waiting, 8 * MOST))):
                self._forget(done)
            busy, size = (
                leases.holders(tx, "score", self._holder),
                min(max(len(self._waiting) // 8, FEWEST_LEASED), MOST_LEASED),
            )
            free = list(islice((key for key in self._waiting if key not in busy), size))
            taken = leases.take(tx, "score", self._holder, free, LEASE_SECONDS)
            self._forget(outputs.scored_cases(tx, self._model, taken))  # finished since the look above
            self._held = [key for key in taken if key in self._waiting]
            leases.release(tx, "score", self._holder, keeping=self._held)
        return {key: self._waiting[key] for key in self._held}

    def keep(self, reply: Scored) -> None:
        """Safe to repeat."""
        finished = {*reply.outputs, *reply.failures}
        with self._project.writing() as tx:
            # A study's frontal view may have come in, or a patient been erased, while the model ran.
            images = {row.case: row.file for row in cases.load_images(tx, list(finished)) if row.scored}
            replaced = {
                key: image
                for key, image in images.items()
                if key in self._waiting and image.sha256 != self._waiting[key].sha256
            }
            finished -= replaced.keys()
            vectors = {
                key: vector for key, vector in reply.outputs.items() if key in finished and key in images
            }
            if self._turns_out_to_give_logits(tx, vectors):
                outputs.mark_logits(tx, self._model)
                outputs.save_scores(tx, self._model, vectors)
                upkeep.rebuild(self._project, tx)
            else:
                with upkeep.changing(self._project, tx, list(vectors)):
                    outputs.save_scores(tx, self._model, vectors)
            if self._leased:
                self._held = [key for key in self._held if key not in finished]
                leases.take(tx, "score", self._holder, self._held, LEASE_SECONDS)
                leases.release(tx, "score", self._holder, keeping=self._held)
        self._forget(finished)
        self._waiting.update(replaced)

    def _turns_out_to_give_logits(self, tx: Tx, vectors: dict[int, Floats]) -> bool:
        labels = len(outputs.model_columns(tx, self._model) or ())
        outside = any(not is_bounded(vector[:labels]) for vector in vectors.values())
        return outside and not outputs.gives_logits(tx, self._model)

    def _forget(self, keys: set[int]) -> None:
        for key in keys:
            self._waiting.pop(key, None)

    def close(self) -> None:
        if self._held:
            with suppress(HdmError), self._project.adding() as tx:  # otherwise they run out
                leases.release(tx, "score", self._holder)
