"""Who is one patient: an id together with its issuer, name and birth date."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache

from hdm_desktop.domain.names import without_zeros
from hdm_desktop.domain.words import fold

_PLACEHOLDER = re.compile(
    r"anon(ym(ous|e|i[sz]ed)?)?(patient)?(id)?|deidentified|removed|redacted|unknown|unk|none|null|nil|nan?"
    r"|no(t|patient)?(id|available|specified|given)|(test|dummy|default)(patient)?(id)?|(patient)?(id)?|xx+"
)


@lru_cache(maxsize=4096)
def is_placeholder(patient: str) -> bool:
    """Whether an id is empty, or is what anonymisers and hurried staff write in place of one."""
    return bool(_PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", fold(patient))))


def same_id(one: str, other: str) -> bool:
    return one == other or without_zeros(fold(one)) == without_zeros(fold(other))


def differ(one: str, other: str) -> bool:
    """Whether two ids are known to be different patients'."""
    return bool(one and other) and not (same_id(one, other) or is_placeholder(one) or is_placeholder(other))


def identity(issuer: str, name: str, birth_date: str) -> str:
    """A digest of each part, which tells people apart and keeps their names out of the store."""
    words = (" ".join(re.findall(r"\w+", fold(part))) for part in (issuer, name.partition("=")[0] or name))
    parts = (*words, re.sub(r"\D", "", birth_date))
    return ":".join(part and hashlib.sha256(part.encode()).hexdigest()[:12] for part in parts).rstrip(":")


def agree(identities: Iterable[str | None]) -> bool:
    """Whether these could all be one person's. A part that a header leaves out contradicts nothing."""
    seen: dict[int, str] = {}
    return all(
        seen.setdefault(place, part) == part
        for each in identities
        for place, part in enumerate((each or "").split(":"))
        if part
    )
