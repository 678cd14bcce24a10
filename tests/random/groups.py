"""Random work for groups of lanes, whose members all do the same warp operations, but not in one place."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from expressions import Expressions
from statements import Lines, braced

# Each gives every lane the mask of its own group. The second of a pair is the same all through a group.
MASKS = (
    ("~0u", "tid / 32"),
    ("0xffu << (tid & 24)", "tid / 8"),
    ("0xfu << (tid % 32 / 4 * 4)", "tid / 4"),
    ("tid & 16 ? 0xffff0000u : 0xffffu", "tid / 16"),
    ("0x00ff00ffu << (tid & 8)", "(tid & 8)"),
    ("0x0f0f0f0fu << (tid & 4)", "(tid & 4)"),
    ("0x55555555u << tid % 2", "tid % 2"),
    ("0x01010101u * 3 << (tid & 6)", "mask"),
    ("~0u - (in[tid / 8] == 0x12345)", "tid / 32"),
    ("__match_any_sync(~0u, tid & 8)", "(tid & 8)"),
    ("__match_any_sync(~0u, {value} % 3)", "mask"),
    ("__match_any_sync(0xffffu << (tid & 16), {value} % 2)", "mask"),
    ("(side = {condition}, __ballot_sync(~0u, side) ^ (side - 1))", "side"),
)
MASK_OPERATIONS = (
    "hash = mix(hash, __shfl_sync(mask, {value}, next_member(mask)));",
    "hash = mix(hash, __shfl_sync(mask, {value}, __ffs(mask) - 1));",
    "hash = mix(hash, __ballot_sync(mask, {condition}) & mask);",
    "hash = mix(hash, __match_any_sync(mask, {value} % 3));",
    "hash = mix(hash, __reduce_add_sync(mask, {value}));",
    "box[tid] = {value}; __syncwarp(mask); hash += box[tid / 32 * 32 + next_member(mask)]; __syncwarp(mask);",
)
WARP = "cg::tiled_partition<32>(cg::this_thread_block())"
GROUPS = (
    *((f"cg::tiled_partition<{n}>(cg::this_thread_block())", f"tid / {n}") for n in (2, 8, 16, 32)),
    (f"cg::binary_partition({WARP}, side = {{condition}})", "side"),
    (f"cg::binary_partition({WARP}, tid & 8)", "(tid & 8)"),
    (f"cg::labeled_partition({WARP}, side = {{value}} % 3)", "side"),
)
GROUP_OPERATIONS = (
    "hash = mix(hash, group.shfl({value}, (group.thread_rank() + 1) % group.size()));",
    "hash = mix(hash, group.shfl({value}, 0));",
    "hash = mix(hash, group.ballot({condition}));",
    "hash = mix(hash, group.any({condition}));",
    "hash = mix(hash, cg::reduce(group, {value}, cg::plus<u32>()));",
)


@dataclass
class GroupWork:
    random: Random
    expressions: Expressions
    filler: Callable[[], Lines]  # Statements that wait for nobody.
    counter: Callable[[], str]

    def filled(self, form: str) -> str:
        return form.format(value=self.expressions.of("u32", 1), condition=self.expressions.condition(0))

    def step(self, operations: tuple[str, ...], key: str, depth: int) -> Lines:
        operation, i = self.random.choice(operations), self.counter()
        first, second = [self.filled(operation)], [self.filled(operation)]
        condition = self.expressions.condition(0)
        match self.random.randrange(6 if depth > 0 else 4):
            case 0:
                return first
            case 1:  # On both sides of a branch.
                return braced(f"if {condition}", self.filler() + first) + braced(
                    "else", second + self.filler()
                )
            case 2:  # Some now, and the others later.
                return [
                    *braced(f"if (({i} = {condition}))", first),
                    *self.filler(),
                    *braced(f"if (!{i})", second),
                ]
            case 3:  # In different rounds of a loop.
                body = [*self.filler(), *braced(f"if ({i} == tid % 3)", first)]
                return braced(f"for ({i} = 0; {i} < 3; ++{i})", body)
            case 4:
                sides = [self.step(operations, key, depth - 1) for _ in range(2)]
                return braced(f"if (in[{key} % 61] & 1)", sides[0]) + braced("else", sides[1])
        return braced(f"for ({i} = 0; {i} < ({key} + 1) % 3; ++{i})", self.step(operations, key, depth - 1))

    def lines(self) -> Lines:
        uses_library = self.random.random() < 0.35
        group, key = self.random.choice(GROUPS if uses_library else MASKS)
        body = ["u32 side = 0;", f"const auto {'group' if uses_library else 'mask'} = {self.filled(group)};"]
        for _ in range(self.random.randint(1, 2)):
            body += self.step(GROUP_OPERATIONS if uses_library else MASK_OPERATIONS, key, 1)
        return braced("", body)
