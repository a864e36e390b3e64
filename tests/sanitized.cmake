# The program and the unit tests once more, with the engine built under the address and undefined-behaviour sanitizers.
# The linker takes these objects, and only the rest from the plain libraries. Building all of it twice would not fit in CI.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
# This file has to know that the address sanitizer is there.
set(engine_sources ${PROJECT_SOURCE_DIR}/analyzer/driver/process/children.cpp)
foreach(name model ptx isa kernel machine symbolic launch simulate search)
  get_target_property(sources warplint_${name} SOURCES)
  list(APPEND engine_sources ${sources})
endforeach()

add_library(sanitized_engine OBJECT EXCLUDE_FROM_ALL ${engine_sources})
target_link_libraries(sanitized_engine PUBLIC warplint_options warplint_z3 warplint_llvm)
target_compile_options(sanitized_engine PRIVATE -O0 -gline-tables-only -D_GLIBCXX_ASSERTIONS ${sanitizers})
target_link_options(sanitized_engine INTERFACE ${sanitizers})
target_precompile_headers(sanitized_engine PRIVATE ../analyzer/standard_library.h ../analyzer/search/judge.h
  ../analyzer/simulate/run_state.h ../analyzer/simulate/input_symbols.h)
# clang-tidy would read each file twice.
set_target_properties(sanitized_engine PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(sanitized_warplint EXCLUDE_FROM_ALL $<TARGET_OBJECTS:warplint>)
target_link_libraries(sanitized_warplint PRIVATE sanitized_engine warplint_lsp)
add_executable(sanitized_unit_tests EXCLUDE_FROM_ALL $<TARGET_OBJECTS:unit_tests>)
target_link_libraries(sanitized_unit_tests PRIVATE sanitized_engine warplint_driver GTest::gtest_main)
