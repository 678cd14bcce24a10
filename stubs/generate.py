"""Turns the API tables into declarations, exported entry points and version scripts."""

import argparse
import re
from pathlib import Path

from tables import GAPS, Row, read_api, read_table


def lines(*parts: str | list[str]) -> str:
    return "".join(f"{line}\n" for part in parts for line in ([part] if isinstance(part, str) else part))


def undefine(rows: list[Row]) -> list[str]:
    """The toolkit's headers rename functions to their newest versions; we name each version."""
    return [f"#undef {row.symbol}" for row in rows]


def driver_declarations(rows: list[Row]) -> str:
    return lines(
        '#pragma once\n#include "stubs/cuda_driver.h"\n#include "stubs/signatures.h"',
        undefine(rows),
        "namespace transom::driver {",
        [f"stubs::Implementation<{row.pointer_type}> {row.symbol};" for row in rows if row.how == "own"],
        "}",
    )


def driver_calls(rows: list[Row]) -> str:
    """The driver's functions as libraries above it call them: cu::MemFree_v2 for cuMemFree_v2."""
    body = []
    for row in rows:
        if row.gap:
            continue
        symbols = (row.symbol, row.per_thread_symbol or row.symbol)
        for symbol in dict.fromkeys(symbols):
            body.append(f'std::remove_pointer_t<{row.pointer_type}> import_{symbol} asm("{symbol}");')
        imports = ", ".join(f"import_{symbol}" for symbol in symbols)
        body.append(f"inline constexpr stubs::DriverCall<{row.pointer_type}> {row.symbol[2:]}{{{imports}}};")
    return lines(
        '#pragma once\n#include "stubs/driver_call.h"',
        "#pragma GCC visibility push(default)\nnamespace transom::cu {",
        body,
        "}\n#pragma GCC visibility pop",
    )


def runtime_declarations(rows: list[Row]) -> str:
    def signature(row: Row) -> str:
        if row.needs == "raw":
            return f"decltype(::{row.symbol})"
        return f"stubs::Implementation<decltype(&::{row.symbol})>"

    public = [row for row in rows if row.how == "own" and not row.symbol.startswith("__")]
    return lines(
        "#pragma once\n#include <cuda_profiler_api.h>\n#include <cuda_runtime_api.h>",
        '#include "stubs/signatures.h"',
        "namespace transom::runtime {",
        [f"{signature(row)} {row.symbol};" for row in public],
        "}",
    )


def body_of(row: Row, by_symbol: dict[str, Row], namespace: str) -> str:
    if row.how.startswith("="):
        return body_of(by_symbol[row.how[1:]], by_symbol, namespace)
    if row.how.startswith(">"):
        return f"stubs::Forward<cu::{row.how[3:]}>::call"
    return f"{namespace}::{row.symbol}" if row.how == "own" else f"{namespace}::{row.how}::{row.symbol}"


def forwarding_checks(rows: list[Row]) -> list[str]:
    return [
        f"static_assert(stubs::kPassedAlike<decltype(&::{row.symbol}), decltype(cu::{row.how[3:]}.legacy)>);"
        for row in rows
        if row.how.startswith(">") and row.is_in(13)
    ]


def exports(rows: list[Row], folder: str) -> str:
    namespace = Path(folder).name
    by_symbol = {row.symbol: row for row in rows}
    symbols: list[str] = []
    points, targets = [], []
    for row in rows:
        for symbol in filter(None, (row.symbol, row.per_thread_symbol)):
            index = len(symbols)
            symbols.append(f"TRANSOM_EXPORT({index}, {symbol})")
            per_thread = str(symbol != row.symbol).lower()
            needs = f"stubs::Needs::k{row.needs.replace('raw', 'nothing').title()}"
            gap = f'"{GAPS[row.gap]}"' if row.gap else "nullptr"
            points.append(f'{{"{row.function}", {row.since}, {per_thread}, {needs}, {gap}, export_{index}}},')
            if row.gap:
                target = f"stubs::not_supported<{index}>"
            elif row.needs == "raw":
                target = body_of(row, by_symbol, namespace)
            else:
                target = f"stubs::Entry<{index}, &{body_of(row, by_symbol, namespace)}>::call"
            targets.append(f"reinterpret_cast<const void*>(&{target}),")
    return lines(
        f'#include "{folder}/exported.h"\n#include "stubs/export.h"\nusing namespace transom;',
        forwarding_checks(rows),
        symbols,
        "const stubs::EntryPoint stubs::kEntryPoints[] = {",
        points,
        "};\nstd::span<const stubs::EntryPoint> stubs::entry_points() { return kEntryPoints; }",
        'extern "C" [[gnu::used]] const void* const transom_export_targets[] = {',
        targets,
        "};",
    )


def version_script(rows: list[Row], version: str) -> str:
    symbols = [symbol for row in rows for symbol in (row.symbol, row.per_thread_symbol) if symbol]
    return lines(f"{version} {{ global:", [f"{symbol};" for symbol in symbols], "local: *; };")


def error_rows(header: Path, name_pattern: str) -> str:
    """Names come from the toolkit. A code without a description in errors.tsv is described by its name."""
    descriptions = {row["code"]: row["description"] for row in read_table("errors")}
    rows = []
    for name, code in re.findall(rf"^\s*({name_pattern})\s*=\s*(\d+)", header.read_text(), re.MULTILINE):
        words = re.findall(r"[A-Z]+(?![a-z])|[A-Z][a-z]+", re.sub("^(CUDA_ERROR|cudaError)", "", name))
        rows.append(f'{{{code}, "{name}", "{descriptions.get(code, " ".join(words).lower())}"}},')
    return lines(rows)


def gap_rows(rows: list[Row]) -> str:
    """For `transom check`: the exported names that return "not supported", and why."""
    return lines(
        [
            f'{{"{symbol}", "{GAPS[row.gap]}"}},'
            for row in rows
            for symbol in (row.symbol, row.per_thread_symbol)
            if row.gap and symbol
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toolkit-headers", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    driver, runtime = read_api("driver"), read_api("runtime")
    files = {
        "driver_functions.h": driver_declarations(driver),
        "driver_calls.h": driver_calls(driver),
        "driver_exports.cpp": exports(driver, "driver"),
        "driver.map": version_script(driver, ""),
        "driver_errors.inc": error_rows(options.toolkit_headers / "cuda.h", r"CUDA_(?:SUCCESS|ERROR_\w+)"),
        "nvml_exports.cpp": exports(read_api("nvml"), "libraries/nvml"),
        "nvml.map": version_script(read_api("nvml"), ""),
        "gaps.inc": gap_rows(driver + runtime + read_api("nvml")),
        "runtime_functions.h": runtime_declarations(runtime),
        "runtime_errors.inc": error_rows(
            options.toolkit_headers / "driver_types.h", r"cuda(?:Success|Error\w+)"
        ),
    }
    for release, soversion, version in ((11, "11.0", 11080), (12, "12", 12090), (13, "13", 13000)):
        rows = [row for row in runtime if row.is_in(release)]
        files[f"runtime{release}_exports.cpp"] = (
            exports(rows, "runtime") + f"const int runtime::kVersion = {version};\n"
        )
        files[f"runtime{release}.map"] = version_script(rows, f"libcudart.so.{soversion}")
    options.output.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = options.output / name
        if not path.exists() or path.read_text() != content:
            path.write_text(content)


if __name__ == "__main__":
    main()
