# shellcheck shell=bash
# Sourced from the project's root by scripts/fuzz and scripts/sanitize, which share one build.
source scripts/dependencies.sh
source scripts/sanitizer_reports.sh

sanitized=$PWD/build/sanitized

# Tracing comparisons would make the simulator several times slower, and the mutator knows the numbers that matter.
configure "$sanitized" -DWARPLINT_FUZZERS=ON -DWARPLINT_KERNELS=ON -DCMAKE_CUDA_COMPILER="$(readlink -f "$cuda/bin/nvcc")" \
  -DWARPLINT_CUTLASS_INCLUDE="$cutlass" -DCMAKE_CXX_FLAGS_RELEASE="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS \
  -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp,indirect-calls \
  -Xclang -fno-pch-timestamp"
