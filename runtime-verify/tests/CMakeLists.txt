add_executable(verify_tests fake_device.cpp supervisor_test.cpp tools_test.cpp traces_test.cpp)
target_link_libraries(verify_tests PRIVATE warplint_verify_runner GTest::gtest_main)
target_compile_definitions(verify_tests PRIVATE
  VERIFY_PROGRAM="$<TARGET_FILE:warplint-verify>" NVCC_PROGRAM="${nvcc}" SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
target_compile_options(verify_tests PRIVATE -O0)
add_dependencies(verify_tests warplint-verify)
gtest_discover_tests(verify_tests TEST_PREFIX verify.)

find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND)
  if(WARPLINT_CUTLASS_INCLUDE)
    set(cutlass --cutlass=${WARPLINT_CUTLASS_INCLUDE})
  endif()
  add_test(NAME verify.gpu
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/gpu/run_tests.py $<TARGET_FILE:warplint-verify> ${cutlass})
  set_tests_properties(verify.gpu PROPERTIES
    SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu TIMEOUT 3600 ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${toolkit}/bin)
endif()
