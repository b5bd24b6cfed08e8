"""Labels that change their names. A label's identity is its key, to which its answers hold."""

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.task import Task
from hdm_desktop.domain.words import fold_label, listing
from hdm_desktop.store import answers, settings, sql
from hdm_desktop.store.database import Tx

MIN_WORD = 5  # one letter is all the difference between short words, such as "Type A" and "Type B"


def follow_task_file(tx: Tx, actor: str, old: Task, new: Task) -> list[str]:
    """Rename the labels whose spelling was mended. Returns what the lead should be told."""
    keys = {fold_label(name): key for key, name in settings.label_names(tx).items()}
    kept = set(map(fold_label, new.labels))
    dropped = [label for label in old.labels if fold_label(label) not in kept]
    added = [label for label in new.labels if fold_label(label) not in keys]
    for label in new.labels:
        if label not in old.labels and fold_label(label) in keys:
            settings.rename_label(tx, keys[fold_label(label)], label)
    pairs = [(before, after) for before in dropped for after in added if _is_misspelt(before, after)]
    notices = []
    for before, after in pairs:
        if sum(before in pair or after in pair for pair in pairs) == 1:
            rename(tx, actor, keys[fold_label(before)], before, after)
            dropped.remove(before)
            added.remove(after)
            notices.append(f'"{before}" is now spelt "{after}", and keeps its reads.')
    if dropped and added and settings.holds_cases(tx):
        notices.append(
            f"The task no longer has {listing(dropped)}, and now has {listing(added)}. Cases that were given a "
            "retired label go to adjudication. If a label only changed its name, say so with Project > Rename a "
            f'label, or: hdm label PROJECT "{dropped[0]}" "{added[0]}"'
        )
    return notices


def rename(tx: Tx, actor: str, key: int, old: str, new: str) -> None:
    settings.rename_label(tx, key, new)
    settings.record(tx, actor, "rename label", old=old, new=new)


def retired(tx: Tx, task: Task) -> dict[str, int]:
    """The keys of the labels that the task once had, by name."""
    current = set(map(fold_label, task.labels))
    return {name: key for key, name in settings.label_names(tx).items() if fold_label(name) not in current}


def successors(tx: Tx, task: Task, key: int) -> list[str]:
    """The task's labels that could be this retired one under another name: nobody was asked about both."""
    aliases, beside = settings.label_aliases(tx), set[int]()
    for packed in answers.label_sets_asked(tx):
        if key in (asked := {aliases.get(label, label) for label in sql.unpack(packed)}):
            beside |= asked
    keys = settings.label_keys(tx, task.labels)
    return [label for label, own in zip(task.labels, keys, strict=True) if own not in beside]


def continue_retired(tx: Tx, actor: str, task: Task, old: str, new: str) -> None:
    """The task's label `new` is the retired label `old` under another name. It gets the answers of both."""
    key = next((key for name, key in retired(tx, task).items() if fold_label(name) == fold_label(old)), None)
    if key is None:
        task.label(old)  # which says what the labels are
    if key is None or fold_label(new) not in map(fold_label, task.labels):
        raise HdmError(f'"{old}" is retired. Put it back in the task, or name the label that took its place.')
    new = task.label(new)
    if new not in successors(tx, task, key):
        raise HdmError(
            f'"{old}" and "{new}" were answered side by side, so they are two labels, and one cannot get the '
            "other's reads."
        )
    settings.make_alias(tx, settings.label_keys(tx, [new])[0], key)
    rename(tx, actor, key, old, new)


def _is_misspelt(before: str, after: str) -> bool:
    """Whether one word differs, by one letter that is added, dropped, changed or swapped with the next."""
    ours, theirs = fold_label(before).split(), fold_label(after).split()
    if "".join(ours) == "".join(theirs):
        return True
    differing = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if len(long) < MIN_WORD or not (short + long).isalpha():
        return False
    at = next((at for at, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    if len(short) < len(long):
        # A first letter can turn a word into its opposite: typical and atypical.
        return at > 0 and short[at:] == long[at + 1 :]
    swapped = long[:at] + long[at + 1 : at + 2] + long[at] + long[at + 2 :]
    return at > 0 and (short[at + 1 :] == long[at + 1 :] or short == swapped)
