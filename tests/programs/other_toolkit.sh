#!/usr/bin/env bash
# Builds the self-checking programs with a toolkit that the tests do not install, and runs them. Further
# arguments go to nvcc:
#   tests/programs/other_toolkit.sh /usr/local/cuda-13.5 --concat
set -euo pipefail
toolkit=$(realpath "${1:?name the folder that has bin/nvcc}")
shift
cd "$(dirname "$0")"
build=$(realpath ../../build)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
targets=(-gencode "arch=compute_80,code=compute_80" -gencode "arch=compute_90,code=compute_90")
libraries=(-L"$toolkit/lib" -L"$build/lib/transom" -l:libcuda.so.1 -lpthread)

status=0
for source in {api,basic,ptx,textures}/*.cu; do
  read -ra options <<<"$(sed -n 's|^// nvcc: ||p' "$source")"
  [[ ${options[*]} =~ -arch|-gencode ]] || options+=("${targets[@]}")
  nvcc=("$toolkit/bin/nvcc" -std=c++17 -w -I. "${options[@]}" "$@")
  "${nvcc[@]}" -c "$source" -o "$work/program.o"
  [[ ${options[*]} =~ -rdc ]] || nvcc+=(--no-device-link)
  for runtime in static shared; do
    "${nvcc[@]}" -cudart "$runtime" "$work/program.o" "${libraries[@]}" -o "$work/program"
    if "$build/bin/transom" run -- "$work/program" >"$work/output" 2>&1; then
      echo "pass: $source, $runtime"
    else
      echo "FAIL: $source, $runtime"
      tail -n 5 "$work/output"
      status=1
    fi
  done
done
exit $status
