"""Checks the calls that Transom makes into rocBLAS and rocSOLVER against AMD's headers.

Most cuBLAS functions pass their own arguments on, so NVIDIA's declaration is compared with AMD's. The other
calls are tested against tests/blas/rocm_stand_in.cpp, so its declarations and constants are compared.
"""

import argparse
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Signature = list[tuple[str, str]]  # Each parameter's type and name.

AMD_TYPES = {
    "cublasHandle_t": "rocblas_handle",
    "cublasOperation_t": "rocblas_operation",
    "cublasFillMode_t": "rocblas_fill",
    "cublasDiagType_t": "rocblas_diagonal",
    "cublasSideMode_t": "rocblas_side",
    "cuComplex": "rocblas_float_complex",
    "cuDoubleComplex": "rocblas_double_complex",
    "__half": "rocblas_half",
    "int": "rocblas_int",
    "longlongint": "rocblas_stride",
}
# Parameters of the same type are told apart by name, less these differences of spelling.
SPELLING = re.compile(r"_|array$|(?<=^a)p$|(?<=^trans)a$")


def code_of(paths: list[Path]) -> str:
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", "".join(path.read_text() for path in paths), flags=re.DOTALL)


def signatures(code: str) -> dict[str, Signature]:
    found: dict[str, Signature] = {}
    declaration = r"(?:rocblas_status|CUBLASWINAPI)\s+((?:roc|cublas)\w+)\s*\(([^()]*)\)\s*[;{]"
    for function, parameters in re.findall(declaration, code):
        found[function] = []
        for parameter in re.sub(r"\bconst\b", "", parameters).split(","):
            if parts := re.fullmatch(r"(.*[\s*])(\w+)(\[\])?", parameter.strip(), re.DOTALL):
                type_name = "".join(parts[1].split()) + ("*" if parts[3] else "")
                base = type_name.rstrip("*")
                name = SPELLING.sub("", parts[2].lower()).replace("mode", "side")
                found[function].append((AMD_TYPES.get(base, base) + type_name[len(base) :], name))
    return found


def constants(code: str) -> set[tuple[str, int]]:
    return {(name, int(value, 0)) for name, value in re.findall(r"(rocblas_\w+)\s*=\s*(\d\w*)", code)}


def in_type(letter: str, function: str, signature: Signature) -> tuple[str, Signature]:
    """The stand-in has rocSOLVER's routines only for double."""
    routine = function.removeprefix("rocsolver_d")
    real = "float" if letter in "sc" else "double"
    element = real
    if letter in "cz":
        routine = re.sub("^sy", "he", re.sub("^or", "un", routine))
        element = f"rocblas_{real}_complex"
    typed = [(kind.replace("double", real if name in "des" else element), name) for kind, name in signature]
    return f"rocsolver_{letter}{routine}", typed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="that hold rocBLAS's and rocSOLVER's headers")
    amd_code = code_of([path for folder in parser.parse_args().folders for path in folder.rglob("roc*.h")])
    stand_in_code = code_of([ROOT / "tests/blas/rocm_stand_in.cpp"])
    nvidia = signatures(code_of(list(ROOT.glob(".toolchain-headers/targets/*/include/cublas_api.h"))))
    library = (ROOT / "build/lib/transom/libcublas.so.13").read_text("latin-1")

    calls = [(twin, nvidia[name]) for name, twin in re.findall(r"(cublas\w+) (rocblas_\w+)", library)]
    for function, signature in signatures(stand_in_code).items():
        is_solver = function.startswith("rocsolver")
        calls += (
            [in_type(each, function, signature) for each in "sdcz"] if is_solver else [(function, signature)]
        )
    amd = signatures(amd_code)
    problems = [f"{name} is not {value}" for name, value in constants(stand_in_code) - constants(amd_code)]
    problems += [
        f"{function}: we pass {signature}, but it takes {amd[function]}"
        for function, signature in calls
        if amd.get(function, signature) != signature
    ]
    absent = sorted({function for function, _ in calls} - set(amd))
    print(*problems, f"Not in these headers, so left to the built-in kernels: {absent}", sep="\n")
    print(
        f"{len({function for function, _ in calls} & set(amd))} functions compared; {len(problems)} problems"
    )
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
