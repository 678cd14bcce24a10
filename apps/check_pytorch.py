"""Runs the same computations on the GPU and on the CPU."""

import copy
import sys
import unittest
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

torch.manual_seed(1)
nn = torch.nn


def on_both(model: Any, compute: Callable[[Any, str], Any], tolerance: float) -> tuple[Any, Any]:
    on_gpu, on_cpu = (compute(copy.deepcopy(model).to(device), device) for device in ("cuda", "cpu"))
    torch.testing.assert_close(on_gpu, on_cpu, rtol=tolerance, atol=tolerance, check_device=False)
    return on_gpu, on_cpu


def with_gradients(model: Any, outputs: Any) -> list[torch.Tensor]:
    tensors = [each for each in tree_leaves(outputs) if getattr(each, "requires_grad", False)]
    sum(each.sin().sum() for each in tensors).backward()
    return [*tensors, *(parameter.grad for parameter in model.parameters())]


def resnet() -> str:
    from transformers import ResNetConfig, ResNetForImageClassification

    sizes = {"depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512], "num_labels": 1000}
    model = ResNetForImageClassification(ResNetConfig(layer_type="basic", **sizes)).eval()
    images = torch.randn(2, 3, 64, 64)
    with torch.no_grad():
        found, expected = on_both(model, lambda own, device: own(images.to(device)).logits, 1e-4)
    return f"1,000 scores within {(found.cpu() - expected).abs().max():.0e}"


def lstm() -> str:
    steps, lengths = torch.randn(6, 4, 10), torch.tensor([6, 4, 4, 1])
    layers = [
        nn.LSTM(10, 24, num_layers=2, bidirectional=True),
        nn.LSTM(10, 16, proj_size=8),
        nn.GRU(10, 12, num_layers=2, bidirectional=True),
        nn.RNN(10, 7, nonlinearity="relu", bias=False),
    ]

    def whole(own: Any, device: str) -> Any:
        return with_gradients(own, own(steps.to(device)))

    def packed(own: Any, device: str) -> Any:
        output, state = own(nn.utils.rnn.pack_padded_sequence(steps.to(device), lengths))
        return with_gradients(own, (output.data, state))

    def aligned(own: Any, device: str) -> Any:
        labels = torch.tensor([1, 2, 2, 3, 4, 1, 5], dtype=torch.int32)
        scores = own(steps.to(device))[0].log_softmax(2)
        return with_gradients(own, nn.functional.ctc_loss(scores, labels, [6] * 4, [3, 2, 1, 1]))

    for layer in layers:
        for compute in (whole, packed, aligned):
            on_both(layer, compute, 2e-4)
    return f"{len(layers)} networks"


def losses(half: bool) -> str:
    initial = nn.Sequential(
        nn.Conv2d(3, 8, 3),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.Conv2d(8, 8, 3, stride=2, padding=1, groups=2),
        nn.Flatten(2),
        nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True),
        nn.Flatten(),
        nn.Linear(128, 4),
    )
    images, labels = torch.randn(8, 3, 10, 10), torch.arange(8) % 4

    def steps(model: Any, device: str) -> list[float]:
        optimiser = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
        is_mixed = half and device == "cuda"
        scaler = torch.amp.GradScaler(init_scale=256, enabled=is_mixed)
        found = []
        for _ in range(3):
            optimiser.zero_grad()
            with torch.autocast("cuda", enabled=is_mixed):
                loss = nn.functional.cross_entropy(model(images.to(device)), labels.to(device))
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
            found.append(loss.item())
        return found

    on_gpu, on_cpu = on_both(initial, steps, 3e-3 if half else 5e-5)
    return f"loss {on_gpu[0]:.4f} to {on_gpu[-1]:.4f}, CPU {on_cpu[-1]:.4f}"


def compiled() -> str:
    model = nn.Sequential(nn.Conv1d(4, 8, 3), nn.GELU(), nn.LayerNorm(30), nn.Linear(30, 16), nn.Softmax(-1))
    signal = torch.randn(2, 4, 32)

    def compute(own: Any, device: str) -> Any:
        return with_gradients(own, (torch.compile(own) if device == "cuda" else own)(signal.to(device)))

    return f"{len(on_both(model, compute, 1e-4)[0])} tensors"


def scaled_product(values: torch.Tensor) -> torch.Tensor:
    narrow, half = values.to(torch.float8_e4m3fn), torch.tensor(0.5, device=values.device)
    if not values.is_cuda:
        return narrow.float() @ narrow.float().T / 4
    return torch._scaled_mm(narrow, narrow.T, half, half, out_dtype=torch.float32)


def operations() -> str:
    # With the tolerance that each one's type allows.
    expressions: list[tuple[float, Callable[[torch.Tensor], torch.Tensor]]] = [
        (1e-2, lambda a: a.half() @ a.half().T),
        (5e-2, lambda a: a.bfloat16()[0] @ a.bfloat16()[1]),
        (1e-4, scaled_product),
        (1e-2, lambda a: nn.functional.scaled_dot_product_attention(*[a[None, None].half()] * 3)),
        (0, lambda a: a.sort().indices),
        (1e-4, lambda a: torch.fft.rfft2(a)),
        (1e-4, lambda a: torch.linalg.qr(a.reshape(8, 16, 16)).R),
        (1e-4, lambda a: torch.linalg.svdvals(a)),
        (1e-4, lambda a: (a.relu().to_sparse_csr() @ a.T.relu().to_sparse_csr()).to_dense()),
    ]
    values = torch.randn(32, 64)
    for tolerance, expression in expressions:
        found, expected = expression(values.cuda()).cpu(), expression(values)
        torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)
    return f"{len(expressions)} expressions"


def defaults() -> str:
    queries = torch.randn(1, 2, 8, 128, requires_grad=True)

    def attend(_: Any, device: str) -> Any:
        output = nn.functional.scaled_dot_product_attention(*[queries.to(device)] * 3)
        return output, torch.autograd.grad(output.sin().sum(), queries)

    on_both(nn.Identity(), attend, 1e-3)
    with unittest.TestCase().assertRaises(torch.OutOfMemoryError):
        torch.empty(1 << 40, device="cuda")
    with torch.profiler.profile() as profile:
        queries.cuda().cumsum(3).cpu()
    times = {event.key: event.device_time_total for event in profile.key_averages()}
    if not times["aten::cumsum"] > 0:
        sys.exit("the profiler gives cumsum no time on the GPU")
    return "3 cases"


CHECKS: dict[str, Callable[[], str]] = {
    "resnet": resnet,
    "lstm": lstm,
    "train": lambda: losses(False),
    "autocast": lambda: losses(True),
    "compile": compiled,
    "operations": operations,
    "defaults": defaults,
}
print(CHECKS[sys.argv[1]]())
