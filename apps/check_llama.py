"""Runs llama.cpp's own programs with every layer on the GPU, and compares them with its CPU back end."""

import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

import gguf
import huggingface_hub
import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The capital of France is"
# llama-perplexity wants twice its context, and scores the second half of each chunk.
TEXT = (
    "The sun rises in the east and sets in the west. There are seven days in a week, and there are twelve "
    "months in a year. Water freezes at zero degrees Celsius and boils at one hundred degrees Celsius. "
    "The Earth moves around the Sun, and the Moon moves around the Earth. Plants use the energy of sunlight "
    "to turn water and carbon dioxide into sugar and oxygen. The heart pumps blood through the body, and the "
    "lungs take in oxygen from the air. A triangle has three sides, and a square has four equal sides. The "
    "Pacific Ocean is the largest ocean in the world, and Mount Everest is the highest mountain. "
) * 3
CONTEXT = 128


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def convert(output: Path) -> None:
    """llama.cpp's own converter needs PyTorch, which is larger than all the applications together."""
    files = ("config.json", "tokenizer.json", "model.safetensors")
    folder = [Path(huggingface_hub.hf_hub_download(MODEL, file, local_dir="model")) for file in files][
        0
    ].parent
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(writer, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    data = (folder / "model.safetensors").read_bytes()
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
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def prepare() -> None:
    partial = Path("partial.gguf")
    if not Path("F16.gguf").exists():
        convert(partial)
        partial.rename("F16.gguf")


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


def check_perplexity(model: str, flash_attention: str) -> str:
    arguments = ["-m", model, "-p", TEXT, "--chunks", "1", "-fa", flash_attention]
    arguments += ["-c", str(CONTEXT), "-b", str(CONTEXT)]
    results = on_both("llama-perplexity", arguments)
    found, expected = (float(re.findall(r"PPL = (\S+)", each.stderr + each.stdout)[0]) for each in results)
    finding = f"{found:.3f}, CPU {expected:.3f}"
    if not abs(found / expected - 1) <= 0.01:
        sys.exit(finding)
    return finding


def main(check: str) -> None:
    if check == "prepare":
        return prepare()
    quantisation, kind = check.split("-")
    model = f"{quantisation}.gguf"
    if not Path(model).exists():
        # Not in prepare(), because even this program needs a libcuda.
        quantise = ["llama-quantize", "F16.gguf", "partial.gguf", quantisation]
        subprocess.run(quantise, stdout=sys.stderr, check=True)
        Path("partial.gguf").rename(model)
    print(check_text(model) if kind == "text" else check_perplexity(model, kind))


main(sys.argv[1])
