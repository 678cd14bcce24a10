"""Runs llama.cpp's own programs with every layer on the GPU, and compares them with its CPU back end."""

import json
import os
import pydoc_data.topics
import re
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import huggingface_hub
import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = Path("model")
PROMPT = "The capital of France is"
# English that every Python has. The second half of each chunk is scored. Quantised products round their
# activations, so each token's score is noisy: over 63 tokens, right results differ by 1 or 2%.
TEXT = " ".join(pydoc_data.topics.topics["execmodel"].split())
CONTEXT = 256
CHUNKS = 4


def add_tokenizer(writer: gguf.GGUFWriter) -> None:
    tokenizer = json.loads((FILES / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    gguf.SpecialVocab(FILES, load_merges=True).add_to_gguf(writer)


def start_model(output: Path, config: dict[str, Any]) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(writer)
    return writer


def finish_model(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def convert(output: Path) -> None:
    """llama.cpp's own converter needs PyTorch, which is larger than all the applications together."""
    for file in ("config.json", "tokenizer.json", "model.safetensors"):
        huggingface_hub.hf_hub_download(MODEL, file, local_dir=FILES)
    config = json.loads((FILES / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = start_model(output, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    data = (FILES / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, tensor in json.loads(data[8:start]).items():
        if name == "__metadata__":
            continue
        shape = tensor["shape"]
        bfloat16 = np.frombuffer(data, np.uint16, np.prod(shape), start + tensor["data_offsets"][0])
        values = (bfloat16.astype(np.uint32) << 16).view(np.float32).reshape(shape)
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows, where the original rotates each head's two halves.
            values = values.reshape(count, 2, -1, shape[1]).swapaxes(1, 2).reshape(shape)
        stored = values if len(shape) == 1 else values.astype(np.float16)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored)
    finish_model(writer)


def invent_wide_heads(output: Path) -> None:
    """One random layer, whose output comes from its attention. SmolLM2's heads fit in shared memory."""
    heads, shared_heads, head_size, inner = 2, 1, 256, 256
    width = heads * head_size
    config = json.loads((FILES / "config.json").read_text())
    config |= {"num_hidden_layers": 1, "hidden_size": width, "intermediate_size": inner}
    config |= {"num_attention_heads": heads, "num_key_value_heads": shared_heads}
    writer = start_model(output, config)
    random = np.random.default_rng(1)
    matrices = {
        "token_embd": (config["vocab_size"], width, 2),
        "blk.0.attn_q": (width, width, 2),
        "blk.0.attn_k": (shared_heads * head_size, width, 1),
        "blk.0.attn_v": (shared_heads * head_size, width, 1),
        "blk.0.attn_output": (width, width, 30),
        "blk.0.ffn_gate": (inner, width, 1),
        "blk.0.ffn_up": (inner, width, 1),
        "blk.0.ffn_down": (width, inner, 1),
    }
    for name, (rows, columns, gain) in matrices.items():
        values = random.standard_normal((rows, columns), np.float32) * gain / columns**0.5
        writer.add_tensor(f"{name}.weight", values.astype(np.float16))
    for name in ("blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    finish_model(writer)


def prepare() -> None:
    partial = Path("partial.gguf")
    for name, make in (("F16.gguf", convert), ("wide.gguf", invent_wide_heads)):
        if not Path(name).exists():
            make(partial)
            partial.rename(name)


class Output(NamedTuple):
    stdout: str
    stderr: str


def run(program: str, arguments: list[str], on_gpu: bool) -> Output:
    environment = os.environ | {"GGML_NO_BACKTRACE": "1"} | ({} if on_gpu else {"CUDA_VISIBLE_DEVICES": ""})
    command = [program, *arguments, "-ngl", "99" if on_gpu else "0", "-t", "1", "--no-warmup", "--fit", "off"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    print(result.stderr, result.stdout, file=sys.stderr)
    if result.returncode != 0:
        causes = re.findall(r"^(?:transom|CUDA error): .*", result.stderr, re.MULTILINE)
        sys.exit("; ".join(causes[-2:]) or f"{program} ended with status {result.returncode}")
    if on_gpu and not re.search(r"offloaded (\d+)/\1 layers", result.stderr):
        sys.exit("not every layer was on the GPU")
    return Output(result.stdout, result.stderr)


def on_both(program: str, arguments: list[str]) -> tuple[Output, Output]:
    """The CPU's answer is kept for the next GPU."""
    kept = Path(f"cpu-{zlib.crc32(str([program, *arguments]).encode()):08x}.json")
    on_gpu = run(program, arguments, on_gpu=True)
    if not kept.exists():
        kept.write_text(json.dumps(run(program, arguments, on_gpu=False)))
    return on_gpu, Output(*json.loads(kept.read_text()))


def check_text(model: str) -> str:
    arguments = ["-m", model, "-p", PROMPT, "-n", "3", "-c", "256", "--temp", "0", "-no-cnv"]
    text, expected = (each.stdout.strip() for each in on_both("llama-completion", arguments))
    if text != expected or len(text) <= len(PROMPT):
        sys.exit(f"{text!r}, but the CPU gives {expected!r}")
    return json.dumps(text)


def check_perplexity(model: str, *options: str) -> tuple[str, int]:
    """Also counts the warnings about shared memory."""
    arguments = ["-m", model, "-p", TEXT, *options]
    results = on_both("llama-perplexity", arguments)
    found, expected = (float(re.findall(r"PPL = (\S+)", each.stderr + each.stdout)[0]) for each in results)
    finding = f"{found:.3f}, CPU {expected:.3f}"
    if not abs(found / expected - 1) <= 0.01:
        sys.exit(finding)
    return finding, results[0].stderr.count("the rest lies in global memory")


def check_shared_memory() -> str:
    finding, warnings = check_perplexity(
        "wide.gguf", "-fa", "on", "--chunks", "1", "-c", "32", "-b", "32", "-ub", "4"
    )
    if warnings != 1:
        sys.exit(f"{finding}, with {warnings} warnings about shared memory")
    return f"{finding}, one warning"


def main(check: str) -> None:
    if check == "prepare":
        return prepare()
    if check == "shared-memory":
        return print(check_shared_memory())
    quantisation, kind = check.split("-")
    model = f"{quantisation}.gguf"
    if not Path(model).exists():
        # Not in prepare(), because even this program needs a libcuda.
        quantise = ["llama-quantize", "F16.gguf", "partial.gguf", quantisation]
        subprocess.run(quantise, stdout=sys.stderr, check=True)
        Path("partial.gguf").rename(model)
    options = ["-fa", kind, "--chunks", str(CHUNKS), "-c", str(CONTEXT), "-b", str(CONTEXT)]
    print(check_text(model) if kind == "text" else check_perplexity(model, *options)[0])


main(sys.argv[1])
