# What a folder's library links is the one statement of what the folder may use. The root is on every include path, so
# the compiler would find any header: a step of the build refuses those of a library that is not linked.

# The target stands for the files in and under a folder.
function(warplint_folder target folder)
  cmake_path(ABSOLUTE_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES WARPLINT_FOLDER ${folder})
  set_property(GLOBAL APPEND PROPERTY WARPLINT_FOLDER_TARGETS ${target})
  warplint_headers(${target} ${folder}/)
endfunction()

# Only what links the target, directly or through others, may include a header whose name starts with one of these.
function(warplint_headers target)
  set_property(GLOBAL APPEND PROPERTY WARPLINT_HEADERS_OF_${target} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY WARPLINT_GUARDED_HEADERS ${ARGN})
endfunction()

function(_warplint_linked target result)
  get_property(own TARGET ${target} PROPERTY LINK_LIBRARIES)
  get_property(passed_on TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
  set(${result} ${own} ${passed_on})
  list(REMOVE_DUPLICATES ${result})
  return(PROPAGATE ${result})
endfunction()

function(_warplint_usable_headers target result)
  get_property(usable GLOBAL PROPERTY WARPLINT_HEADERS_OF_${target})
  if(usable)
    _warplint_linked(${target} libraries)
    foreach(library IN LISTS libraries)
      _warplint_usable_headers(${library} inherited)
      list(APPEND usable ${inherited})
    endforeach()
    list(REMOVE_DUPLICATES usable)
  endif()
  set(${result} ${usable} PARENT_SCOPE)
endfunction()

# Call it when all targets are there. It also writes folders.txt, which a test compares with docs/architecture.md.
function(warplint_enforce_folders)
  get_property(targets GLOBAL PROPERTY WARPLINT_FOLDER_TARGETS)
  get_property(guarded GLOBAL PROPERTY WARPLINT_GUARDED_HEADERS)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
  set(table "")
  foreach(target IN LISTS targets)
    get_target_property(folder ${target} WARPLINT_FOLDER)
    set(path ${PROJECT_SOURCE_DIR}/${folder})
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${path}/*.cpp ${path}/*.h ${path}/*.inc)
    _warplint_usable_headers(${target} usable)
    add_custom_command(OUTPUT ${target}.checked DEPENDS ${files} ${script} VERBATIM
      COMMENT "Checking the includes of ${folder}"
      COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFOLDER=${folder} "-DFILES=${files}" "-DUSABLE=${usable}"
              "-DGUARDED=${guarded}" -P ${script}
      COMMAND ${CMAKE_COMMAND} -E touch ${target}.checked)
    add_custom_target(${target}_includes DEPENDS ${target}.checked)
    add_dependencies(${target} ${target}_includes)

    string(APPEND table ${folder})
    _warplint_linked(${target} libraries)
    foreach(library IN LISTS libraries)
      get_property(headers GLOBAL PROPERTY WARPLINT_HEADERS_OF_${library})
      list(TRANSFORM headers PREPEND " ")
      string(APPEND table ${headers})
    endforeach()
    string(APPEND table "\n")
  endforeach()
  file(WRITE ${PROJECT_BINARY_DIR}/folders.txt "${table}")
endfunction()
