"""Membership by hash, so that it never depends on the order of import or on anyone's choice."""

import hashlib

from hdm_desktop.domain.words import fold


def draw(seed: int, purpose: str, name: str) -> float:
    """A number in [0, 1) that is uniform over names and independent between purposes."""
    digest = hashlib.blake2b(f"{seed}/{purpose}/{fold(name)}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def sets_thresholds(seed: int, patient: str) -> bool:
    """Whether a patient's references set thresholds. The other half fit the head."""
    return draw(seed, "threshold", patient) < 0.5
