"""The loopback provider is what every other test trusts, so it is held to the official SDKs."""

import asyncio
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from providers.catalogue import BUILTIN_NAMES
from tests.loopback import Answer, Loopback, Raw, Reset

QUESTION = [{"role": "user", "content": "12345678"}]
BODY = {"model": "m", "messages": QUESTION, "max_tokens": 9}
VERSION = {"anthropic-version": "2026-10-21"}


@pytest.fixture
def strict():
    with Loopback(strict=True) as server:
        yield server


async def post(server, host, body, headers=None, timeout=60):
    path = "messages" if host == "anthropic" else "chat/completions"
    headers = {"Authorization": f"Bearer {server.key(host)}", **VERSION, **(headers or {})}
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout)) as session,
        session.post(f"{server.root}/{host}/v1/{path}", json=body, headers=headers) as response,
    ):
        return response.status, await response.json()


def test_the_openai_client_can_use_it(strict):
    import openai

    with openai.OpenAI(base_url=strict.environment()["OPENAI_BASE_URL"], api_key=strict.key("openai")) as client:
        reply = client.chat.completions.create(model="gpt-6-luna", messages=QUESTION, max_completion_tokens=9, seed=4)
        with pytest.raises(openai.BadRequestError) as refused:
            client.chat.completions.create(model="gpt-6-luna", messages=QUESTION, max_tokens=9)
    assert (reply.choices[0].message.content, reply.usage.prompt_tokens, strict.calls[0].seed) == ("1", 6, 4)
    assert refused.value.param == "max_tokens"


def test_the_anthropic_client_can_use_it(strict):
    import anthropic

    address = strict.environment()["ANTHROPIC_BASE_URL"]
    with anthropic.Anthropic(base_url=address, api_key=strict.key("anthropic")) as client:
        reply = client.messages.create(model="claude-haiku-5-5", system="Be brief.", messages=QUESTION, max_tokens=9)
        with pytest.raises(anthropic.BadRequestError, match="temperature"):
            client.messages.create(**BODY, extra_body={"temperature": 1})
    assert (reply.content[0].text, reply.stop_reason) == ("1", "end_turn")
    assert strict.calls[0].prompt == "Be brief.\n12345678"


def test_the_mistral_client_can_use_it(strict):
    from mistralai.client import Mistral

    with Mistral(server_url=strict.environment()["MISTRAL_BASE_URL"], api_key=strict.key("mistral")) as client:
        reply = client.chat.complete(model="mistral-large-2512", messages=QUESTION, max_tokens=9, random_seed=4)
    assert (reply.choices[0].message.content, reply.usage.completion_tokens, strict.calls[0].seed) == ("1", 1, 4)


@pytest.mark.parametrize("host", ["openai", "anthropic", "mistral"])
@pytest.mark.parametrize(
    "answer",
    [Answer("2"), Answer("long " * 50), Answer("2", reasoning="Hm.", cached_tokens=2), Answer("No.", finish="refusal")],
)
async def test_replies_fit_the_sdks_response_types(strict, host, answer):
    from anthropic.types import Message
    from mistralai.client.models import ChatCompletionResponse
    from openai.types.chat import ChatCompletion

    strict.respond = lambda call: answer
    status, body = await post(strict, host, BODY)
    shape = {"openai": ChatCompletion, "anthropic": Message, "mistral": ChatCompletionResponse}[host]
    assert (status, shape.model_validate(body, extra="forbid").model) == (200, "m")


@pytest.mark.parametrize(
    ("host", "change", "status", "named"),
    [
        ("openai", {"temprature": 1}, 400, "temprature"),
        ("openai", {"seed": "1"}, 400, "seed"),
        ("openai", {"messages": [{"role": "user", "content": "a", "mood": "b"}]}, 400, "messages.0.mood"),
        ("openai", {"messages": [{"role": "user"}]}, 400, "messages.0"),
        ("openai", {"response_format": {"type": "json_schema", "json_schema": {}}}, 400, "response_format"),
        ("openai", {"response_format": {"type": "json_object"}}, 400, "the word 'json'"),
        ("anthropic", {"seed": 1}, 400, "seed"),
        ("anthropic", {"stop_sequences": "x"}, 400, "stop_sequences"),
        ("anthropic", {"messages": [{"role": "system", "content": "a"}, *QUESTION]}, 400, "system"),
        ("mistral", {"seed": 1}, 422, "extra_forbidden"),
        ("mistral", {"max_completion_tokens": 1}, 422, "extra_forbidden"),
        ("gemini", {"seed": 1}, 400, "seed"),
        ("groq", {"n": 2}, 400, "n: Unsupported"),
        ("deepseek", {"response_format": {"type": "json_schema", "json_schema": {"name": "a"}}}, 400, "response_f"),
    ],
)
async def test_strict_refuses_what_the_real_host_refuses(strict, host, change, status, named):
    got, body = await post(strict, host, BODY | change)
    assert (got, strict.billed, len(strict.refused)) == (status, [], 1)
    assert named in str(body)


async def test_strict_refuses_another_hosts_key(strict):
    status, _ = await post(strict, "groq", BODY, {"Authorization": f"Bearer {strict.key('openai')}"})
    assert status == 401


@pytest.mark.parametrize(
    ("field", "tokens", "finish"), [("max_tokens", 5, "length"), ("max_completion_tokens", 76, "stop")]
)
async def test_only_the_real_hosts_limit_field_is_honoured(field, tokens, finish):
    with Loopback() as server:
        server.respond = lambda call: "word" * 76
        _, body = await post(server, "deepseek", {"model": "m", "messages": QUESTION, field: 5})
    assert (body["choices"][0]["message"]["content"], body["choices"][0]["finish_reason"]) == ("word" * tokens, finish)
    assert server.billed[0].output_tokens == tokens


async def test_the_bill_counts_other_scripts_by_the_byte_and_batches_at_half():
    with Loopback() as server:
        body = BODY | {"messages": [{"role": "user", "content": "আমি"}]}
        await post(server, "openai", body)
        status, reply = await server.answer("openai", body, {})
    assert (status, reply["usage"]["prompt_tokens"]) == (200, 9 + 4)
    assert server.bill(2, 10) == pytest.approx(1.5 * (13 * 2 + 1 * 10) / 1e6)


async def test_a_client_that_gives_up_or_is_cut_off_still_pays():
    with Loopback() as server:
        server.respond = lambda call: Answer(delay=3600)
        waiting = asyncio.create_task(post(server, "openai", BODY))
        while not server.in_flight:
            await asyncio.sleep(0.01)
        waiting.cancel()
        server.respond = lambda call: Reset(billed=True)
        with pytest.raises(aiohttp.ClientConnectionError):
            await post(server, "openai", BODY)
        server.respond = lambda call: Raw(503, {})
        assert await post(server, "openai", BODY) == (503, {})
    assert [bill.output_tokens for bill in server.billed] == [1, 9]
    assert server.peak_in_flight == 2


async def test_a_script_that_raises_fails_the_test():
    async def respond(call):
        raise KeyError(call.model)

    with pytest.raises(KeyError), Loopback() as server:
        server.respond = respond
        await post(server, "openai", BODY)


def test_the_rehearsal_server_prints_an_address_and_a_key_for_every_builtin_host():
    command = [sys.executable, "-m", "tests.loopback"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = [process.stdout.readline() for _ in range(2 * len(BUILTIN_NAMES))]
        finally:
            process.terminate()
    exported = dict(line.removeprefix("export ").split("=") for line in lines)
    assert all(exported[f"{name.upper()}_BASE_URL"].startswith("http://127.0.0.1:") for name in BUILTIN_NAMES)
    assert all(f"{name.upper()}_API_KEY" in exported for name in BUILTIN_NAMES)
