"""A store must lie on a local disk, and stay there.

SQLite's locks do not work between computers, and a sync client copies a store and its log at different moments.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

from hdm_desktop.domain.errors import HdmError

OVERRIDE = "HDM_ONE_COMPUTER"
_NETWORK = (
    "nfs",
    "cifs",
    "smb",
    "afp",
    "afs",
    "webdav",
    "davfs",
    "fuse.sshfs",
    "fuse.glusterfs",
    "fuse.rclone",
    "ceph",
    "lustre",
)
# What each client keeps at the top of a folder that it syncs.
_MARKERS = {
    "Dropbox": (".dropbox.cache",),
    "OneDrive": (".849C9593-D756-4E56-8D6E-42412F2A707B",),
    "Google Drive": (".tmp.drivedownload", ".tmp.driveupload", ".shortcut-targets-by-id"),
    "Nextcloud or ownCloud": (
        ".sync_*.db",
        "._sync_*.db",
        ".csync_journal.db",
        ".nextcloudsync.log",
        ".owncloudsync.log",
    ),
    "Syncthing": (".stfolder",),
    "Resilio Sync": (".sync/ID",),
    "Synology Drive": (".SynologyWorkingDirectory",),
}
# How the path of such a folder usually ends.
_USUAL_PATHS = {
    "Dropbox": r"([^/]+ )?Dropbox( \([^/]+\))?",
    "OneDrive": r"OneDrive( - [^/]+|-Personal)?",
    "Google Drive": r"Google ?Drive|My Drive|Shared drives",
    "iCloud": r"iCloud ?Drive|Library/Mobile Documents",
    "Nextcloud or ownCloud": r"(Nextcloud|ownCloud)\d*",
    "Syncthing": r"Syncthing",
    "a cloud service": r"Library/CloudStorage|Box Sync|Seafile|pCloud ?Drive|MEGAsync|SynologyDrive|Proton Drive",
}
_ONEDRIVE_VARIABLES = ("OneDrive", "OneDriveConsumer", "OneDriveCommercial")
_ICLOUD = "Library/Mobile Documents/com~apple~CloudDocs"


def refuse_unsafe_place(folder: Path) -> None:
    if os.environ.get(OVERRIDE):
        return
    folder = folder.resolve()
    if _on_network_drive(folder):
        problem = "is on a network drive, where two computers would damage the store"
        place = "on a local disk"
    elif client := _synced_by(folder):
        problem = f"is in a folder synced by {client}, which would damage the store or lose reads"
        place = "in a folder that is not synced"
    else:
        return
    raise HdmError(
        f"{folder} {problem}. Keep the project {place}, or move its store to a server with hdm move. "
        f"If only this computer will ever open it, set {OVERRIDE}=1."
    )


def _on_network_drive(folder: Path) -> bool:
    if folder.drive.startswith("\\\\"):
        return True
    drives = [drive for drive in psutil.disk_partitions(all=True) if folder.is_relative_to(drive.mountpoint)]
    drive = max(reversed(drives), key=lambda drive: len(drive.mountpoint), default=None)
    return drive is not None and (drive.fstype.startswith(_NETWORK) or "remote" in drive.opts.split(","))


def _synced_by(folder: Path) -> str:
    """The client's name, if there is one."""
    for variable in _ONEDRIVE_VARIABLES:
        if (root := os.environ.get(variable)) and folder.is_relative_to(Path(root).resolve()):
            return "OneDrive"
    for above in (folder, *folder.parents):
        with suppress(OSError):  # a folder that this user may only pass through
            if client := _client_at(above):
                return client
    return ""


def _client_at(top: Path) -> str:
    for client, ending in _USUAL_PATHS.items():
        if re.search(f"/(?:{ending})$", top.as_posix(), re.IGNORECASE):
            return client
    if (top / ".dropbox").is_file():  # a folder of that name holds the client's settings, and is not synced
        return "Dropbox"
    if top.name in ("Desktop", "Documents") and (top.parent / _ICLOUD / top.name).is_symlink():
        return "iCloud"
    for client, markers in _MARKERS.items():
        if any(any(top.glob(marker)) for marker in markers):
            return client
    return ""
