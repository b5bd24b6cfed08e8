import numpy as np

from hdm_desktop.workflow import modelling, scoring
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.workflow.test_reading import stored


def test_a_frontal_view_that_comes_in_during_scoring_is_the_one_scored(make, worker, tiny_encoder, tmp_path):
    rng, study = np.random.default_rng(0), {"StudyInstanceUID": "1.2.3", "PatientID": "p"}
    lateral, frontal = (
        worlds.dicom(
            tmp_path / view, rng.integers(256, size=(16, 16), dtype=np.uint8), ViewPosition=view, **study
        )
        for view in ("LL", "PA")
    )
    raced, calm = make(worlds.CHEST), make(worlds.CHEST)
    for project, films in ((raced, [lateral]), (calm, [lateral, frontal])):
        import_images(project, films)
        modelling.choose_model(project, str(tiny_encoder))
    scoring.score(calm, worker)
    scoring.score(raced, worker, lambda *_: import_images(raced, [frontal]))
    assert stored(raced, "SELECT vector FROM scores") == stored(calm, "SELECT vector FROM scores") != []
