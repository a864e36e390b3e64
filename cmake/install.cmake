# The component "warplint" is the programs. The component "llvm" is what they need of LLVM on a machine without it.
# The layout is fixed, since the programs find their parts from their own path.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME warplint)
add_custom_target(packaged ALL)
find_program(WARPLINT_HELP2MAN help2man)

function(install_program program summary)
  add_dependencies(packaged ${program})
  install(TARGETS ${program} DESTINATION bin)
  if(NOT WARPLINT_HELP2MAN)
    message(WARNING "${program} gets no man page: there is no help2man.")
    return()
  endif()
  add_custom_command(OUTPUT ${program}.1.gz DEPENDS ${program} VERBATIM
    COMMAND ${WARPLINT_HELP2MAN} --no-info --name=${summary} --output=${program}.1 $<TARGET_FILE:${program}>
    COMMAND gzip --force --no-name ${program}.1)
  add_custom_target(${program}-man DEPENDS ${program}.1.gz)
  add_dependencies(packaged ${program}-man)
  install(FILES ${PROJECT_BINARY_DIR}/${program}.1.gz DESTINATION share/man/man1)
endfunction()

install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/warplint)
# The page of each check links to its fixture.
install(DIRECTORY docs fixtures DESTINATION share/doc/warplint)

if(TARGET warplint-verify)
  install_program(warplint-verify "watch CUDA kernels on a GPU for hangs and races")
  install(TARGETS warplint_agent DESTINATION lib/warplint-verify)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/warplint-verify DESTINATION lib PATTERN *.so EXCLUDE)
endif()
if(NOT WARPLINT_LLVM)
  return()
endif()

install_program(warplint "find hangs and races in warp-specialized CUDA kernels")
install(FILES cmake/warplintConfig.cmake DESTINATION share/cmake/warplint)

# An LLVM that apt did not install may lie in the checkout, and no package can depend on it. It always goes along.
set(unless_asked "")
if(LLVM_INSTALL_PREFIX STREQUAL /usr/lib/llvm-${LLVM_VERSION_MAJOR})
  set(unless_asked EXCLUDE_FROM_ALL)
endif()

# The folder is called lib, since LLVM's libraries look for theirs in ../lib. The other libraries have no path of
# their own, and inherit the program's only if it is of the older kind.
set(bundle lib/warplint/lib)
set_target_properties(warplint PROPERTIES INSTALL_RPATH "$ORIGIN/../${bundle};${LLVM_LIBRARY_DIR}")
target_link_options(warplint PRIVATE LINKER:--disable-new-dtags)
file(REAL_PATH ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include resource_headers)

# Installs Clang's headers, and the libraries that a program loads, but for the C library and those whose path matches.
function(install_dependencies program left_out)
  install(CODE "
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES \"$<TARGET_FILE:${program}>\" RESOLVED_DEPENDENCIES_VAR libraries
         CONFLICTING_DEPENDENCIES_PREFIX twice PRE_EXCLUDE_REGEXES \"^(ld-linux|lib(c|m|dl|rt|pthread)[.]so)\"
         POST_EXCLUDE_REGEXES \"${left_out}\")
    foreach(name IN LISTS twice_FILENAMES)
      list(GET twice_\${name} 0 library)
      list(APPEND libraries \${library})
    endforeach()
    foreach(library IN LISTS libraries)
      cmake_path(GET library FILENAME name)
      file(REAL_PATH \${library} library)
      file(INSTALL \${library} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${bundle}\" RENAME \${name} TYPE FILE)
    endforeach()" ${ARGN})
  install(DIRECTORY ${resource_headers}/ DESTINATION lib/warplint/clang/include ${ARGN})
endfunction()
install_dependencies(warplint "^$" COMPONENT llvm ${unless_asked})
# Its package is named after its version.
execute_process(COMMAND dpkg-query --show --showformat=\${Depends} libmimalloc-dev OUTPUT_VARIABLE mimalloc_package ERROR_QUIET)
string(REGEX MATCH "libmimalloc[0-9.]*" mimalloc_package "${mimalloc_package} libmimalloc2.0")
include(cmake/wheel.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The warplint project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "finds hangs and races in warp-specialized CUDA kernels")
set(CPACK_PACKAGE_DESCRIPTION "A static analyzer that needs no GPU, and a runtime checker for one.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# Listed here, since dpkg-shlibdeps finds libllvm on some runs only. g++ brings the standard headers and their library.
# NVIDIA's toolkit is often installed without apt.
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc ERROR_QUIET)
string(REGEX MATCH "[0-9.]+" libc "${libc}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, libc6 (>= ${libc}), ${mimalloc_package}, libz3-4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS git)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS cuda-toolkit)
if(unless_asked)
  foreach(package libllvm${LLVM_VERSION_MAJOR} libclang-cpp${LLVM_VERSION_MAJOR} libclang-common-${LLVM_VERSION_MAJOR}-dev)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${package} (>= 1:${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR})")
  endforeach()
endif()
include(CPack)
