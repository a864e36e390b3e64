warplint_library(formats formats warplint_model nlohmann_json::nlohmann_json)

find_program(WARPLINT_NVCC nvcc HINTS ${WARPLINT_CUDA_ROOT}/bin PATHS $ENV{CUDA_HOME}/bin /usr/local/cuda/bin)
if(NOT WARPLINT_NVCC)
  message(WARNING "warplint-verify is not built: there is no nvcc. Set WARPLINT_CUDA_ROOT.")
  return()
endif()
file(REAL_PATH ${WARPLINT_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH toolkit)
cmake_path(GET toolkit PARENT_PATH toolkit)
find_path(WARPLINT_CUDA_INCLUDE cuda.h REQUIRED
  HINTS ${toolkit}/include ${toolkit}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include ${toolkit}/targets/sbsa-linux/include)
find_package(Threads REQUIRED)

# Only cuda.h is needed: the driver and CUPTI are loaded at run time.
add_library(warplint_cuda_header INTERFACE)
target_include_directories(warplint_cuda_header SYSTEM INTERFACE ${WARPLINT_CUDA_INCLUDE})
warplint_headers(warplint_cuda_header cuda.h)
add_library(warplint_cuda_driver INTERFACE)
target_link_libraries(warplint_cuda_driver INTERFACE warplint_model warplint_cuda_header ${CMAKE_DL_LIBS})
warplint_folder(warplint_cuda_driver cuda)

warplint_library(verify_protocol protocol warplint_formats warplint_isa)
warplint_library(verify_instrument instrument warplint_verify_protocol ${CMAKE_DL_LIBS})
warplint_library(verify_check check warplint_verify_protocol warplint_machine Threads::Threads)
warplint_library(verify_runner runner warplint_verify_check warplint_verify_instrument warplint_cuda_driver warplint_report)
target_compile_definitions(warplint_verify_runner PRIVATE WARPLINT_CUDA_ROOT="${toolkit}")

set(companions ${PROJECT_BINARY_DIR}/lib/warplint-verify)
add_library(warplint_agent MODULE agent/agent.cpp agent/context.cpp agent/launch_capture.cpp agent/loader.cpp
                                  agent/unchecked_launches.cpp)
target_link_libraries(warplint_agent PRIVATE warplint_verify_instrument warplint_cuda_driver Threads::Threads)
warplint_folder(warplint_agent agent)
# It lives in other people's programs, which may have their own version of any library that it uses.
target_link_options(warplint_agent PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set_target_properties(warplint_agent PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${companions} CXX_VISIBILITY_PRESET hidden)

add_executable(warplint-verify runner/main.cpp)
target_link_libraries(warplint-verify PRIVATE warplint_verify_runner)
add_dependencies(warplint-verify warplint_agent)
# CMake pads the library path of a program in the build folder with empty entries, which stand for the current folder.
set_target_properties(warplint-verify warplint_agent PROPERTIES SKIP_BUILD_RPATH ON)

# The program acts as the tool that it is called by.
file(MAKE_DIRECTORY ${companions})
foreach(tool nvcc cicc ptxas)
  file(CREATE_LINK ../../bin/warplint-verify ${companions}/${tool} SYMBOLIC)
endforeach()
if(WARPLINT_TESTS)
  add_subdirectory(tests)
endif()
