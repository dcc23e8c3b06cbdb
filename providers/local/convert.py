"""SmolLM2 from safetensors to an 8-bit GGUF file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from providers.local.extra import require
from providers.types import SetupError

# Part of a converted model's digest, and so of job ids. Change it only if the converted model would answer differently.
RECIPE = "smollm2-q8_0-1"
SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
TENSORS = "model.safetensors"

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


def is_convertible(folder: Path) -> bool:
    """Whether the settings describe a plain Llama chat model with SmolLM2's tokenizer. Needs no tensors."""
    try:
        config, tokenizer, chat = _settings(folder)
        digits, byte_level = tokenizer["pre_tokenizer"]["pretokenizers"]
        return bool(
            config["architectures"] == ["LlamaForCausalLM"]
            and not any(config.get(name) for name in ("rope_scaling", "attention_bias", "mlp_bias", "rope_interleaved"))
            and (digits["type"], digits["individual_digits"], byte_level["type"]) == ("Digits", True, "ByteLevel")
            and tokenizer["model"]["type"] == "BPE"
            and not tokenizer.get("normalizer")
            and isinstance(chat["chat_template"], str)
        )
    except (ValueError, LookupError, TypeError):
        return False


def convert(folder: Path, target: Path) -> None:
    gguf = require("gguf")
    writer = gguf.GGUFWriter(target, "llama")
    try:
        config, tokenizer, chat = _settings(folder)
        _add_shape(writer, config)
        _add_tokenizer(writer, config, tokenizer, chat["chat_template"])
        _add_tensors(writer, config, folder / TENSORS)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except (ValueError, LookupError, TypeError, gguf.QuantError) as error:
        raise SetupError(
            f"The model in {folder} cannot be converted ({type(error).__name__}: {error}). "
            "If the download is damaged, delete it and run again."
        ) from error
    finally:
        writer.close()


def _settings(folder: Path) -> list[Any]:
    return [json.loads((folder / name).read_bytes()) for name in SETTINGS]


def _add_shape(writer: Any, config: dict[str, Any]) -> None:
    writer.add_file_type(require("gguf").LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: Any, config: dict[str, Any], tokenizer: dict[str, Any], template: str) -> None:
    kind = require("gguf").TokenType
    tokens = {number: (text, kind.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = (added["content"], kind.CONTROL if added["special"] else kind.USER_DEFINED)
    ordered = [tokens[number] for number in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([token_kind for _, token_kind in ordered])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)  # the template writes it
    writer.add_chat_template(template)


def _add_tensors(writer: Any, config: dict[str, Any], source: Path) -> None:
    gguf = require("gguf")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    q8 = gguf.GGMLQuantizationType.Q8_0
    for name, values in _read_tensors(source):
        if name.endswith("q_proj.weight"):
            values = _interleave(values, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            values = _interleave(values, config["num_key_value_heads"])
        renamed = names[name.removesuffix(".weight")] + ".weight"
        if values.ndim == 1:
            writer.add_tensor(renamed, values)
        else:
            writer.add_tensor(renamed, gguf.quantize(values, q8), raw_dtype=q8)


def _read_tensors(source: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    with source.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        if header_size > source.stat().st_size:
            raise ValueError("not a safetensors file")
        header = json.loads(file.read(header_size))
        for name in sorted(header.keys() - {"__metadata__"}):
            entry = header[name]
            start, end = entry["data_offsets"]
            file.seek(8 + header_size + start)
            stored = np.frombuffer(file.read(end - start), _STORED_AS[entry["dtype"]]).reshape(entry["shape"])
            if entry["dtype"] == "BF16":  # the upper half of a float32
                yield name, (stored.astype(np.uint32) << 16).view(np.float32)
            else:
                yield name, stored.astype(np.float32)


def _interleave(rows: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).transpose(0, 2, 1, 3).reshape(rows.shape)
