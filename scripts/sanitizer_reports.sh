# shellcheck shell=bash
# Sourced after dependencies.sh, by whatever runs a program that was built with the sanitizers.
install_sanitizers

# LLVM's headers poison memory for the sanitizer, which its libraries, built without it, never make usable again.
export ASAN_OPTIONS=allow_user_poisoning=0
export UBSAN_OPTIONS=print_stacktrace=1
export ASAN_SYMBOLIZER_PATH=${llvm:?}/bin/llvm-symbolizer

# collect_reports FOLDER
# Reports go to files, so that one fails the run even where a test expects its process to fail.
collect_reports() {
  reports=$(realpath -m "$1")
  rm -rf "$reports"
  mkdir "$reports"
  ASAN_OPTIONS+=:log_path=$reports/report
  UBSAN_OPTIONS+=:log_path=$reports/report
}

# Fails if there are any.
show_reports() {
  [ -z "$(ls "$reports")" ] && return
  tail -n +1 "$reports"/*
  return 1
}
