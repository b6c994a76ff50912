// Linked into the sanitized program. Its stubs and its guardian run where no test reads their errors, and often without
// the tests' environment, so every report goes to a file.

extern "C" const char* __asan_default_options() { return "exitcode=99:log_path=" TORCHMAKE_REPORTS; }

extern "C" const char* __ubsan_default_options() {
  return "exitcode=99:print_stacktrace=1:log_path=" TORCHMAKE_REPORTS;
}
