cmake_minimum_required(VERSION 3.22)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -ffunction-sections" CACHE STRING "The compiler's flags in a Release build")
project(torchmake VERSION ${version} LANGUAGES CXX)

set(TORCHMAKE_STATIC AUTO CACHE STRING "Link one file that needs nothing beside it: ON, OFF, or AUTO for where it can")
option(TORCHMAKE_FUZZ "Build the fuzzers, as the preset \"sanitized\" does" OFF)
option(TORCHMAKE_PRECOMPILE "Precompile the libraries' headers, for quick rebuilds" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  add_compile_options(-Wno-restrict)  # It takes `text = "1"` for an overlapping copy: GCC bug 105329.
endif()

include(cmake/Sources.cmake)
add_subdirectory(web)
if(EMSCRIPTEN)
  return()
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "torchmake runs on Linux and WSL. Its page, torchmake.html, explains logs on any system.")
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-fsigned-char)  # As where the tests and the fuzzers run.
endif()

include(cmake/Dependencies.cmake)

# docs/architecture.md says what each layer is for.
add_layer(core USES torchmake_dependencies)
add_layer(sys USES torchmake_core)
add_layer(host USES torchmake_sys)
add_layer(supply USES torchmake_host)
add_layer(engine USES torchmake_host)
add_layer(workflow USES torchmake_supply torchmake_engine)
add_layer(cli USES torchmake_workflow)
# These layers mostly wait for other programs, and -O2 would only make them slower to compile.
foreach(layer supply workflow cli)
  target_compile_options(torchmake_${layer} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
embed_files(embedded data/*.toml data/*.txt data/*.h src/*.py share/bash-completion/* share/fish/* share/zsh/*)
target_sources(torchmake_core PRIVATE ${embedded})
target_compile_definitions(torchmake_cli PRIVATE TORCHMAKE_VERSION="${PROJECT_VERSION}")

add_executable(torchmake src/cli/main.cpp)
target_link_libraries(torchmake PRIVATE torchmake_cli)
if(link_statically)
  # src/sys/static_link.cpp explains the wrapping.
  target_link_options(torchmake PRIVATE -static -Wl,--gc-sections,--wrap=getpwuid_r,--undefined=__wrap_getpwuid_r)
else()
  set_target_properties(torchmake PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
include(cmake/Install.cmake)

if(TORCHMAKE_FUZZ)
  include(cmake/Instrument.cmake)
  add_subdirectory(tests/fuzz)
endif()

# Only those who work on torchmake need the unit tests and their libraries.
find_package(GTest 1.12 QUIET)
find_library(RAPIDCHECK rapidcheck)
if(TARGET GTest::gmock AND RAPIDCHECK)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/*_test.cpp)
  add_executable(unit_tests EXCLUDE_FROM_ALL ${tests})
  compile_by_folder(unit_tests ${tests})
  target_include_directories(unit_tests PRIVATE tests)
  # Optimising test bodies costs minutes and checks nothing more.
  target_compile_options(unit_tests PRIVATE -O0)
  target_compile_definitions(unit_tests PRIVATE TORCHMAKE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                TORCHMAKE_PROGRAM="$<TARGET_FILE:torchmake>")
  add_dependencies(unit_tests torchmake)
  target_link_libraries(unit_tests PRIVATE torchmake_workflow GTest::gmock GTest::gtest_main ${RAPIDCHECK})
  if(TORCHMAKE_PRECOMPILE)
    target_precompile_headers(unit_tests PRIVATE <fmt/format.h> <gmock/gmock.h> <tl/expected.hpp> <filesystem>)
  endif()
endif()
