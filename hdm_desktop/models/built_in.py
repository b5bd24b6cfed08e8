"""The built-in plugin for models in the transformers format. Loading happens in the worker alone."""

from hdm_desktop.domain.records import Model
from hdm_desktop.hooks.parts import BUILT_IN, Network, Question, Scorer, Write, Writer
from hdm_desktop.hooks.registry import hook
from hdm_desktop.models import catalogue

ABOUT = "a preset, a Hugging Face id or a folder"


@hook
def hdm_scorers() -> list[Scorer]:
    return [Scorer(BUILT_IN, ABOUT, catalogue.fetch, _network)]


@hook
def hdm_writers() -> list[Writer]:
    return [Writer(BUILT_IN, ABOUT, catalogue.fetch, _writer)]


def _network(question: Question, _device: str) -> Network:
    from hdm_desktop.models.runtime.scorers import network

    return network(question)


def _writer(model: Model, _device: str) -> Write:
    from hdm_desktop.models.runtime.vlm import Vlm

    return Vlm(catalogue.locate(model), model.bits).write
