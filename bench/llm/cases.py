"""What is compared. The sizes of the operations are those of a Llama of 8 billion parameters."""

from dataclasses import dataclass

PROMPT_TOKENS = 512


@dataclass(frozen=True)
class Product:
    weights: str
    rows: int
    depth: int
    tokens: int

    def __str__(self) -> str:
        return f"{self.weights} product, {self.rows} by {self.depth}, {self.tokens} tokens"


@dataclass(frozen=True)
class Attention:
    head_size: int
    context: int
    tokens: int
    heads: int = 32
    key_heads: int = 8

    def __str__(self) -> str:
        return f"Flash attention, heads of {self.head_size}, context {self.context}, {self.tokens} tokens"


@dataclass(frozen=True)
class Gemm:
    element: str
    operations: str
    m: int
    n: int
    k: int
    batch: int = 1

    def __str__(self) -> str:
        return (
            f"{self.element} {self.operations}, {self.m} by {self.n} by {self.k}"
            + f", {self.batch} of them" * (self.batch > 1)
        )


OPERATIONS: list[Product | Attention] = [
    *(
        Product(weights, rows, depth, tokens)
        for weights in ("Q4_K", "Q8_0", "f16")
        for tokens in (1, PROMPT_TOKENS)
        for rows, depth in ((4096, 4096), (4096, 14336))
    ),
    *(
        Attention(head_size, context, tokens)
        for tokens in (1, PROMPT_TOKENS)
        for head_size, context in ((64, 1024), (128, 4096))
    ),
]

GEMMS = [
    Gemm(element, *shape)
    for element in ("f64", "f32", "f16", "bf16", "int8")
    for shape in (
        ("NN", 2048, 2048, 2048),
        ("TN", 4096, 512, 4096),
        ("TN", 4096, 16, 4096),
        ("NT", 256, 256, 64, 128),
    )
]
