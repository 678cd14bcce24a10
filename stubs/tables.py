"""Reads the API tables. docs/architecture.md explains their columns."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


def read_table(name: str) -> list[dict[str, str]]:
    with (FOLDER / f"{name}.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


GAPS = {row["gap"]: row["reason"] for row in read_table("gaps")}
# The functions that check their arguments and succeed, but change nothing that a kernel could notice.
NO_EFFECT = {name: row["reason"] for row in read_table("no_effect") for name in row["functions"].split()}


@dataclass(frozen=True)
class Row:
    symbol: str
    per_thread: str
    needs: str
    how: str
    since: str = "0"
    release: str = "13"  # One major release, or a range such as 11-12.

    def is_in(self, release: int) -> bool:
        ends = [int(end) for end in self.release.split("-")]
        return ends[0] <= release <= ends[-1]

    @property
    def function(self) -> str:
        """The name that all versions of a function share."""
        return re.sub(r"_v\d$", "", self.symbol)

    @property
    def per_thread_symbol(self) -> str | None:
        return None if self.per_thread == "-" else f"{self.symbol}_{self.per_thread}"

    @property
    def gap(self) -> str | None:
        return self.how.removeprefix("gap:") if self.how.startswith("gap:") else None

    @property
    def why_no_effect(self) -> str | None:
        """A function that is only forwarded does what its driver function does."""
        return NO_EFFECT.get(self.function) or NO_EFFECT.get(re.sub(r"^>|_v\d$", "", self.how))

    @property
    def pointer_type(self) -> str:
        """The toolkit's type for this version of a driver function."""
        return f"PFN_{self.function}_v{self.since}"


def read_api(name: str) -> list[Row]:
    return [Row(**row) for row in read_table(name)]
