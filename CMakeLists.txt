cmake_minimum_required(VERSION 3.25)
project(warplint VERSION 0.1.0 LANGUAGES C CXX)

option(WARPLINT_LLVM "Build the analyzer's front end and driver, which need LLVM 22" ON)
option(WARPLINT_KERNELS "Build the reference kernels" ${WARPLINT_LLVM})
option(WARPLINT_TESTS "Build the tests" ON)
option(WARPLINT_WERROR "Treat compiler warnings as errors" OFF)
set(WARPLINT_CUDA_ROOT "" CACHE PATH "The CUDA toolkit that warplint looks at first")
set(WARPLINT_CUTLASS_INCLUDE "" CACHE PATH "CUTLASS's include folder, for the tests")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The runtime checker's agent is a shared library, and all libraries share one precompiled header.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/folders.cmake)

find_package(nlohmann_json 3.10 REQUIRED)
warplint_headers(nlohmann_json::nlohmann_json nlohmann/)
if(WARPLINT_TESTS)
  find_package(GTest REQUIRED)
  include(GoogleTest)
  enable_testing()
endif()

add_library(warplint_options INTERFACE)
target_include_directories(warplint_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(warplint_options INTERFACE WARPLINT_VERSION="${PROJECT_VERSION}")
# Clang 22 calls a part of libstdc++ 12 deprecated that its own std::stable_sort uses.
target_compile_options(warplint_options INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                                                  -Wno-deprecated-declarations
                                                  $<$<BOOL:${WARPLINT_WERROR}>:-Werror>)

# At -O3, g++ 12 raises these falsely inside std::string.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(warplint_options INTERFACE -Wno-maybe-uninitialized -Wno-restrict)
endif()

if(WARPLINT_LLVM)
  find_package(LLVM 22.1 REQUIRED CONFIG)
  find_library(WARPLINT_CLANG_LIBRARY NAMES clang-cpp PATHS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
  add_library(warplint_llvm INTERFACE)
  target_include_directories(warplint_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
  # The wheel's program brings LLVM's archives instead.
  target_link_libraries(warplint_llvm INTERFACE
    "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:WARPLINT_STATIC_LLVM>>>:${WARPLINT_CLANG_LIBRARY};LLVM>")
  warplint_headers(warplint_llvm clang/ llvm/)

  # The system's copy: Debian's libLLVM loads it anyway, and a second one would clash with it.
  find_library(WARPLINT_Z3_LIBRARY NAMES z3 REQUIRED)
  find_path(WARPLINT_Z3_INCLUDE NAMES z3++.h REQUIRED)
  add_library(warplint_z3 INTERFACE)
  target_include_directories(warplint_z3 SYSTEM INTERFACE ${WARPLINT_Z3_INCLUDE})
  target_link_libraries(warplint_z3 INTERFACE ${WARPLINT_Z3_LIBRARY})
  warplint_headers(warplint_z3 z3)

  # It replaces malloc for Clang and Z3 too, which takes a sixth off a run.
  find_library(WARPLINT_MIMALLOC_LIBRARY NAMES mimalloc REQUIRED)
  find_path(WARPLINT_MIMALLOC_INCLUDE NAMES mimalloc.h REQUIRED)
  add_library(warplint_mimalloc INTERFACE)
  target_include_directories(warplint_mimalloc SYSTEM INTERFACE ${WARPLINT_MIMALLOC_INCLUDE})
  target_link_libraries(warplint_mimalloc INTERFACE ${WARPLINT_MIMALLOC_LIBRARY})
  warplint_headers(warplint_mimalloc mimalloc)
endif()

file(CONFIGURE OUTPUT standard_library.cpp CONTENT "")
add_library(warplint_standard_library OBJECT ${PROJECT_BINARY_DIR}/standard_library.cpp)
target_link_libraries(warplint_standard_library PRIVATE warplint_options)
target_precompile_headers(warplint_standard_library PRIVATE analyzer/standard_library.h)

# Builds the sources in and under a folder into the library warplint_<name>, which links the further arguments.
# The headers after PRECOMPILE are those that most of its files parse, which would take half of their time.
function(warplint_library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" PRECOMPILE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(warplint_${name} STATIC ${sources})
  target_link_libraries(warplint_${name} PUBLIC warplint_options ${given_UNPARSED_ARGUMENTS})
  warplint_folder(warplint_${name} ${folder})
  if(given_PRECOMPILE)
    target_precompile_headers(warplint_${name} PRIVATE ${PROJECT_SOURCE_DIR}/analyzer/standard_library.h ${given_PRECOMPILE})
  else()
    target_precompile_headers(warplint_${name} REUSE_FROM warplint_standard_library)
  endif()
endfunction()

add_subdirectory(analyzer)
add_subdirectory(runtime-verify)
warplint_enforce_folders()
include(cmake/install.cmake)
if(WARPLINT_KERNELS)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_subdirectory(kernels)
endif()
if(WARPLINT_LLVM AND WARPLINT_TESTS)
  add_subdirectory(tests)
endif()
