"""What is withheld from settings that users write freely, and what only looks like it."""

import pytest

from runner.packing.archive import found_in
from runner.packing.withholding import Withholder

HOST = "https://host-1.withheld.invalid"


def withheld(manifest, secrets=()):
    return Withholder([manifest], secrets).value(manifest)


@pytest.mark.parametrize(
    ("written", "packed"),
    [
        ("in /home/jo/data.csv.", "in [path 1]."),
        ("in /Users/Jo van Dam/My Data/x.csv, twice", "in [path 1], twice"),
        (r"C:\Users\Jo Dam\x.csv and D:/x.csv", "[path 1] and [path 2]"),
        (r"on \\files\share\x", "on [path 1]"),
        ("~/x.csv, ../y/z.csv, $HOME/z", "[path 1], [path 2], [path 3]"),
        ("path=/srv/x (file:///srv/y)", "path=[path 1] ([path 2])"),
        ("cwd:/home/jo/x", "cwd:[path 1]"),
        ("at http://gpu7:8000/v1.", f"at {HOST}."),
        ("at gpu7:8000", f"at {HOST}"),
        ("at 10.0.0.7.", f"at {HOST}."),
        ("at http://[fd00::7]:80/v1", f"at {HOST}"),
        ("at llm.cs.internal", f"at {HOST}"),
        ("at https://jo:pw@example.org/x", f"at {HOST}"),
        ("sk-proj-abcdefghij0123456789 and hf_abcdefghijklmnopqrstuvwxyzABCDEFGH", "[key] and [key]"),
        ("Bearer abcdefghijklmnop", "Bearer [key]"),
        ("https://example.org/x?api_key=abcdefghij&y=1", "https://example.org/x?api_key=[key]&y=1"),
    ],
)
def test_what_looks_private_in_a_description_is_withheld(written, packed):
    assert withheld({"description": written}) == {"description": packed}


@pytest.mark.parametrize(
    "written",
    [
        "FC/FR and/or FO, 1/2/2026, at 12:30, a ratio of 1:1000",
        "See https://osf.io/ab/cd/ and doi:10.14281/18241.24, arXiv:2502.08045, ISBN:9780071664189.",
        "meta-llama/Llama-3.3-70B, qwen3:2507, v1.2.3.4, sk-learn, </s>, /no_think",
        "https://api.openai.com/v1",
    ],
)
def test_ordinary_text_stays(written):
    assert withheld({"description": written}, ["EMPTY", "ollama"]) == {"description": written}


@pytest.mark.parametrize(
    ("provider", "name", "packed"),
    [
        ("local", "weights/big/x.gguf", "x.gguf"),
        ("local", r"C:\Users\jo\x.gguf", "x.gguf"),
        ("local", "HuggingFaceTB/SmolLM2", "HuggingFaceTB/SmolLM2"),
        ("vllm", "/scratch/jo/llama/", "llama"),
        ("vllm", "meta-llama/Llama-3", "meta-llama/Llama-3"),
        ("ollama", "qwen3:8192", "qwen3:8192"),
        ("lab", "https://jo.endpoints.example.com/x", HOST),
    ],
)
def test_a_models_name_changes_alike_wherever_it_stands(provider, name, packed):
    def manifest(name):
        record = {"provider": provider, "model": name, "name": name, "asked": {"model": name, "stop": ["</s>"]}}
        return {"models": [record], "cells": [[name, "DEU"]]}

    assert withheld(manifest(name)) == manifest(packed)


def test_a_published_address_stays_and_a_short_name_is_never_one_that_is_taken():
    endpoint = {"endpoint": "https://api.openai.com/v1"}
    models = [{"provider": "vllm", "model": name} for name in ("/a/m", "m", "/a/m/m")]
    packed = withheld({"models": models, "judge": endpoint})
    assert [each["model"] for each in packed["models"]] == ["m-2", "m", "m-3"] and packed["judge"] == endpoint


def test_a_translator_may_be_a_path_but_wording_and_judged_replies_stay():
    said = {"frames": {"en": {"persona": "See /a/m."}}, "judged": {"job": "See /a/m."}}
    models = [{"provider": "vllm", "model": "/a/m"}]
    packed = withheld({"models": models, "survey": {"translated_by": {"fr": "/b/n.gguf"}}, **said})
    assert packed == {"models": [models[0] | {"model": "m"}], "survey": {"translated_by": {"fr": "[path 1]"}}, **said}


def test_a_text_is_found_across_the_chunks_of_a_file(tmp_path):
    (tmp_path / "log").write_bytes(b"x" * (2**20 - 3) + b"secret C:\\\\jo")
    assert found_in(tmp_path / "log", ["secret", "C:\\jo", "absent"]) == {"secret", "C:\\jo"}
