"""Random C++ expressions that have no side effects, and one defined value whatever their operands are."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

INTEGERS = ("u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64")
FLOATS = ("f32", "f64")
# Weighted as in real programs.
TYPES = (*INTEGERS, *FLOATS, "u32", "u32", "s32", "s32", "u64", "f32", "f32")

# T is the result's type, and U the unsigned type in which arithmetic on it wraps round. A and B stand for
# operands of type T, X and Y for operands of type U, K for a constant, and a type's name for one of it.
INTEGER_FORMS = (
    *(f"{{X}} {operator} {{Y}}" for operator in "++--**&|^^"),
    "{X} * {Y} + {Z}",
    "~{X}",
    "0 - {X}",
    "{X} << ({u32} & {mask})",
    "{A} >> ({u32} & {mask})",
    "{X} << {count}",
    "{A} >> {count}",
    "{X} >> {count} & {K}",
    "quotient<{T}>({A}, {B})",
    "modulo<{T}>({A}, {B})",
    "quotient<{T}>({A}, {K})",
    "modulo<{T}>({A}, {K})",
    "__popcll({X})",
    "__clz({u32})",
    "__ffsll({X})",
    "__brev({u32})",
    "__umulhi({u32}, {u32})",
    "__mul64hi({s64}, {s64})",
    "__byte_perm({u32}, {u32}, {u32} & 0x7777)",
    "s64({s32}) * {s32}",
    # Wide products and sums, narrowed and then divided or shifted.
    "modulo<s32>(s32(u64({u32}) * {u16} + {u32} + {K}), {s32})",
    "quotient<s32>(s32(u32({u64} * {u64}) + {K}), {s32})",
    "quotient<{T}>({T}({u64} + u64({u16}) * {u8}), {B})",
    "modulo<{T}>({T}(u64(s64({s32}) * {s16}) + {u64}), {K})",
    "s32(u64({u32}) * {u32} + {u64}) >> ({u32} & 31)",
    "{T}({u64} * {u32} + {K}) >> {count}",
    "(u64({u32}) * {u32} + {u32}) >> {count}",
    "truncated<{T}>({f32})",
    "truncated<{T}>({f64})",
    "bits_of({f32})",
    "bits_of({f64})",
)
FLOAT_FORMS = (
    *(f"{{A}} {operator} {{B}}" for operator in "++--**/"),
    "{A} * {B} + {C}",
    "fma({A}, {B}, {C})",
    "sqrt(fabs({A}))",
    "-{A}",
    *(f"{function}({{A}})" for function in ("fabs", "floor", "ceiling", "trunc", "rint")),
    # C leaves open which zero these return, and adding one drops its sign.
    "fmin({A}, {B}) + 0",
    "fmax({A}, {B}) + 0",
    "{T}_from({u64})",
    "{f32}",
    "{f64}",
)
COMPARISONS = ("<", "<=", ">", ">=", "<", ">", "==", "!=")


@dataclass(frozen=True)
class Array:
    """Memory that may be accessed here. `index` makes an index within bounds from any u32."""

    name: str
    type: str
    index: str
    is_writable: bool = True


@dataclass
class Values:
    """What an expression may read."""

    variables: dict[str, str] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    arrays: list[Array] = field(default_factory=list)


class Holes(dict[str, str]):
    """For str.format_map: fills each hole when it is reached, so that no two are alike."""

    def __init__(self, fill: Callable[[str], str]) -> None:
        self.fill = fill

    def __missing__(self, name: str) -> str:
        return self.fill(name)


class Expressions:
    def __init__(self, random: Random, values: Values) -> None:
        self.random = random
        self.values = values

    def constant(self, kind: str) -> str:
        if kind in FLOATS:
            scale = 2.0 ** self.random.choice((0, 0, 0, 8, 30, -20, -130))
            value = self.random.choice((0.0, 0.5, 1.0, -1.0, 2.0, 3.0, self.random.uniform(-4, 4) * scale))
            return f"{kind}({value.hex()})"
        bits = int(kind[1:])
        power = 1 << self.random.randrange(bits)
        small = self.random.randrange(-4, 40)
        number = self.random.choice((small, small, power, power - 1, self.random.getrandbits(bits)))
        return f"{kind}({number % (1 << bits):#x}u)"

    def element(self, array: Array, depth: int) -> str:
        return f"{array.name}[{array.index.format(self.of('u32', depth))}]"

    def leaf(self, kind: str) -> str:
        if self.random.random() < 0.12:
            return self.constant(kind)
        readable = {**self.values.variables, **self.values.constants}
        if self.values.arrays and self.random.random() < 0.2:
            array = self.random.choice(self.values.arrays)
            return convert(self.element(array, 0), array.type, kind)
        alike = [name for name, other in readable.items() if other == kind]
        name = self.random.choice(alike if alike and self.random.random() < 0.6 else list(readable))
        return convert(name, readable[name], kind)

    def of(self, kind: str, depth: int) -> str:
        """An expression of exactly this type, which can stand as any operator's operand."""
        if depth <= 0 or self.random.random() < 0.15:
            return self.leaf(kind)
        unsigned = "u64" if kind.endswith("64") else "u32"

        def fill(hole: str) -> str:
            match hole:
                case "T":
                    return kind
                case "K":
                    return self.constant(kind)
                case "mask":
                    return str(int(unsigned[1:]) - 1)
                case "count":
                    return str(self.random.randrange(int(unsigned[1:])))
                case "A" | "B" | "C":
                    return self.of(kind, depth - 1)
                case "X" | "Y" | "Z":
                    return convert(self.of(kind, depth - 1), kind, unsigned)
            return self.of(hole, depth - 1)

        choice = self.random.random()
        if choice < 0.08:
            return f"({self.condition(depth - 1)} ? {fill('A')} : {fill('B')})"
        if choice < 0.13:
            a, b = self.leaf(kind), self.leaf(kind)
            return f"({a} < {b} ? {a} : {b})"
        if choice < 0.22:
            return f"{kind}({self.of(self.random.choice(INTEGERS), depth - 1)})"
        form = self.random.choice(FLOAT_FORMS if kind in FLOATS else INTEGER_FORMS)
        return f"{kind}({form.format_map(Holes(fill))})"

    def condition(self, depth: int) -> str:
        choice = self.random.random()
        if depth > 0 and choice < 0.25:
            operator = self.random.choice(("&&", "||", "!=", "&& !"))
            return f"({self.condition(depth - 1)} {operator} {self.condition(depth - 1)})"
        if choice < 0.6:
            return f"(({self.of('u32', depth)} & {self.random.choice((1, 2, 3, 4, 6, 32))}) == 0)"
        kind = self.random.choice(TYPES)
        # GCC takes "if (f32(fma(f32(x), f32(x))) ..." for a declaration.
        return f"(+{self.of(kind, depth)} {self.random.choice(COMPARISONS)} {self.leaf(kind)})"


def convert(expression: str, source: str, target: str) -> str:
    if source == target:
        return expression
    if source in FLOATS and target in INTEGERS:
        return f"{target}(bits_of({expression}))"
    return f"{target}({expression})"
