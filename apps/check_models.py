"""Runs libraries of models on the GPU and on the CPU."""

import copy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = Path("whisper-tiny")
torch.manual_seed(1)


def prepare() -> str:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoModelForCausalLM

    AutoModelForCausalLM.from_pretrained(SMOLLM)
    if not WHISPER.exists():
        TransformersConverter("openai/whisper-tiny", copy_files=["tokenizer.json"]).convert(str(WHISPER))
    return "The models are here."


def generated(model: Any, prompt: torch.Tensor, count: int) -> tuple[list[int], float]:
    options = {"do_sample": False, "output_logits": True, "return_dict_in_generate": True}
    expected = model.generate(prompt, max_new_tokens=count, **options)
    found = model.cuda().generate(prompt.cuda(), max_new_tokens=count, **options)
    torch.testing.assert_close(found.sequences.cpu(), expected.sequences)
    scores = torch.stack(found.logits).cpu(), torch.stack(expected.logits)
    torch.testing.assert_close(*scores, rtol=1e-3, atol=1e-3)
    return found.sequences[0].tolist(), (scores[0] - scores[1]).abs().max().item()


def smollm() -> str:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(SMOLLM)
    model = AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32)
    tokens, error = generated(model, tokenizer("The capital of France is", return_tensors="pt").input_ids, 3)
    return f'"{tokenizer.decode(tokens)}", scores within {error:.0e}'


def deepseek() -> str:
    from transformers import DeepseekV3Config, DeepseekV3ForCausalLM

    widths = {"vocab_size": 256, "hidden_size": 64, "intermediate_size": 96, "moe_intermediate_size": 32}
    layers = {"num_hidden_layers": 3, "first_k_dense_replace": 1}
    attention = {"num_attention_heads": 2, "num_key_value_heads": 2, "kv_lora_rank": 16, "q_lora_rank": 32}
    experts = {"n_routed_experts": 8, "n_group": 2, "topk_group": 1, "num_experts_per_tok": 2}
    config = DeepseekV3Config(**widths, **layers, **attention, **experts, initializer_range=0.1)
    tokens, error = generated(DeepseekV3ForCausalLM(config).eval(), torch.randint(2, 256, (1, 9)), 6)
    return f"{len(tokens)} tokens, scores within {error:.0e}"


def unet() -> str:
    from diffusers import DDIMScheduler, UNet2DConditionModel

    model = UNet2DConditionModel(
        block_out_channels=(32, 64),
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        layers_per_block=1,
        cross_attention_dim=32,
        attention_head_dim=2,
    ).requires_grad_(False)
    scheduler = DDIMScheduler(clip_sample=False)
    scheduler.set_timesteps(10)
    step, latents, text = scheduler.timesteps[5], torch.randn(2, 4, 16, 16), torch.randn(2, 7, 32)

    def denoised(device: str) -> torch.Tensor:
        noise = model.to(device)(latents.to(device), step, text.to(device)).sample
        return scheduler.step(noise, step, latents.to(device)).prev_sample.cpu()

    expected, found = denoised("cpu"), denoised("cuda")
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    return f"within {(found - expected).abs().max():.0e}"


def bitsandbytes() -> str:
    import bitsandbytes as bnb

    plain, rows = torch.nn.Linear(256, 64, bias=False), torch.randn(8, 256)

    def in_int8(values: torch.Tensor) -> torch.Tensor:
        steps = values.half().float().abs().amax(1, keepdim=True) / 127
        return (values.half() / steps).round() * steps

    def results(device: str) -> list[torch.Tensor]:
        nf4 = bnb.nn.Linear4bit(256, 64, bias=False, quant_type="nf4", compute_dtype=torch.float32)
        int8 = bnb.nn.Linear8bitLt(256, 64, bias=False, has_fp16_weights=False)
        for layer in (nf4, int8):
            layer.load_state_dict(plain.state_dict())
            layer.to(device)
        # One row has a kernel of its own. On the CPU, its int8 layer would leave the rows unrounded.
        found = [nf4(each.to(device)) for each in (rows, rows[:1])]
        found.append(int8(rows.cuda()) if device == "cuda" else in_int8(rows) @ in_int8(plain.weight).T)
        trained = copy.deepcopy(plain).to(device)
        optimiser = bnb.optim.Adam8bit(trained.parameters(), lr=0.01)
        # No gradient is near zero, where 8 bits leave the step to the rounding.
        for _ in range(2):
            optimiser.zero_grad()
            trained(rows.abs().to(device)).sum().backward()
            optimiser.step()
        return [each.detach().float().cpu() for each in (*found, trained.weight)]

    found, expected = results("cuda"), results("cpu")
    torch.testing.assert_close(found, expected, rtol=5e-3, atol=5e-3)
    return f"{len(found)} results"


def whisper() -> str:
    import ctranslate2
    import numpy as np
    from faster_whisper import WhisperModel

    seconds = np.arange(32000, dtype=np.float32) / 16000
    sound = 0.3 * np.sin(2 * np.pi * (200 + 300 * seconds) * seconds)

    def heard(device: str) -> tuple[Any, list[int]]:
        model = WhisperModel(str(WHISPER), device=device, compute_type="float32")
        encodings, encode = [], model.encode

        def keep(features: Any) -> Any:
            encodings.append(encode(features))
            return encodings[-1]

        model.encode = keep
        options = {"language": "en", "beam_size": 1, "temperature": 0, "no_speech_threshold": None}
        segments, _ = model.transcribe(sound, max_new_tokens=6, without_timestamps=True, **options)
        tokens = [token for segment in segments for token in segment.tokens]
        return np.array(encodings[0].to_device(ctranslate2.Device.cpu)), tokens

    (found, tokens), (expected, expected_tokens) = heard("cuda"), heard("cpu")
    np.testing.assert_allclose(found, expected, rtol=1e-2, atol=1e-2)
    if not tokens or tokens != expected_tokens:
        sys.exit(f"the tokens are {tokens}, and the CPU's {expected_tokens}")
    return f"{len(tokens)} tokens, encoding within {np.abs(found - expected).max():.0e}"


CHECKS: list[Callable[[], str]] = [prepare, smollm, deepseek, unet, bitsandbytes, whisper]
print({check.__name__: check for check in CHECKS}[sys.argv[1]]())
