# A folder may include the headers of what its library links, and no others. docs/architecture.md has the table.
warplint_library(model model)
warplint_library(ptx ptx warplint_model)
warplint_library(isa isa warplint_ptx)
warplint_library(kernel kernel warplint_isa)
warplint_library(machine machine warplint_isa)
warplint_library(report report warplint_model nlohmann_json::nlohmann_json)
if(NOT WARPLINT_LLVM)
  return()
endif()

warplint_library(symbolic symbolic warplint_model warplint_z3)
warplint_library(launch launch warplint_kernel warplint_symbolic)
warplint_library(simulate simulate warplint_launch warplint_machine)
warplint_library(search search warplint_simulate)
warplint_library(advise advise warplint_search nlohmann_json::nlohmann_json)
warplint_library(explain explain warplint_advise warplint_report)
warplint_library(frontend frontend warplint_launch warplint_llvm)
target_compile_definitions(warplint_frontend PRIVATE
  WARPLINT_CLANG_PATH="${LLVM_TOOLS_BINARY_DIR}/clang++"
  WARPLINT_CLANG_ROOT="${LLVM_INSTALL_PREFIX}"
  WARPLINT_CUDA_ROOT="${WARPLINT_CUDA_ROOT}")
warplint_library(checks ${PROJECT_SOURCE_DIR}/checks warplint_advise warplint_frontend)
# Many small files that spend their time wording messages.
target_precompile_headers(warplint_checks PRIVATE ${PROJECT_SOURCE_DIR}/checks/check.h)
target_compile_options(warplint_checks PRIVATE -O1)
warplint_library(driver driver warplint_checks warplint_explain warplint_formats)
# The cache tells builds apart by it.
target_link_options(warplint_driver INTERFACE LINKER:--build-id)
warplint_library(lsp lsp warplint_driver)

add_executable(warplint main.cpp)
target_link_libraries(warplint PRIVATE warplint_lsp)
# CMake pads the library path of a program in the build folder with empty entries, which stand for the current folder.
set_target_properties(warplint PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
