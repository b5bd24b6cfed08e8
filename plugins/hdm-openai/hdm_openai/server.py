"""Talking to the server.

Its address is kept in the user's own settings, and the project holds only the model's name. So no project or
work package can make this computer send an image anywhere.
"""

import base64
import io
import json
import os
import queue
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import requests

from hdm_desktop.plugin import HdmError, ImageFile, Model, ModelKind, Written, as_shown, config_folder

LOOPBACK, KEY = "http://127.0.0.1:8080/v1", "HDM_OPENAI_KEY"
LONGEST_SIDE, AT_ONCE, SECONDS = 896, 8, (5, 300)


def find(spec: str) -> Model:
    url, _, wanted = (
        spec.partition("#") if "://" in spec or "#" in spec else (_addresses().get(spec, ""), "", spec)
    )
    url = url.rstrip("/") or LOOPBACK
    if not url.startswith(("http://", "https://")) or "@" in url:
        raise HdmError(f"Write it like openai:{LOOPBACK}#MODEL. A key goes in {KEY}.")
    url += "/v1" * (url.count("/") == 2)
    with _ask(url, "models") as reply:
        served = [str(model["id"]) for model in reply.json()["data"]]
    if len(chosen := [name for name in served if wanted in ("", name)]) != 1:
        raise HdmError(f"Name one of the server's models after a #: {', '.join(served)}.")
    config_folder().mkdir(parents=True, exist_ok=True)
    (config_folder() / "openai.json").write_text(json.dumps(_addresses() | {chosen[0]: url}), "ascii")
    return Model(ModelKind.VLM, chosen[0], "served", f"whole image, at most {LONGEST_SIDE} px")


def write(model: str, file: ImageFile, prompts: Sequence[str], most_tokens: int) -> Iterator[Written]:
    """All prompts are asked side by side, so that the server can batch them."""
    if (url := _addresses().get(model)) is None:
        raise HdmError(f'No server is set for "{model}" on this computer. Choose the model openai again.')
    (image := as_shown(file)).thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(png := io.BytesIO(), "PNG", compress_level=1)  # pixels only: no header goes along
    picture = {"url": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()}
    texts, tokens = [""] * len(prompts), [0] * len(prompts)
    arrived, unwanted = queue.SimpleQueue[tuple[int, str]](), threading.Event()

    def ask(at: int) -> None:
        content = [{"type": "image_url", "image_url": picture}, {"type": "text", "text": prompts[at]}]
        body = {"model": model, "messages": [{"role": "user", "content": content}], "max_tokens": most_tokens}
        with _ask(url, "chat/completions", body | {"temperature": 0, "stream": True}) as reply:
            for piece in _pieces(reply):
                if unwanted.is_set():
                    return
                arrived.put((at, piece))

    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        running = [pool.submit(ask, at) for at in range(len(prompts))]
        while not (all(future.done() for future in running) and arrived.empty()):
            with suppress(queue.Empty):
                at, piece = arrived.get(timeout=0.1)
                texts[at], tokens[at] = texts[at] + piece, tokens[at] + 1
            yield Written(
                tuple(texts), tuple(tokens)
            )  # also while the server is silent, so that it can be cancelled
        for future in running:
            future.result()
        yield Written(tuple(texts), tuple(tokens))
    finally:
        unwanted.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _pieces(reply: requests.Response) -> Iterator[str]:
    """Server-sent events, which hold about a token each."""
    finished = False
    for line in reply.iter_lines(chunk_size=None):
        if line.startswith(b"data:") and line[5:].strip() != b"[DONE]":
            for choice in json.loads(line[5:])["choices"]:
                finished |= bool(choice.get("finish_reason"))
                yield from filter(None, [choice["delta"].get("content")])
    if not finished:
        raise HdmError("The server stopped before its answer was complete.")


@contextmanager
def _ask(url: str, path: str, body: Any = None) -> Iterator[requests.Response]:
    """No proxy and no redirect: the image goes to the named host or nowhere."""
    headers = {"Authorization": f"Bearer {os.environ[KEY]}"} if os.environ.get(KEY) else {}
    try:
        with requests.Session() as session:
            session.trust_env, session.verify = False, os.environ.get("REQUESTS_CA_BUNDLE") or True
            how = {
                "headers": headers,
                "json": body,
                "timeout": SECONDS,
                "stream": True,
                "allow_redirects": False,
            }
            with session.request("POST" if body else "GET", f"{url}/{path}", **how) as reply:
                if reply.status_code != 200:
                    raise HdmError(
                        f"{url} answered {reply.status_code} {reply.reason}. Does its model take images?"
                    )
                yield reply
    except (ValueError, KeyError, TypeError) as error:
        raise HdmError(f"{url} did not answer as an OpenAI-compatible server does.") from error
    except requests.RequestException as error:
        raise HdmError(f"No server answers at {url} ({type(error).__name__}).") from error


def _addresses() -> dict[str, str]:
    file = config_folder() / "openai.json"
    return dict(json.loads(file.read_bytes())) if file.exists() else {}
