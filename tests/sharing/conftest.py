import pytest

from tests import worlds


@pytest.fixture
def team(make, department):
    """A calibrated project on a server: its lead, two plain readers, and the world behind it."""
    local = make(worlds.CELLS)
    made = worlds.calibrated(local, 140, 100)
    worlds.add_images(local, made.names[100:])
    lead = department.move(local)
    return lead, department.admit(lead, "ana"), department.admit(lead, "bo"), made
