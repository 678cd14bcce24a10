"""Writes the list of the symbols that probes.cpp stands in front of."""

import sys
from pathlib import Path

from declarations import read_api

rows = [row for table in ("driver", "runtime", "nvml") for row in read_api(table) if not row.gap]
returns_code = {row.symbol: row.needs != "raw" for row in rows if not row.symbol.startswith("__")}
Path(sys.argv[1]).write_text(
    "".join(f"TRANSOM_PROBE({name}, {str(does).lower()})\n" for name, does in returns_code.items())
)
