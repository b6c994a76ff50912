# Moves what the fuzzers reach out of torchmake_lib, into torchmake_parsers. Only that is optimised and traced for
# coverage, since under sanitizers it takes several times as long to compile.
get_target_property(others torchmake_lib SOURCES)
set(parsers ${others})
list(FILTER parsers INCLUDE REGEX "/src/(model|sys|knowledge|binary|log|check|explain|plan|report)/[^/]*$")
list(REMOVE_ITEM others ${parsers} ${embedded})
set_target_properties(torchmake_lib PROPERTIES SOURCES "${others}")

add_library(torchmake_parsers STATIC ${parsers} ${embedded})
compile_by_folder(torchmake_parsers ${parsers})
target_include_directories(torchmake_parsers PUBLIC src)
target_compile_options(torchmake_parsers PRIVATE -O1 -fsanitize=fuzzer-no-link)
target_link_libraries(torchmake_parsers PUBLIC torchmake_dependencies)
target_link_libraries(torchmake_lib PUBLIC torchmake_parsers)

target_sources(torchmake PRIVATE tests/fuzz/sanitizer_options.cpp)
target_compile_definitions(torchmake PRIVATE TORCHMAKE_REPORTS="${PROJECT_BINARY_DIR}/reports/report")
