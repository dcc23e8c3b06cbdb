"""The real 135M model, converted and served."""

import http.client
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from providers.local.server import LocalServer
from providers.local.weights import find_weights
from providers.types import SetupError

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def weights():
    return find_weights(MODEL, Path(), print)


@pytest.fixture(scope="module")
def server(weights):
    server = LocalServer(weights)
    server.start()
    yield server
    server.stop()


def post(base_url, key, path, body):
    with closing(http.client.HTTPConnection(urlsplit(base_url).netloc, timeout=300)) as connection:
        connection.request("POST", path, json.dumps(body), {"Authorization": f"Bearer {key}"})
        response = connection.getresponse()
        return response.status, json.load(response)


def chat(server, prompt, **fields):
    body = {"messages": [{"role": "user", "content": prompt}], "max_tokens": 12, **fields}
    status, reply = post(server.base_url, server.key, f"{urlsplit(server.base_url).path}/chat/completions", body)
    assert status == 200, reply
    return reply


def text(reply):
    return reply["choices"][0]["message"]["content"]


@pytest.mark.slow
def test_the_converted_model_makes_sense_and_stops_by_itself(server):
    reply = chat(server, "What is the capital of France?", temperature=0, max_tokens=60)
    assert text(reply).startswith("The capital of France is Paris")
    assert reply["choices"][0]["finish_reason"] == "stop"
    assert "<|im_end|>" not in text(reply)
    assert ".gguf" not in reply["model"]


@pytest.mark.slow
def test_the_repositorys_chat_template_is_used(server):
    messages = [{"role": "system", "content": "S"}, {"role": "user", "content": "U"}]
    _, applied = post(server.base_url, server.key, "/apply-template", {"messages": messages})
    assert (
        applied["prompt"] == "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n<|im_start|>assistant\n"
    )


# The numbers are what the `tokenizers` library makes of the repository's tokenizer.json.
@pytest.mark.parametrize(
    ("content", "tokens"),
    [
        ("It's 7 out of 10.\n2. Not very", "1589 506 216 39 578 282 216 33 32 30 198 34 30 3349 1035"),
        ("Größe für 1990", "27302 7466 34878 85 33808 216 33 41 41 32"),
        (
            "১০. খুব ভালো",
            "47827 117 47827 116 30 216 21826 240 47827 219 21826 122 216 21826 251 21826 139 21826 127 47827 229",
        ),
    ],
)
def test_text_is_tokenized_as_in_the_repository(server, content, tokens):
    _, found = post(server.base_url, server.key, "/tokenize", {"content": content, "add_special": True})
    assert found["tokens"] == [int(token) for token in tokens.split()]


@pytest.mark.slow
def test_a_schema_binds_the_reply(server):
    schema = {"type": "object", "properties": {"n": {"enum": [41]}}, "required": ["n"], "additionalProperties": False}
    asked = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": schema}}
    reply = text(chat(server, "Hello", response_format=asked, temperature=0, max_tokens=60))
    assert json.loads(reply[reply.index("{") : reply.rindex("}") + 1]) == {"n": 41}


@pytest.mark.slow
def test_a_seed_repeats_without_the_prompt_cache(server):
    first, again, other = (
        text(chat(server, "Tell a story.", seed=seed, temperature=1.5, cache_prompt=False)) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_sampling_is_not_narrowed_unless_a_call_asks(server):
    _, reply = post(server.base_url, server.key, "/completion", {"prompt": "a", "n_predict": 1})
    used = reply["generation_settings"]
    assert (used["temperature"], used["top_p"], used["top_k"], used["min_p"]) == (1, 1, 0, 0)


@pytest.mark.slow
def test_two_prefixes_stay_cached_when_they_alternate(server):
    for prefix in ("red " * 60, "blue " * 60):
        chat(server, prefix + "one", max_tokens=1)
    for prefix in ("red " * 60, "blue " * 60):
        assert chat(server, prefix + "two", max_tokens=1)["usage"]["prompt_tokens_details"]["cached_tokens"] >= 80


@pytest.mark.slow
def test_a_second_server_has_its_own_port_and_key_and_stops_alone(server, weights):
    other = LocalServer(weights)
    other.start()
    assert urlsplit(other.base_url).hostname == "127.0.0.1"
    assert post(other.base_url, other.key, "/tokenize", {"content": "a"})[0] == 200
    assert post(other.base_url, server.key, "/v1/chat/completions", {"messages": []})[0] == 401
    other.stop()
    assert chat(server, "Hello", max_tokens=1)["usage"]["completion_tokens"] == 1


def test_a_cut_file_is_a_setup_error(weights, tmp_path):
    with weights.path.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(3_000_000))
    with pytest.raises(SetupError, match=r"cannot load .*cut\.gguf.*damaged"):
        LocalServer(find_weights("cut.gguf", tmp_path, print)).start()


INTERRUPTED = """
import http.client, json, pathlib, signal, sys
from providers.local.server import LocalServer
from providers.local.weights import cached_weights
server = LocalServer(cached_weights(sys.argv[1], pathlib.Path()))
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, lambda *_: print("terminated"))
server.start()
call = http.client.HTTPConnection(server.base_url.split("/")[2])
body = {"messages": [{"role": "user", "content": "x"}], "max_tokens": 8000, "ignore_eos": True, "stream": True}
call.request("POST", "/v1/chat/completions", json.dumps(body), {"Authorization": "Bearer " + server.key})
response = call.getresponse()
signal.raise_signal(signal.SIGTERM)
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("ending", ["server.stop()", ""])
@pytest.mark.slow
def test_the_process_keeps_its_signals_and_ends_quietly_in_the_middle_of_a_call(weights, ending):
    command = [sys.executable, "-c", INTERRUPTED + ending, MODEL]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "terminated\ninterrupted\n", "")


STOPPED_AT_ONCE = """
import os, pathlib, sys
from providers.local.server import LocalServer
from providers.local.weights import cached_weights
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # on one core, the caller often outruns the server's thread
for _ in range(4):
    server = LocalServer(cached_weights(sys.argv[1], pathlib.Path()))
    server.start()
    server.stop()
    print("stopped")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs sched_setaffinity")
@pytest.mark.slow
def test_a_stop_right_after_the_start_is_not_lost(weights):
    done = subprocess.run([sys.executable, "-c", STOPPED_AT_ONCE, MODEL], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "stopped\n" * 4)
