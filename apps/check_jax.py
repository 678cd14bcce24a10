"""Runs the same computations on JAX's default device, which must be the GPU, and on the CPU."""

import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

random = np.random.default_rng(1)


def normal(*shape: int) -> Any:
    return random.normal(size=shape).astype(np.float32)


def on_both(compute: Callable[[], Any], tolerance: float) -> tuple[Any, Any]:
    found = np.array(compute())
    with jax.default_device(jax.devices("cpu")[0]):
        expected = np.array(compute())
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    return found, expected


def operations() -> str:
    a = normal(32, 32)
    # A product's default precision is TF32's.
    expressions: list[tuple[float, Callable[[], Any]]] = [
        (3e-2, lambda: jnp.dot(a, a.T)),
        (1e-5, lambda: jax.jit(lambda x: jax.nn.softmax(jnp.tanh(x)).cumsum(0))(a)),
        (0, lambda: jnp.argsort(a)),
        (1e-4, lambda: jnp.fft.rfft2(a)),
        (1e-4, lambda: jnp.linalg.solve(a + 10 * np.eye(32), a)),
        (1e-4, lambda: jnp.linalg.eigvalsh(a + a.T)),
        (1e-5, lambda: jax.random.normal(jax.random.key(1), (100,))),
    ]
    for tolerance, expression in expressions:
        on_both(expression, tolerance)
    return f"{len(expressions)} expressions"


def train() -> str:
    initial = [0.3 * normal(8, 3, 3, 3), 0.1 * normal(8), 0.2 * normal(8, 8, 3, 3), 0.2 * normal(8, 4)]
    images, labels = normal(8, 3, 10, 10), np.eye(4)[np.arange(8) % 4]

    def loss(weights: list[Any]) -> Any:
        first, bias, second, last = weights
        hidden = jax.nn.relu(jax.lax.conv(images, first, (1, 1), "SAME") + bias[:, None, None])
        pooled = jnp.tanh(jax.lax.conv(hidden, second, (2, 2), "VALID")).mean((2, 3))
        return -(labels * jax.nn.log_softmax(pooled @ last)).sum(1).mean()

    def losses() -> list[float]:
        weights, found = initial, []
        step = jax.jit(jax.value_and_grad(loss))
        for _ in range(3):
            value, gradients = step(weights)
            weights = [weight - 0.5 * gradient for weight, gradient in zip(weights, gradients, strict=True)]
            found.append(float(value))
        return found

    found, expected = on_both(losses, 1e-3)
    return f"loss {found[0]:.4f} to {found[-1]:.4f}, CPU {expected[-1]:.4f}"


if jax.default_backend() != "gpu":
    sys.exit("JAX chose the CPU")
print({"operations": operations, "train": train}[sys.argv[1]]())
