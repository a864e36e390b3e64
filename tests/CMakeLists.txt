file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE warplint_driver GTest::gtest_main)
target_compile_definitions(unit_tests PRIVATE WARPLINT_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

file(GLOB oracle_sources CONFIGURE_DEPENDS oracle/*.cpp)
add_executable(oracle_tests ${oracle_sources})
target_link_libraries(oracle_tests PRIVATE warplint_checks warplint_verify_check warplint_verify_instrument GTest::gtest_main)
set_source_files_properties(oracle/brute_force.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)

file(GLOB end_to_end_sources CONFIGURE_DEPENDS end_to_end/*.cpp)
add_executable(end_to_end_tests ${end_to_end_sources})
target_link_libraries(end_to_end_tests PRIVATE warplint_formats warplint_model GTest::gtest_main)
target_compile_definitions(end_to_end_tests PRIVATE
  WARPLINT_PROGRAM="$<TARGET_FILE:warplint>"
  WARPLINT_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
  WARPLINT_BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  WARPLINT_CUTLASS_INCLUDE="${WARPLINT_CUTLASS_INCLUDE}")
add_dependencies(end_to_end_tests warplint)

target_precompile_headers(unit_tests PRIVATE <gtest/gtest.h> ../analyzer/standard_library.h)
target_precompile_headers(oracle_tests PRIVATE <gtest/gtest.h> <random> ../analyzer/search/analyze.h)
target_precompile_headers(end_to_end_tests PRIVATE <regex> end_to_end/harness.h ../analyzer/model/text.h)
foreach(tests unit_tests oracle_tests end_to_end_tests)
  target_compile_options(${tests} PRIVATE -O0)
  gtest_discover_tests(${tests} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endforeach()

add_library(tidy_scope MODULE tidy_scope.cpp)
target_link_libraries(tidy_scope PRIVATE warplint_options warplint_llvm)
target_compile_options(tidy_scope PRIVATE -O0)

include(sanitized.cmake)
add_subdirectory(fuzz)
add_subdirectory(footprints)
