"""Runs the same computations on the GPU and on the CPU."""

import copy
import sys
from collections.abc import Callable

import torch

torch.backends.cudnn.enabled = False
torch.manual_seed(1)
nn = torch.nn


def train() -> str:
    initial = nn.Sequential(
        nn.Conv2d(3, 8, 3),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(2),
        nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True),
        nn.Flatten(),
        nn.Linear(128, 4),
    )
    images, labels = torch.randn(8, 3, 10, 10), torch.arange(8) % 4

    def losses(device: str) -> list[float]:
        model = copy.deepcopy(initial).to(device)
        optimiser = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
        found = []
        for _ in range(3):
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(model(images.to(device)), labels.to(device))
            loss.backward()
            optimiser.step()
            found.append(loss.item())
        return found

    on_gpu, on_cpu = losses("cuda"), losses("cpu")
    torch.testing.assert_close(on_gpu, on_cpu, rtol=1e-4, atol=0)
    return f"loss {on_gpu[0]:.4f} to {on_gpu[-1]:.4f}, CPU {on_cpu[-1]:.4f}"


def operations() -> str:
    # With the tolerance that each one's type allows.
    expressions: list[tuple[float, Callable[[torch.Tensor], torch.Tensor]]] = [
        (1e-2, lambda a: a.half() @ a.half().T),
        (5e-2, lambda a: a.bfloat16()[0] @ a.bfloat16()[1]),
        (1e-2, lambda a: nn.functional.scaled_dot_product_attention(*[a[None, None].half()] * 3)),
        (0, lambda a: a.sort().indices),
        (1e-4, lambda a: torch.fft.rfft2(a)),
        (1e-4, lambda a: torch.linalg.qr(a.reshape(8, 16, 16)).R),
        (1e-4, lambda a: torch.linalg.svdvals(a)),
    ]
    values = torch.randn(32, 64)
    for tolerance, expression in expressions:
        found, expected = expression(values.cuda()).cpu(), expression(values)
        torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)
    return f"{len(expressions)} expressions"


print({"train": train, "operations": operations}[sys.argv[1]]())
