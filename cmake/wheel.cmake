# The target "standalone" and the component "wheel": the programs as python/CMakeLists.txt packs them.
# They are linked from the same objects as those of the build folder, with only what they use of LLVM.
file(GLOB llvm_archives ${LLVM_LIBRARY_DIR}/libclang[A-Z]*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
find_library(WARPLINT_ZLIB_LIBRARY NAMES libz.so.1 HINTS ${LLVM_LIBRARY_DIR})
find_library(WARPLINT_ZSTD_LIBRARY NAMES libzstd.so.1 HINTS ${LLVM_LIBRARY_DIR})
if(NOT llvm_archives OR NOT WARPLINT_ZLIB_LIBRARY OR NOT WARPLINT_ZSTD_LIBRARY OR NOT TARGET warplint-verify)
  message(WARNING "No wheel can be built: it needs LLVM's static libraries, zlib, zstd and warplint-verify.")
  return()
endif()

add_executable(standalone EXCLUDE_FROM_ALL analyzer/main.cpp python/older_glibc.cpp)
add_dependencies(standalone warplint-verify)
target_link_libraries(standalone PRIVATE warplint_program)
set_target_properties(standalone PROPERTIES WARPLINT_STATIC_LLVM ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../${bundle}")
target_link_libraries(warplint_llvm INTERFACE
  "$<$<BOOL:$<TARGET_PROPERTY:WARPLINT_STATIC_LLVM>>:$<LINK_GROUP:RESCAN,${llvm_archives}>;${WARPLINT_ZLIB_LIBRARY};${WARPLINT_ZSTD_LIBRARY}>")
# It starts once for each Python kernel, and starts sooner with nothing to relocate.
# Debian 12's ld turns a push into a call when it relaxes conda-forge's archives.
target_link_options(standalone PRIVATE -no-pie LINKER:--no-relax,--gc-sections,--as-needed,--disable-new-dtags,--strip-all)

set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(PROGRAMS $<TARGET_FILE:standalone> DESTINATION bin RENAME warplint ${in_wheel})
install(TARGETS warplint-verify DESTINATION bin ${in_wheel})
install(TARGETS warplint_agent DESTINATION lib/warplint-verify ${in_wheel})
foreach(tool nvcc cicc ptxas)
  install(PROGRAMS python/stand-in DESTINATION lib/warplint-verify RENAME ${tool} ${in_wheel})
endforeach()
# manylinux promises the system's own copy of these.
install_dependencies(standalone "^/(usr/)?lib.*/lib(stdc[+][+]|gcc_s|z)[.]so" ${in_wheel})
foreach(package libllvm${LLVM_VERSION_MAJOR} ${mimalloc_package} libz3-4 libzstd1 nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION share/licenses RENAME ${package} OPTIONAL ${in_wheel})
endforeach()
