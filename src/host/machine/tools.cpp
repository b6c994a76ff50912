// A compiler's name says little: `c++` may be GCC or Clang, and may call a linker other than the `ld` on PATH. So each
// tool is run and asked for its version.

#include <future>

#include "core/log/tool_output.hpp"
#include "core/model/words.hpp"
#include "host/machine/probes.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

/// The compiler's path and its flags, without launchers. Empty if there is no such compiler.
Strings compiler_words(const std::string& command, const Variables& environment) {
  if (const auto whole = find_program(command, environment)) return {*whole};  // A path may hold spaces.
  Strings words = without_launchers(shell_words(command));
  const auto program = words.empty() ? std::nullopt : find_program(words.front(), environment);
  if (!program) return {};
  words.front() = *program;
  return words;
}

Facts probe_linker(const ProbeRequest& request, const std::string& compiler) {
  Strings words = compiler_words(compiler, request.environment);
  if (words.empty()) return {};
  for (const auto& flag : shell_words(variable(request.environment, "LDFLAGS").value_or(""))) {
    if (flag.starts_with("-fuse-ld=") || flag.starts_with("--ld-path=") || flag.starts_with("-B/"))
      words.push_back(flag);
  }
  append(words, {"-v", "-Wl,--version"});
  const Output output = run_probe(request, words);
  const Facts banner = tool_output_facts(output.out);
  Facts facts;
  for (const char* key : {"linker.id", "linker.version"}) facts.set(key, banner.text(key), shell_join(words));
  facts.set("linker.path", fs::path(called_linker(output.err)).lexically_normal().string(), shell_join(words));
  return facts;
}

Facts probe_program(const ProbeRequest& request, const std::string& name, const std::string& file) {
  Facts facts;
  const auto program = find_program(file, request.environment);
  if (!program) return facts;
  const Strings words = {*program, "--version"};
  facts.set(name + ".path", program->string(), "PATH");
  facts.set(name + ".version", first_match(run_probe(request, words).out, R"((\d+(?:\.\d+)+))"), shell_join(words));
  return facts;
}

/// Red Hat's older systems keep a usable CMake as cmake3. PyTorch and scikit-build-core look for both.
Facts probe_cmake(const ProbeRequest& request) {
  Facts usual = probe_program(request, "cmake", "cmake");
  Facts other = probe_program(request, "cmake", "cmake3");
  return other.version("cmake.version") > usual.version("cmake.version") ? other : usual;
}

}  // namespace

Facts probe_compiler(const ProbeRequest& request, const std::string& role, const std::string& command) {
  Facts facts;
  Strings words = compiler_words(command, request.environment);
  if (words.empty()) {
    facts.set(role + ".missing", command, "PATH");
    return facts;
  }
  facts.set(role + ".path", words.front(), command);
  words.emplace_back("--version");
  const Facts banner = tool_output_facts(run_probe(request, words).out);
  for (const std::string part : {".id", ".version"}) {
    facts.set(role + part, banner.text("cxx" + part), shell_join(words));
  }
  return facts;
}

Facts probe_tools(const ProbeRequest& request) {
  const std::string cxx = variable(request.environment, "CXX").value_or("c++");
  const std::string cc = variable(request.environment, "CC").value_or("cc");
  std::vector<std::future<Facts>> probes;
  const auto start = [&](auto probe) { probes.push_back(std::async(std::launch::async, probe)); };
  start([&] { return probe_compiler(request, "cxx", cxx); });
  start([&] { return probe_compiler(request, "cc", cc); });
  start([&] { return probe_linker(request, cxx); });
  start([&] { return probe_cmake(request); });
  for (const char* name : {"ninja", "ccache"}) {
    start([&request, name] { return probe_program(request, name, name); });
  }
  Facts facts;
  for (auto& probe : probes) facts.fill(probe.get());
  return facts;
}

}  // namespace torchmake
