# Every build compiles the fuzzers, so that they keep up with the code. Only that of scripts/fuzz links them.
option(WARPLINT_FUZZERS "Link the fuzzers, which need libFuzzer" OFF)

add_library(fuzz_mutator OBJECT mutator.cpp)
target_link_libraries(fuzz_mutator PRIVATE warplint_options)

function(warplint_fuzzer name)
  if(WARPLINT_FUZZERS)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
    target_compile_options(fuzz_${name} PRIVATE -O0)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE fuzz_mutator ${ARGN})
endfunction()

warplint_fuzzer(launch_record warplint_formats)
warplint_fuzzer(command_line warplint_frontend)
warplint_fuzzer(bundle warplint_verify_instrument)
warplint_fuzzer(ptx warplint_kernel)
warplint_fuzzer(simulator warplint_checks)
