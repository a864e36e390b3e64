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
warplint_library(launch launch warplint_kernel warplint_symbolic PRECOMPILE launch/host/run.h)
warplint_library(simulate simulate warplint_launch warplint_machine PRECOMPILE simulate/run_state.h)
warplint_library(search search warplint_simulate PRECOMPILE search/judge.h simulate/input_symbols.h)
warplint_library(advise advise warplint_search nlohmann_json::nlohmann_json PRECOMPILE advise/study.h)
warplint_library(explain explain warplint_advise warplint_report PRECOMPILE explain/explanation.h)
warplint_library(frontend frontend warplint_launch warplint_llvm
  PRECOMPILE <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/Frontend/CompilerInstance.h> <llvm/IR/IRBuilder.h>)
target_compile_definitions(warplint_frontend PRIVATE
  WARPLINT_CLANG_PATH="${LLVM_TOOLS_BINARY_DIR}/clang++"
  WARPLINT_CLANG_ROOT="${LLVM_INSTALL_PREFIX}"
  WARPLINT_CUDA_ROOT="${WARPLINT_CUDA_ROOT}")
warplint_library(checks ${PROJECT_SOURCE_DIR}/checks warplint_advise warplint_frontend PRECOMPILE ../checks/check.h)
warplint_library(driver driver warplint_mimalloc warplint_checks warplint_explain warplint_formats PRECOMPILE search/analyze.h model/report.h)
# The cache tells builds apart by it.
target_link_options(warplint_driver INTERFACE LINKER:--build-id)
warplint_library(lsp lsp warplint_driver PRECOMPILE <llvm/Support/JSON.h>)

# These spend their time waiting for the rest or for Clang, or wording messages, and compile much sooner this way.
foreach(name driver lsp explain)
  target_compile_options(warplint_${name} PRIVATE -O0)
endforeach()
foreach(name checks frontend)
  target_compile_options(warplint_${name} PRIVATE -O1)
endforeach()

# The linker keeps the first copy of a template, which must not be one of those.
add_library(warplint_program INTERFACE)
foreach(name model ptx isa kernel machine symbolic launch simulate search advise)
  target_link_libraries(warplint_program INTERFACE $<TARGET_OBJECTS:warplint_${name}>)
endforeach()
target_link_libraries(warplint_program INTERFACE warplint_lsp)

add_executable(warplint main.cpp)
target_link_libraries(warplint PRIVATE warplint_program)
# CMake pads the library path of a program in the build folder with empty entries, which stand for the current folder.
set_target_properties(warplint PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
