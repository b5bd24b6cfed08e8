"""Guidance from an OpenAI-compatible server: `hdm model PROJECT openai[:URL][#MODEL] --guidance`."""

from functools import partial

from hdm_desktop.plugin import Model, Write, Writer, hook

ABOUT = "your own llama.cpp or vLLM server, on this computer's port 8080 unless you type openai:URL"


@hook
def hdm_writers() -> list[Writer]:
    return [Writer("openai", ABOUT, _find, _load)]


def _find(spec: str) -> Model:
    from hdm_openai import server

    return server.find(spec)


def _load(model: Model, _device: str) -> Write:
    from hdm_openai import server

    return partial(server.write, model.source)
