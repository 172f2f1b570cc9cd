#!/usr/bin/env bash
# An installed program runs an installed deck, away from the checkout and after being moved.
# usage: install_test.sh CMAKE BUILD_DIRECTORY
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$1" --install "$2" --prefix "$scratch/installed"
mv installed moved
if ldd moved/bin/batchelor | grep -F -e 'not found' -e "$2/"; then
  echo "The installed program lacks these libraries, or takes them from the build directory."
  exit 1
fi
moved/bin/batchelor run moved/share/batchelor/inputs/quickstart.toml --device cpu \
  --set time.max_steps=2
test -s runs/quickstart/series.csv
test -s runs/quickstart/checkpoints/step-00000002.h5
