cmake_minimum_required(VERSION 3.25)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "")
  project(warplint_kernels LANGUAGES CXX CUDA)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_package(CUDAToolkit REQUIRED)
  enable_testing()
endif()

# Otherwise CUDA inherits the enclosing project's C++ standard, which CMake 3.25.1 may not know for nvcc.
set(CMAKE_CUDA_STANDARD 17)

set(skipped 77)

add_library(kernel_settings INTERFACE)
target_include_directories(kernel_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(kernel_settings INTERFACE cxx_std_17 cuda_std_17)
target_compile_options(kernel_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Werror=all-warnings;-Xcompiler=-Wall,-Wextra;-Xptxas=--warn-on-spills>")
target_link_libraries(kernel_settings INTERFACE CUDA::cudart_static)

add_library(kernel_testing STATIC
  testing/attention_suite.cpp
  testing/gemm_suite.cpp
  testing/harness.cpp
  testing/reference.cpp
  testing/watchdog.cu)
set_target_properties(kernel_testing PROPERTIES CUDA_ARCHITECTURES 80)
target_compile_definitions(kernel_testing PRIVATE KERNELS_SKIPPED=${skipped})
target_link_libraries(kernel_testing PUBLIC kernel_settings)

find_program(PATCH_PROGRAM patch)

function(add_kernel name architecture)
  add_library(${name} STATIC ${name}/${name}.cu)
  set_target_properties(${name} PROPERTIES CUDA_ARCHITECTURES ${architecture})
  target_link_libraries(${name} PUBLIC kernel_settings)

  add_executable(${name}_test ${name}/test.cpp)
  target_link_libraries(${name}_test PRIVATE ${name} kernel_testing)
  add_test(NAME kernels.${name}.refusals COMMAND ${name}_test refusals)
  add_test(NAME kernels.${name}.results COMMAND ${name}_test results)
  set_tests_properties(kernels.${name}.results PROPERTIES SKIP_RETURN_CODE ${skipped} RESOURCE_LOCK gpu)

  if(PATCH_PROGRAM)
    file(GLOB faults CONFIGURE_DEPENDS ${name}/faults/*.patch)
    foreach(fault IN LISTS faults)
      cmake_path(GET fault STEM fault_name)
      add_test(NAME kernels.${name}.applies.${fault_name}
        COMMAND ${PATCH_PROGRAM} -p1 --dry-run --force --fuzz=0 --input=${fault}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    endforeach()
  endif()
endfunction()

add_kernel(collectives 80)
add_kernel(gemm_ampere 80)
add_kernel(stencil_cluster 90a-real)
add_kernel(gemm_hopper 90a-real)
add_kernel(gemm_fp8_hopper 90a-real)
add_kernel(attention_hopper 90a-real)
add_kernel(gemm_stream_k 90a-real)
add_kernel(gemm_blackwell 100a-real)
add_kernel(gemm_pair_blackwell 100a-real)
add_kernel(attention_blackwell 100a-real)

if(WARPLINT_CUTLASS_INCLUDE)
  add_executable(descriptors_test common/descriptors_test.cpp)
  target_include_directories(descriptors_test SYSTEM PRIVATE ${WARPLINT_CUTLASS_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
  # CUDA 13 moved CCCL into a folder that older versions of CMake do not know.
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl_folders)
  target_include_directories(descriptors_test SYSTEM PRIVATE ${cccl_folders})
  target_link_libraries(descriptors_test PRIVATE kernel_settings)
  add_test(NAME kernels.descriptors COMMAND descriptors_test)
endif()

if(TARGET CUDA::cublas)
  add_executable(kernel_timings EXCLUDE_FROM_ALL bench/timings.cpp)
  target_link_libraries(kernel_timings PRIVATE
    attention_hopper collectives gemm_ampere gemm_fp8_hopper gemm_hopper gemm_stream_k stencil_cluster kernel_testing
    CUDA::cublas)
endif()
