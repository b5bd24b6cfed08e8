import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from hdm_openai import server
from PIL import Image

from hdm_desktop import places
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.imaging import files
from hdm_desktop.workflow import advising, guiding, modelling
from hdm_desktop.workflow.importing_images import import_images
from tests import servers, worlds


class Parrot(BaseHTTPRequestHandler):
    """Streams back the end of the prompt, a word at a time, and breaks off at the word "crash"."""

    def log_message(self, *_):
        pass

    def reply(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self.reply(json.dumps({"data": [{"id": "parrot"}]}))

    def do_POST(self):
        image, prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0][
            "content"
        ]
        self.server.images.append(base64.b64decode(image["image_url"]["url"].partition(",")[2]))
        choices = [{"delta": {"content": f"{word} "}} for word in prompt["text"].split()[-2:]]
        choices += [{"delta": {}, "finish_reason": "stop"}] * ("crash" not in prompt["text"])
        self.reply("".join(f"data: {json.dumps({'choices': [c]})}\n\n" for c in choices) + "data: [DONE]\n\n")


@pytest.fixture
def parrot():
    with ThreadingHTTPServer((servers.HOST, 0), Parrot) as started:
        started.images, started.url = [], f"http://{servers.HOST}:{started.server_port}"
        threading.Thread(target=started.serve_forever, args=(0.01,)).start()
        yield started
        started.shutdown()


def test_guidance_comes_from_the_named_server_which_gets_only_pixels(parrot, make, worker, tmp_path):
    project, pixels = make(worlds.CHEST), np.arange(256, dtype=np.uint8).reshape(16, 16)
    import_images(project, [path := worlds.dicom(tmp_path / "a.dcm", pixels, PatientID="MRN-4711")])
    model = modelling.choose_model(project, f"openai:{parrot.url}", guidance=True)
    *_, text = guiding.guide(project, worker, advising.find_case(project, "a"), ["Nodule"])
    assert (text.in_favour, text.against, text.tokens, model.source) == (
        "for Nodule?",
        "against Nodule?",
        4,
        "openai:parrot",
    )
    assert np.array_equal(Image.open(io.BytesIO(parrot.images[0])), files.as_shown(files.describe(path)))
    assert b"4711" not in parrot.images[0]
    (places.config_folder() / "openai.json").unlink()  # as for whoever is sent this project
    with pytest.raises(HdmError, match="No server is set"):
        list(guiding.guide(project, worker, advising.find_case(project, "a"), ["Effusion"]))


def test_a_cut_off_answer_an_unknown_model_and_no_server_are_errors(parrot, tmp_path):
    with pytest.raises(HdmError, match="before its answer was complete"):
        list(
            server.write(
                server.find(parrot.url).source,
                files.describe(worlds.png(tmp_path / "a.png")),
                ["ok", "crash"],
                9,
            )
        )
    with pytest.raises(HdmError, match="parrot"):
        server.find(f"{parrot.url}#other")
    with pytest.raises(HdmError, match="No server answers"):
        server.find(f"http://{servers.HOST}:{servers.free_port()}")
