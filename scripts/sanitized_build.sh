# shellcheck shell=bash
# Sourced from the project's root by scripts/fuzz and scripts/sanitize, which share one build.
source scripts/dependencies.sh
if [ "$llvm" = /usr/lib/llvm-22 ]; then apt_install libclang-rt-22-dev; fi

sanitized=$PWD/build/sanitized

# Tracing comparisons would make the simulator several times slower, and the mutator knows the numbers that matter.
configure "$sanitized" -DWARPLINT_FUZZERS=ON -DWARPLINT_KERNELS=ON -DCMAKE_CUDA_COMPILER="$(readlink -f "$cuda/bin/nvcc")" \
  -DWARPLINT_CUTLASS_INCLUDE="$cutlass" -DCMAKE_CXX_FLAGS_RELEASE="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS \
  -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp,indirect-calls \
  -Xclang -fno-pch-timestamp"

# LLVM's headers poison memory for the sanitizer, which its libraries, built without it, never make usable again.
export ASAN_OPTIONS=allow_user_poisoning=0
export UBSAN_OPTIONS=print_stacktrace=1
export ASAN_SYMBOLIZER_PATH=$llvm/bin/llvm-symbolizer
