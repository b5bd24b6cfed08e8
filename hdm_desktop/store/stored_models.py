"""Every model that a project has used."""

import sqlalchemy as sa

from hdm_desktop.domain.records import Model
from hdm_desktop.store.database import Tx
from hdm_desktop.store.outputs import load_model
from hdm_desktop.store.schema import models


def stored_models(tx: Tx) -> dict[int, Model]:
    return {key: load_model(tx, key) for key in tx.scalars(sa.select(models.c.key)).all()}
