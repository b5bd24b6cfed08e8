"""SQLite's locks do not work between computers, so a store must lie on a local disk."""

import os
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
    "ceph",
    "lustre",
)


def refuse_network_drive(folder: Path) -> None:
    folder = folder.resolve()
    drives = [drive for drive in psutil.disk_partitions(all=True) if folder.is_relative_to(drive.mountpoint)]
    drive = max(reversed(drives), key=lambda drive: len(drive.mountpoint), default=None)
    remote = folder.drive.startswith("\\\\") or (
        drive and (drive.fstype.startswith(_NETWORK) or "remote" in drive.opts.split(","))
    )
    if remote and not os.environ.get(OVERRIDE):
        raise HdmError(
            f"{folder} is on a network drive, where two computers would damage the store. Keep the project on a "
            f"local disk, or move its store to a server with hdm move. "
            f"If only this computer will ever open it, set {OVERRIDE}=1."
        )
