#include "host/trials/trials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "core/knowledge/derive.hpp"
#include "core/knowledge/gpus.hpp"
#include "core/knowledge/problem.hpp"
#include "core/model/words.hpp"
#include "sys/environment.hpp"
#include "sys/process.hpp"

namespace torchmake {
namespace {

/// These headers fail to compile when glibc or libstdc++ is too new for the CUDA toolkit.
constexpr std::string_view k_cuda_trial =
    "#include <cmath>\n#include <functional>\n#include <string>\n__global__ void kernel(float* x) { *x = 1; }\n";

/// find_spec() reports a folder left behind by an uninstall as a namespace package, which counts as missing here.
constexpr std::string_view k_missing_packages =
    "import importlib.util as u, sys\n"
    "origin = lambda module: getattr(u.find_spec(module), 'origin', None)\n"
    "gone = [a.split(':')[0] for a in sys.argv[1:] if origin(a.split(':')[1]) in (None, 'namespace')]\n"
    "sys.exit('missing: ' + ' '.join(gone) if gone else 0)";

class TrialRunner {
 public:
  TrialRunner(const Facts& facts, Variables environment)
      : m_facts(derive_facts(facts)), m_environment(std::move(environment)) {
    m_environment["LC_ALL"] = "C";
    m_environment["TMPDIR"] = m_folder.path();
    m_environment["PYTHONDONTWRITEBYTECODE"] = "1";
    write_file(m_folder.path() / "empty.cu", "\n");
    write_file(m_folder.path() / "trial.cu", k_cuda_trial);
    write_file(m_folder.path() / "trial.cpp", "#include <string>\n");
  }

  Facts try_nvcc() const {
    if (!m_facts.is("cuda.used", "true") || !m_facts.has("cuda.nvcc") || m_facts.has("nvcc.host.missing")) return {};
    auto compiled =
        std::async(std::launch::async, [&] { return run("nvcc-compile", nvcc({"-c", "trial.cu", "-o", "trial.o"})); });
    Facts results = run("nvcc-preprocess", nvcc({"-E", "empty.cu", "-o", "empty.ii"}));
    const bool has_host = results.is("trial.nvcc-preprocess", "passed");
    const Facts archs = try_architectures();
    // Even a dry run calls the host compiler, whose failure says nothing about the architectures.
    if (has_host || contains(archs.text("trial.nvcc-arch.output"), "gpu ")) results.fill(archs);
    if (has_host) results.fill(compiled.get());
    return results;
  }

  Facts try_standard() const {
    const auto compiler = m_facts.get("cxx.path");
    if (!compiler || m_facts.is("cxx.id", "msvc")) return {};
    const auto own = m_facts.version("source.standard");
    const auto standard = own ? own->text() : m_facts.get("torch.cxx_standard").value_or("11");
    Strings words = {*compiler, "-std=c++" + standard, "-fsyntax-only", "trial.cpp"};
    Facts plain = run("cxx-standard", words);
    if (!plain.is("trial.cxx-standard", "failed")) return plain;
    // Retry with the user's flags, which may tell the compiler where its standard library is.
    const auto command = setting("CXX");
    const auto flags =
        shell_words(command.substr(std::min(command.find(" -"), command.size())) + " " + setting("CXXFLAGS"));
    append(words, flags);
    return flags.empty() ? plain : run("cxx-standard", words);
  }

  Facts try_linking() const {
    return try_library(m_facts, m_environment, m_folder.path(),
                       [&](const std::string& name, const Strings& words) { return run(name, words); });
  }

  Facts try_packages() const {
    const auto python = m_facts.get("python.path");
    Strings words = split(m_facts.text("project.build_packages"), " ");
    for (const auto& row : embedded_rows("data/tables/checkout.toml", "package")) {
      if (row.has("switch") && parse_switch(setting(row.text("switch"))) == false)
        std::erase(words, fmt::format("{}:{}", row.text("name"), row.text("module")));
    }
    if (!python || words.empty()) return {};
    words.insert(words.begin(), {*python, "-c", std::string(k_missing_packages)});
    return run("build-packages", words);
  }

 private:
  std::string setting(std::string_view name) const { return variable(m_environment, name).value_or(""); }

  Strings nvcc(Strings words) const {
    constexpr std::string_view k_any_host = "-allow-unsupported-compiler";
    words.insert(words.begin(), *m_facts.get("cuda.nvcc"));
    if (const auto host = m_facts.get("nvcc.host.path")) append(words, {"-ccbin", *host});
    if (m_facts.is("source.any_host_compiler", k_any_host) ||
        contains(setting("TORCH_NVCC_FLAGS") + setting("CUDAFLAGS") + setting("CMAKE_CUDA_FLAGS"), k_any_host)) {
      words.emplace_back(k_any_host);
    }
    return words;
  }

  Facts try_architectures() const {
    const auto archs = parse_named_archs(m_facts.text("build.archs")).value_or(Archs{});
    if (archs.empty()) return {};
    Strings words = {"--dryrun", "-c", "empty.cu"};
    for (const auto& arch : archs) words.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", arch.code()));
    return run("nvcc-arch", nvcc(words));
  }

  Facts run(const std::string& name, const Strings& words) const {
    constexpr std::size_t k_longest_output = 4000;
    constexpr int k_killed = 128;
    const Output output = capture({words, m_environment, m_folder.path()}, std::chrono::seconds(20));
    Facts results;
    if (output.timed_out || output.status > k_killed) return results;
    results.set("trial." + name, output.ok() ? "passed" : "failed", shell_join(words));
    if (output.ok()) return results;
    std::string lines;
    for (const auto& line : split(output.err + output.out, "\n")) {
      const bool is_noise = line.starts_with("#$ ") || contains(line, "nvcc warning") ||
                            contains(line, "ncluded from") || trim(line).starts_with("from /");
      if (!is_noise && lines.size() < k_longest_output) lines.append(trim(line)).push_back('\n');
    }
    results.set("trial." + name + ".output", lines.empty() ? "it printed nothing" : trim(lines), shell_join(words));
    return results;
  }

  Facts m_facts;
  Variables m_environment;
  TemporaryFolder m_folder;
};

}  // namespace

Facts run_trials(const Facts& facts, const Variables& environment) {
  // On a full disk every trial would fail with a misleading message.
  constexpr std::uintmax_t k_least_mebibytes = 4;
  const fs::path temporary = temporary_parent();
  if (std::error_code unknown; fs::space(temporary, unknown).available >> 20U < k_least_mebibytes) {
    Facts full;
    full.set("disk.temporary", std::to_string(fs::space(temporary, unknown).available >> 20U), temporary.string());
    return full;
  }
  const TrialRunner runner(facts, environment);
  auto nvcc = std::async(std::launch::async, [&] { return runner.try_nvcc(); });
  Facts results = runner.try_standard();
  if (results.is("trial.cxx-standard", "passed")) results.fill(runner.try_linking());
  results.fill(runner.try_packages());
  results.fill(nvcc.get());
  return results;
}

}  // namespace torchmake
