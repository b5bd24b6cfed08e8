"""Which case a name in a table means."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.names import case_name, chexpert_patient, parts, without_zeros
from hdm_desktop.domain.words import fold
from hdm_desktop.store import cases
from hdm_desktop.store.database import Tx


def resolve(tx: Tx, typed: Iterable[str]) -> dict[str, str]:
    """For each typed name, that of an existing case, or else the name for a new one.

    In turn: the exact name; the image whose path ends as typed; the file's name, with its folder where
    the table needs that to tell files apart; and the same number with other leading zeros.
    """
    names, existing = list(dict.fromkeys(typed)), cases.by_name(tx)
    unknown = [name for name in names if fold(name) not in existing]
    found = {name: name for name in names if fold(name) in existing}
    if not unknown:
        return found
    spellings = {fold(name): name for name in unknown}.values()
    stems = Counter(fold(case_name(name)) for name in spellings if len(parts(name)) > 1)
    patients = Counter(map(chexpert_patient, spellings))
    by_path, by_number = _by_path(tx) if stems else {}, defaultdict(list)
    for folded in existing:
        by_number[without_zeros(folded)].append(folded)
    in_table = Counter(without_zeros(stem) for stem in {fold(case_name(name)) for name in names})
    for name in unknown:
        stem, path, patient = case_name(name), parts(fold(name)), chexpert_patient(name)
        at_path = {
            case for where, case in by_path.get(path[-1], ()) if len(path) > 1 and where[-len(path) :] == path
        }
        if len(at_path) == 1:
            stem = at_path.pop()
        elif stems[fold(stem)] > 1:
            stem = "/".join([*parts(name)[:-1], stem])
        elif len(path) > 1 and fold(f"{stem}~2") in existing:
            raise HdmError(
                f'Several images here are called "{stem}", and none lies at {name}. Use case names.'
            )
        elif (
            fold(stem) not in existing
            and patient in existing
            and patients[patient] == 1
            and re.search("study1_.*frontal", stem)
        ):
            stem = patient
        elif (
            fold(stem) not in existing
            and in_table[number := without_zeros(fold(stem))] == 1
            and by_number[number]
        ):
            if len(by_number[number]) > 1:
                raise HdmError(
                    f'"{name}" could be any of the cases {", ".join(by_number[number])}. Write it in full.'
                )
            stem = by_number[number][0]
        found[name] = stem
    return found


def _by_path(tx: Tx) -> dict[str, list[tuple[list[str], str]]]:
    """Images' folded paths and their cases' names, by file name."""
    name, found = {case.key: case.name for case in cases.load(tx)}, defaultdict(list)
    for row in cases.load_images(tx):
        path = parts(fold(row.file.path))
        found[path[-1]].append((path, name[row.case]))
    return found
