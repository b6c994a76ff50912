# Compiles each folder as one unit, so that the libraries' headers are parsed once a folder and not once a file.
# Names in anonymous namespaces must therefore be unique within a folder.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Makes the library torchmake_<layer> from src/<layer>/. Its include path holds a link to that folder alone, so the
# compiler refuses a header of any layer that is not among those that it USES.
function(add_layer layer)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  set(target torchmake_${layer})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/src/cli/main\\.cpp$")
  add_library(${target} STATIC ${sources})
  compile_by_folder(${target} ${sources})
  set(headers ${PROJECT_BINARY_DIR}/layers/${layer})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${layer} ${headers}/${layer} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${headers})
  target_link_libraries(${target} PUBLIC ${layer_USES})
  if(TORCHMAKE_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE <fmt/format.h> <nlohmann/json.hpp> <re2/re2.h> <tl/expected.hpp>
                              <filesystem> <future> <ranges>)
  endif()
endfunction()

# Generates the source that holds the files matching the patterns, and names it in `output`.
function(embed_files output)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
  set(source ${PROJECT_BINARY_DIR}/embedded_files.cpp)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${source} -P cmake/Embed.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${paths} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
  set(${output} ${source} PARENT_SCOPE)
endfunction()
