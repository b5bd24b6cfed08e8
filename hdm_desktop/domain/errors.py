"""Failures that are shown to the user as they are."""


class HdmError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""


class ImageError(HdmError):
    """A file cannot be shown as an image."""


class Dropped(HdmError):
    """A server went away. Trying again may work."""


class Busy(HdmError):
    """Someone else is changing the store."""


class SignInNeeded(HdmError):
    """A server wants a role and a password, or other ones."""


class TaskChanged(HdmError):
    """The project must be opened afresh."""


def explain(error: BaseException) -> str:
    """One message for any failure."""
    if isinstance(error, HdmError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"Unexpected {type(error).__name__}: {error}"
