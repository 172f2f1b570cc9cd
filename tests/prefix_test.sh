#!/usr/bin/env bash
# Checks that every library of tools/make-prefix links with this machine's compiler, and loads.
# It fetches them from conda-forge, so .ci/run calls it and CTest does not.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$(dirname "$0")/../tools/make-prefix" "$scratch/made"
mv "$scratch/made" "$scratch/moved"
echo 'int main() {}' >"$scratch/main.cpp"
"${CXX:-c++}" "$scratch/main.cpp" -o "$scratch/main" -fopenmp \
  "-Wl,--no-as-needed,-rpath,$scratch/moved/lib" "$scratch"/moved/lib/lib*.so
"$scratch/main"
