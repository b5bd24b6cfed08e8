import pytest

from benchmarks import kills


@pytest.mark.skipif(not hasattr(kills.os, "fork"), reason="it forks its victims")
def test_kills_at_random_moments_lose_no_acknowledged_read():
    found = kills.in_a_fresh_process(12)
    assert found["acknowledged"] > 0
    assert (found["lost"], found["partial"], found["unsound"]) == (0, 0, 0)
