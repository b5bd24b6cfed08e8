"""The worker's loop."""

from collections.abc import Generator
from contextlib import closing
from functools import lru_cache
from multiprocessing.connection import Connection

import torch

from hdm_desktop.domain.errors import explain
from hdm_desktop.models.messages import Describe, Finished, Occlude, Request, Score, Write
from hdm_desktop.models.runtime.device import best_device
from hdm_desktop.models.runtime.scoring import Scoring
from hdm_desktop.models.runtime.vlm import Vlm

_scoring, _vlm = lru_cache(maxsize=1)(Scoring), lru_cache(maxsize=1)(Vlm)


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
        case Score(scorer, images):
            yield from _scoring(scorer).score(images)
        case Occlude(scorer, image, grid):
            yield from _scoring(scorer).occlude(image, grid)
        case Write(folder, image, prompts, most_tokens, bits):
            yield from _vlm(folder, bits).write(image, prompts, most_tokens)
