"""The worker's loop."""

from collections.abc import Generator
from contextlib import closing
from functools import lru_cache
from multiprocessing.connection import Connection

import torch

from hdm_desktop.domain.errors import HdmError, explain
from hdm_desktop.domain.records import Model
from hdm_desktop.hooks import parts, registry
from hdm_desktop.models.messages import Describe, Find, Finished, Occlude, Request, Score, Write
from hdm_desktop.models.runtime.device import best_device
from hdm_desktop.models.runtime.scoring import Scoring

_scoring = lru_cache(maxsize=1)(Scoring)


@lru_cache(maxsize=1)
def _writer(stored: Model) -> parts.Write:
    writer, model = registry.owner(registry.plugins().writers, stored)
    return writer.load(model, best_device().name)


def serve(pipe: Connection) -> None:
    """Answer requests until the pipe closes. Anything that arrives during a request cancels it."""
    while True:
        request = pipe.recv()
        if not isinstance(request, Request):
            continue
        try:
            with torch.inference_mode(), closing(_replies(request)) as replies:
                for reply in replies:
                    pipe.send(reply)
                    if pipe.poll():
                        break
        except Exception as error:  # reported to the user; the worker carries on
            pipe.send(Finished(f"The model failed. {explain(error)}"))
        else:
            pipe.send(Finished())


def _replies(request: Request) -> Generator[object, None, None]:
    match request:
        case Describe():
            yield str(best_device())
        case Score(question, images):
            yield from _scoring(question).score(images)
        case Occlude(question, image, grid):
            yield from _scoring(question).occlude(image, grid)
        case Write(model, image, prompts, most_tokens):
            written = None
            for written in _writer(model)(image, prompts, most_tokens):
                if not len(written.texts) == len(written.tokens) == len(prompts):
                    raise HdmError(f"It must give a text and a length for each of {len(prompts)} prompts.")
                yield written
            if written is None:
                raise HdmError("It wrote nothing.")
        case Find(plugin, spec, True):
            yield registry.provider(registry.plugins().writers, plugin).find(spec)
        case Find(plugin, spec, False):
            yield registry.provider(registry.plugins().scorers, plugin).find(spec)
