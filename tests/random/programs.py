"""Random CUDA programs, each decided by its seed, that end and have no undefined behaviour or races.

A kernel is a series of phases with a barrier before each, under control flow that the whole block shares.
Inside a phase threads diverge freely, and each array that they share is used in one way only: every thread
keeps to a slot of its own, or all only read it, or all apply one commutative atomic operation to it.
Everything that a thread computes ends in its hash.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from expressions import FLOATS, TYPES, Array, Expressions, Values, convert
from groups import GroupWork
from statements import Lines, braced

INPUT = Array("in", "u32", "{} % kInputWords", is_writable=False)
COMMON_ARRAYS = ("tile", "table", "scratch")
COMMON_INDEX = "{} % (blockDim.x * kSlotWords)"
PERMUTATIONS = ("tid", "blockDim.x - 1 - tid", "(tid + 37) % blockDim.x", "tid ^ 21", "tid * 5 % blockDim.x")
ATOMICS = ("atomicAdd", "atomicXor", "atomicOr", "atomicMax")
MAX_NESTING = 3


@dataclass(frozen=True)
class Place:
    """What a statement may do where it stands."""

    values: Values
    slots: tuple[str, ...]  # Pointers to kSlotWords words that only this thread uses.
    callees: tuple[str, ...]
    atomics: tuple[tuple[str, str], ...] = ()
    jumps: tuple[str, ...] = ()
    nesting: int = 0

    def inside(self, *jumps: str, counter: str | None = None) -> "Place":
        constants = self.values.constants | ({counter: "u32"} if counter else {})
        values = replace(self.values, constants=constants)
        return replace(self, values=values, jumps=self.jumps + jumps, nesting=self.nesting + 1)


def hashed(name: str, kind: str) -> str:
    return f"hash = mix(hash, {f'bits_of({name})' if kind in FLOATS else name});"


class Program:
    bounds = ""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.random = Random(seed)
        self.numbers = count()
        self.budget = 0
        self.counters: list[str] = []

    def name(self, stem: str) -> str:
        return f"{stem}{next(self.numbers)}"

    def expression(self, place: Place, kind: str, depth: int = 2) -> str:
        return Expressions(self.random, place.values).of(kind, depth)

    def condition(self, place: Place) -> str:
        return Expressions(self.random, place.values).condition(1)

    def counter(self) -> str:
        """Declared at the top of the function, so that no jump passes its declaration."""
        self.counters.append(self.name("i"))
        return self.counters[-1]

    def assignment(self, place: Place) -> Lines:
        name, kind = self.random.choice(list(place.values.variables.items()))
        return [f"{name} = {self.expression(place, kind)};", hashed(name, kind)][: self.random.choice((1, 2))]

    def store(self, place: Place) -> Lines:
        array = self.random.choice([array for array in place.values.arrays if array.is_writable])
        element = Expressions(self.random, place.values).element(array, 1)
        return [f"{element} = {self.expression(place, array.type, 1)};"]

    def atomic(self, place: Place) -> Lines:
        if not place.atomics:
            return self.assignment(place)
        function, array = self.random.choice(place.atomics)
        index = COMMON_INDEX.format(self.expression(place, "u32", 1))
        return [f"{function}(&{array}[{index}], {self.expression(place, 'u32', 1)});"]

    def either(self, place: Place, choices: tuple[str, ...], chance: float) -> str:
        first, second = self.random.choice(choices), self.random.choice(choices)
        if first == second or self.random.random() > chance:
            return first
        return f"({self.condition(place)} ? {first} : {second})"

    def call(self, place: Place) -> Lines:
        if not place.callees:
            return self.assignment(place)
        operands = ", ".join(self.expression(place, kind, 1) for kind in ("u32", "s64", "f32"))
        callee, slot = self.either(place, place.callees, 0.3), self.either(place, place.slots, 0.6)
        return [f"hash = {callee}(hash, in, {slot}, {operands}, 2);"]

    def jump(self, place: Place) -> Lines:
        if not place.jumps:
            return self.assignment(place)
        return [f"if {self.condition(place)} {self.random.choice(place.jumps)}"]

    def branch(self, place: Place) -> Lines:
        lines = braced(f"if {self.condition(place)}", self.block(place.inside()))
        return lines + braced("else", self.block(place.inside())) if self.random.random() < 0.5 else lines

    def switch(self, place: Place) -> Lines:
        body: Lines = []
        for label in [
            *(f"case {n}" for n in self.random.sample(range(6), self.random.randint(2, 4))),
            "default",
        ]:
            body += braced(f"{label}:", self.block(place.inside("break;"), 1))
            body += ["break;"] if self.random.random() < 0.7 else []
        return braced(f"switch (+{self.expression(place, 'u32', 1)} % 6)", body)

    def loop(self, place: Place) -> Lines:
        i = self.counter()
        limit = self.random.choice((f"{self.expression(place, 'u32', 1)} % 5",) * 3 + ("3",))
        inner = place.inside("break;", "continue;", counter=i)
        body = self.block(inner)
        choice = self.random.random()
        if choice < 0.2:
            return [f"{i} = 0;", *braced("do", body, f" while (++{i} < 4 && {self.condition(inner)});")]
        if choice < 0.35:  # A second way in makes the loop irreducible.
            entry = self.name("entry")
            start = [f"{i} = 0;", f"if {self.condition(place)} goto {entry};"]
            return start + braced(
                f"for (; {i} < {limit}; ++{i})", [*body, f"{entry}:;", *self.block(inner, 1)]
            )
        return braced(f"for ({i} = 0; {i} < {limit}; ++{i})", body)

    def skippable(self, place: Place) -> Lines:
        end = self.name("end")
        inner = replace(place, jumps=(*place.jumps, f"goto {end};", f"goto {end};"))
        return [*self.loop(inner), *self.jump(inner), *self.assignment(inner), f"{end}:;"]

    def retry(self, place: Place) -> Lines:
        """An outer loop that does nothing after its inner one, and ends by what that finds."""
        i, j, end = self.counter(), self.counter(), self.name("end")
        outer = place.inside(counter=i)
        # An enclosing loop's `break` or `continue` would bind to the inner loop and skip the only way out.
        jumps = tuple(jump for jump in outer.jumps if jump not in ("break;", "continue;"))
        inner = replace(outer, jumps=jumps).inside(counter=j)
        leave = f"if ({i} > 2 || {self.condition(inner)}) goto {end};"
        body = [*self.block(inner, 1), leave, *self.assignment(inner)]
        loop = braced("do", body, f" while (++{j} < 4 && {self.condition(inner)});")
        return [
            f"{i} = 0;",
            *braced("for (;;)", [f"++{i}, {j} = 0;", *self.assignment(outer), *loop]),
            f"{end}:;",
        ]

    def block(self, place: Place, most: int = 3) -> Lines:
        kinds: dict[Callable[[Place], Lines], int] = {
            self.assignment: 8,
            self.store: 3,
            self.atomic: 1,
            self.call: 2,
            self.jump: 4,
        }
        nested = {self.branch: 5, self.loop: 5, self.switch: 1, self.skippable: 1, self.retry: 1}
        lines: Lines = []
        for _ in range(self.random.randint((most + 1) // 2, most)):
            self.budget -= 1
            may_nest = place.nesting < MAX_NESTING and self.budget > 0
            weights = kinds | nested if may_nest else kinds
            lines += self.random.choices(list(weights), list(weights.values()))[0](place)
        return lines

    def declare(self, values: Values, variables: int) -> tuple[Lines, Lines]:
        """Adds variables and a local array to `values`. Returns the lines that set and that hash them."""
        start: Lines = []
        end: Lines = []
        expressions = Expressions(self.random, values)
        for _ in range(variables):
            name, kind = self.name("v"), self.random.choice(TYPES)
            index = f"u32(hash) + {self.random.randrange(99)}" if self.random.random() < 0.8 else "in[1]"
            word = f"in[{INPUT.index.format(f'({index})')}]"
            start.append(f"{kind} {name} = {f's32({word})' if kind in FLOATS else f'{word} * 0x100000001u'};")
            end.append(hashed(name, kind))
            values.variables[name] = kind
        name, kind, length = (
            self.name("local"),
            self.random.choice(TYPES),
            self.random.choice((2, 3, 5, 8, 19)),
        )
        every = f"for (u32 k = 0; k < {length}; ++k)"
        first = convert(f"({expressions.leaf('u32')} + k)", "u32", kind)
        start += [f"{kind} {name}[{length}];", f"{every} {name}[k] = {first};"]
        end.append(hashed(f"{name}[{expressions.leaf('u32')} % {length}]", kind))
        values.arrays.append(Array(name, kind, f"{{}} % {length}"))
        return start, end

    def counter_declarations(self) -> Lines:
        counters, self.counters = self.counters, []
        return [f"u32 {name} = 0;" for name in counters]

    def function(self, name: str, callees: tuple[str, ...]) -> Lines:
        values = Values({"a": "u32", "b": "s64", "c": "f32"}, {"hash": "u64"})
        values.arrays += [INPUT, Array("slot", "u32", "{} % kSlotWords")]
        start, end = self.declare(values, 1)
        self.budget = 3
        body = self.block(Place(values, ("slot",), callees, jumps=("return hash + a;",), nesting=1))
        if self.random.random() < 0.1:
            body.append(f"if (depth > a % 2) hash ^= {name}(hash + 1, in, slot, hash, b, c, depth - 1);")
        head = (
            f"__device__ {self.random.choice(('', '__noinline__ '))}"
            f"u64 {name}(u64 hash, const u32* in, u32* slot, u32 a, s64 b, f32 c, u32 depth)"
        )
        end += [hashed("a + u64(b)", "u64"), hashed("c", "f32"), "return hash;"]
        return braced(head, start + self.counter_declarations() + body + end)

    def phase(self, place: Place) -> Lines:
        arrays, slots, atomics = list(place.values.arrays), list(place.slots), []
        for name in COMMON_ARRAYS:
            use = self.random.choice(("own", "own", "read", "read", "atomic"))
            if use == "own":
                slots.append(f"({name} + ({self.random.choice(PERMUTATIONS)}) * kSlotWords)")
                arrays.append(Array(slots[-1], "u32", "{} % kSlotWords"))
                arrays.append(Array(f"((u8*){slots[-1]})", "u8", "{} % (4 * kSlotWords)"))
            elif use == "read":
                arrays.append(Array(name, "u32", COMMON_INDEX, is_writable=False))
            else:
                atomics.append((self.random.choice(ATOMICS), name))
        values = replace(place.values, arrays=arrays)
        self.budget = 5
        inner = replace(place, values=values, slots=tuple(slots), atomics=tuple(atomics))
        return ["__syncthreads();", *self.block(inner)]

    def collective(self, place: Place) -> Lines:
        value, lane = self.expression(place, "u32", 1), self.random.randrange(32)
        calls = (
            f"__shfl_sync(~0u, {value}, {self.expression(place, 'u32', 0)} % 32)",
            f"__shfl_xor_sync(~0u, {value}, {lane})",
            f"__shfl_down_sync(~0u, {value}, {lane})",
            f"__ballot_sync(~0u, {self.condition(place)})",
            f"__syncthreads_count({self.condition(place)})",
        )
        return [hashed(self.random.choice(calls), "u32")]

    def group_work(self, place: Place) -> Lines:
        self.budget = 1
        expressions = Expressions(self.random, place.values)
        return GroupWork(
            self.random, expressions, lambda: self.block(place.inside(), 1), self.counter
        ).lines()

    def stage(self, place: Place, uniform: Expressions) -> Lines:
        """A phase, perhaps under a loop or a condition that the whole block shares."""
        choice = self.random.random()
        body = self.phase(place) + (self.collective(place) if self.random.random() < 0.4 else [])
        body += self.group_work(place) if self.random.random() < 0.3 else []
        if choice < 0.3:
            i = self.counter()
            return braced(f"for ({i} = 0; {i} <= {uniform.of('u32', 1)} % 3; ++{i})", body)
        return braced(f"if {uniform.condition(1)}", body) if choice < 0.45 else body

    def stages(self, place: Place, uniform: Expressions) -> Lines:
        return [line for _ in range(self.random.randint(1, 2)) for line in self.stage(place, uniform)]

    def kernel(self, callees: tuple[str, ...]) -> Lines:
        uniform = Expressions(self.random, Values({}, {"blockIdx.x": "u32", "in[0]": "u32"}, [INPUT]))
        values = Values({}, {"tid": "u32", "hash": "u64", "common": "u32", "rank": "u64", "s32(rank)": "s32"})
        values.arrays += [INPUT, Array("own", "u32", "{} % kSlotWords")]
        start, end = self.declare(values, 5)
        place = Place(values, ("own",), callees)
        body = self.stages(place, uniform)
        # Threads may leave only after the last barrier.
        body += ["__syncthreads();", "for (u32 k = 0; k < kSlotWords; ++k)"]
        body += ["  " + hashed("u64(tile[tid * kSlotWords + k]) << 32 | table[tid * kSlotWords + k]", "u64")]
        body += self.phase(replace(place, jumps=("{ out[tid] = ~hash; return; }",)))
        prologue = [
            "__shared__ u32 tile[kMaxThreads * kSlotWords], table[kMaxThreads * kSlotWords], "
            "box[kMaxThreads];",
            "const u64 rank = cg::this_grid().thread_rank();",
            f"const u32 tid = threadIdx.x, common = {uniform.of('u32', 3)};",
            "scratch += blockIdx.x * blockDim.x * kSlotWords;",
            "out += blockIdx.x * blockDim.x;",
            "u64 hash = in[(blockIdx.x * blockDim.x + tid) % kInputWords];",
            "u32 own[kSlotWords] = {tid, common, 2, 3};",
            "for (u32 k = tid * kSlotWords; k < (tid + 1) * kSlotWords; ++k) tile[k] = k, table[k] = hash;",
        ]
        end += [hashed("own[hash % kSlotWords]", "u32"), "out[tid] = hash;"]
        signature = f"program_{self.seed}(const u32* in, u32* scratch, u64* out)"
        head = f'extern "C" __global__ void {self.bounds}{signature}'
        return braced(head, prologue + start + self.counter_declarations() + body + end)

    def source(self) -> str:
        lines: Lines = []
        functions: tuple[str, ...] = ()
        for index in range(self.random.randint(0, 2)):
            name = f"function_{self.seed}_{index}"
            lines += self.function(name, functions)
            functions += (name,)
        return "\n".join(lines + self.kernel(functions)) + "\n"


class CrowdedProgram(Program):
    """Keeps more values than there are registers, of both kinds, through a loop round its stages."""

    bounds = "__launch_bounds__(1024) "

    def stirring(self, names: list[str], uniforms: list[str]) -> Lines:
        """Each changes, so that none can be computed or loaded again instead of being kept."""
        lines = []
        for name in self.random.sample(names, self.random.randint(1, len(names) // 2)):
            term = self.random.choice((self.random.choice(uniforms), f"u64({self.random.getrandbits(31)})"))
            lines.append(f"{name} = ({name} ^ {self.random.choice(names)} >> 7) + {term};")
        return lines

    def stages(self, place: Place, uniform: Expressions) -> Lines:
        own = [self.name("v") for _ in range(self.random.randint(40, 100))]
        common = [self.name("v") for _ in range(self.random.randint(20, 50))]
        start = [f"u64 {name} = hash * {self.random.getrandbits(31)};" for name in own]
        start += [f"u64 {name} = u64(blockIdx.x + 1) * {self.random.getrandbits(31)};" for name in common]
        body: Lines = []
        for _ in range(self.random.randint(2, 4)):
            variables = place.values.variables | dict.fromkeys(self.random.sample(own, 6), "u64")
            constants = place.values.constants | dict.fromkeys(self.random.sample(common, 6), "u64")
            inner = replace(place, values=replace(place.values, variables=variables, constants=constants))
            body += self.stage(inner, uniform) + self.stirring(common, common)
            body += braced(f"if {self.condition(inner)}", self.stirring(own, common) + self.store(inner))
        i = self.counter()
        loop = braced(f"for ({i} = 0; {i} <= in[0] % 2 + 1; ++{i})", body)
        return start + loop + [hashed(name, "u64") for name in own + common]


def batch_source(seeds: range, is_crowded: bool) -> str:
    kind = CrowdedProgram if is_crowded else Program
    return "\n".join(['#include "prelude.h"\n', *(kind(seed).source() for seed in seeds)])
