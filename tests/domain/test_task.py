import numpy as np
import pytest
from scipy import stats

from hdm_desktop.domain.draws import draw
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.task import Kind, SetMethod, Task
from hdm_desktop.domain.words import percent


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels": ("Mass", "mass")}, "twice"),
        ({"labels": ("Mass", "No Finding")}, "no ticked label"),
        ({"critical": ("Hernia",)}, "not a label"),
        ({"alpha": 10}, "between 0 and 1"),
        ({"sets": SetMethod.APS}, "takes sets"),
    ],
)
def test_a_task_that_makes_no_sense_is_refused_with_the_cause(change, cause):
    with pytest.raises(HdmError, match=cause):
        Task(**{"name": "t", "kind": Kind.MULTI, "labels": ("Mass",)} | change)


def test_draws_are_uniform_and_independent_between_purposes_and_seeds():
    names = [f"case{n}" for n in range(4000)]
    draws = [
        [draw(seed, purpose, name) for name in names] for seed, purpose in ((0, "a"), (0, "b"), (1, "a"))
    ]
    assert stats.kstest(draws[0], "uniform").pvalue > 0.01
    assert np.abs(np.corrcoef(draws)[0, 1:]).max() < 0.05


def test_a_rounded_share_never_passes_for_certainty():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
