#!/usr/bin/env bash
# Records the launches of shapes.cu on a Hopper GPU. Usage: record.sh WARPLINT_VERIFY FOLDER
set -euo pipefail
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
while read -r kernel macro; do
  nvcc -std=c++17 -arch=sm_90a -I"$here/../../kernels" -DSOURCE="<$kernel/$kernel.cu>" -D"$macro" "$here/shapes.cu" -o "$work/$kernel" &
done <"$here/kernels.txt"
wait
while read -r kernel _; do
  # The kernels are not instrumented, which is status 3.
  "$1" run --record="$2/$kernel.json" -- "$work/$kernel" </dev/null || [ $? = 3 ]
done <"$here/kernels.txt"
