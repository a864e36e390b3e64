#!/usr/bin/env bash
# Records the launches of shapes.cu on a Hopper GPU. Usage: record.sh WARPLINT_VERIFY FOLDER
set -euo pipefail
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir -p "$2"
builds=()
# With machine code alone the kernels get no hooks, which would change their registers and occupancy.
while read -r kernel macro; do
  nvcc -std=c++17 -arch=compute_90a -code=sm_90a -I"$here/../../kernels" -DSOURCE="<$kernel/$kernel.cu>" -D"$macro" \
    "$here/shapes.cu" -o "$work/$kernel" &
  builds+=($!)
done <"$here/kernels.txt"
for build in "${builds[@]}"; do wait "$build"; done
while read -r kernel _; do
  # That no launch is checked is status 3.
  "$1" run --record="$2/$kernel.json" -- "$work/$kernel" </dev/null || [ $? = 3 ]
done <"$here/kernels.txt"
