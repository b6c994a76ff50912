# Every library, with the oldest version tried. scripts/setup installs them on Debian and Ubuntu.
find_package(Threads REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(TOML_INCLUDE toml++/toml.h REQUIRED)
find_path(EXPECTED_INCLUDE tl/expected.hpp REQUIRED)
find_path(UTF8_INCLUDE utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

add_library(torchmake_dependencies INTERFACE)
target_include_directories(torchmake_dependencies SYSTEM INTERFACE ${TOML_INCLUDE} ${EXPECTED_INCLUDE} ${UTF8_INCLUDE})
target_link_libraries(torchmake_dependencies INTERFACE CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)

# Named one by one, users before what they use: pkg-config's static list for libarchive adds libxml2 and ICU.
foreach(name re2 yaml-cpp archive elf uv_a xxhash nettle acl zstd lzma lz4 bz2 z)
  find_library(LIBRARY_${name} NAMES lib${name}.a REQUIRED)
  target_link_libraries(torchmake_dependencies INTERFACE ${LIBRARY_${name}})
endforeach()
target_link_libraries(torchmake_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
