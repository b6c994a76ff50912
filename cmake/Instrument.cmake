# Only the layers that the fuzzers reach are optimised and traced for coverage. Under sanitizers, that takes several
# times as long to compile.
foreach(layer core sys host)
  target_compile_options(torchmake_${layer} PRIVATE -O1 -fsanitize=fuzzer-no-link)
endforeach()

target_sources(torchmake PRIVATE tests/fuzz/sanitizer_options.cpp)
target_compile_definitions(torchmake PRIVATE TORCHMAKE_REPORTS="${PROJECT_BINARY_DIR}/reports/report")
