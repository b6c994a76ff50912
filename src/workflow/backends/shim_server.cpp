#include "workflow/backends/shim_server.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <set>

#include "core/model/error.hpp"
#include "engine/rehearse/rehearse.hpp"
#include "sys/process.hpp"
#include "workflow/amend.hpp"
#include "workflow/backends/cmake_tree.hpp"
#include "workflow/configure/nodes.hpp"

namespace torchmake {
namespace {

// Ninja is pointed at a copy of its file, so that the original stays as the stock command wants it.
constexpr const char* k_manifest_copy = "torchmake.ninja";

bool has_word(const Strings& command, std::string_view word) {
  return std::ranges::find(command, word) != command.end();
}

Strings with_manifest_copy(Strings command) {
  command.insert(command.begin() + 1, {"-f", k_manifest_copy});
  return command;
}

/// Asks Ninja why finished steps will run again, and names the commonest reason if they are many.
std::optional<std::string> large_rebuild(const ShimRequest& request, const Variables& environment) {
  constexpr std::size_t k_large = 20;
  if (!is_file(request.folder / ".ninja_log")) return std::nullopt;
  Strings command = with_manifest_copy(request.command);
  command.insert(command.begin() + 1, {"-n", "-d", "explain"});
  const Output output = capture({command, environment, request.folder}, std::chrono::seconds(60));

  static const LazyRE2 k_newer_input = {R"(older than most recent input (.+) \()"};
  std::map<std::string, std::size_t> steps_by_reason;
  std::size_t steps = 0;
  for (const auto& line : split(output.err, "\n")) {
    std::string input;
    if (!RE2::PartialMatch(line, *k_newer_input, &input) && !contains(line, "command line changed")) continue;
    ++steps_by_reason[input.empty() ? "their commands" : input];
    ++steps;
  }
  if (steps < k_large) return std::nullopt;
  const auto& [reason, count] =
      *std::ranges::max_element(steps_by_reason, {}, [](const auto& entry) { return entry.second; });
  return fmt::format("{} finished steps must run again, {} because {} changed", steps,
                     count == steps ? "all" : std::to_string(count), reason);
}

/// The cache does not tell: a project may set a launcher of its own, and CMake takes none from the environment before
/// 3.17.
bool launches_every_compile(const fs::path& build, const std::string& manifest) {
  // Before PyTorch 1.11, nvcc is called by scripts.
  static const LazyRE2 k_script = {R"(\.(?:cu|hip)\.o\.\w*\.?cmake)", RE2::Latin1};
  if (RE2::PartialMatch(manifest, *k_script)) return false;
  // CMake puts the launcher into the indented lines of a rule or, in later versions, of each statement that uses it.
  static const LazyRE2 k_compile = {R"((?m)^(?:rule|build .*:) ((?:CXX|CUDA|HIP)_COMPILER__\S*).*\n((?: .*\n)*))",
                                    RE2::Latin1};
  const std::string rules = read_file(build / "CMakeFiles/rules.ninja").value_or("");
  std::set<std::string> launching_rules;
  std::string rule;
  std::string variables;
  const auto names_launcher = [&] { return contains(variables, ".torchmake/bin/launch"); };
  for (re2::StringPiece rest(rules); RE2::FindAndConsume(&rest, *k_compile, &rule, &variables);) {
    if (names_launcher()) launching_rules.insert(rule);
  }
  for (re2::StringPiece rest(manifest); RE2::FindAndConsume(&rest, *k_compile, &rule, &variables);) {
    if (!names_launcher() && !launching_rules.contains(rule)) return false;
  }
  return true;
}

/// Each module has a graph of its own, so a precompiled header may repay only with the modules still to come.
std::vector<fs::path> sources_never_compiled(const Project& project) {
  const bool is_first_build = glob(project.state(), "objects/*/root/.ninja_log").empty();
  std::vector<fs::path> sources;
  for (const auto& name : split(is_first_build ? read_file(project.state() / "sources.txt").value_or("") : "", "\n"))
    sources.push_back((project.root / name).lexically_normal());
  return sources;
}

}  // namespace

std::optional<bool> declares_cuda_sources(const Project& project) {
  const auto sources = read_file(project.state() / "sources.txt");
  return sources ? std::optional(contains(*sources, ".cu\n")) : std::nullopt;
}

Strings with_launcher_in_manifest(const ShimRequest& request, const fs::path& launcher) {
  auto manifest = read_file(request.folder / "build.ninja");
  if (!manifest) return request.command;
  // torch's own checks refuse a launcher in CXX or CC, so it goes into Ninja's file.
  const std::string word = replace_all(shell_quote(launcher.string()), "$", "$$");
  for (const char* tool : {"\ncxx = ", "\nnvcc = "})
    *manifest = replace_all(*manifest, tool, fmt::format("{}{} ", tool, word));
  write_file(request.folder / k_manifest_copy, *manifest);
  return with_manifest_copy(request.command);
}

ShimServer::ShimServer(const Setup& setup, const Stubs& stubs, Console& console, std::function<void()> on_configured)
    : m_setup(setup),
      m_stubs(stubs),
      m_console(console),
      m_on_configured(std::move(on_configured)),
      m_launcher(setup.speedups, setup.facts.get("project.name").value_or(setup.project.root.filename())) {
  m_launcher.amend = [&setup](Strings command) {
    return command_for_nodes(setup, amend_command(std::move(command), setup.repairs));
  };
}

Strings ShimServer::answer(const ShimRequest& request) {
  if (has_word(request.command, "--version") || has_word(request.command, "-t")) return request.command;
  // CMake's trial compiles, and the projects that a build holds, run in other folders.
  if (m_setup.project.has_cmake_tree() && request.folder == real_path(m_setup.project.build()))
    return start_cmake_tree(request);
  const std::string objects = real_path(m_setup.project.state()) / "objects" / "";
  return request.folder.string().starts_with(objects) ? start_extension_module(request) : request.command;
}

void ShimServer::accept_configuration(const Findings& faults) {
  if (!faults.empty()) throw Stop(faults);
  m_configured = true;
  m_on_configured();
}

Strings ShimServer::start_cmake_tree(const ShimRequest& request) {
  if (m_configured) return request.command;
  accept_configuration(configuration_faults(m_setup, read_cmake_cache(m_setup.project)));
  const auto manifest = read_file(request.folder / "build.ninja");
  if (!manifest || fs::path(request.command.front()).filename() == "make") return request.command;
  // On the original, a dry run ends at "Re-running CMake".
  write_file(request.folder / k_manifest_copy, *manifest);
  if (const auto reason = large_rebuild(request, m_setup.environment)) m_console.say("rebuild", *reason);
  fs::remove(request.folder / k_manifest_copy);
  // Only Ninja's job count holds back the compiles that no launcher wraps.
  const Strings command = launches_every_compile(request.folder, *manifest)
                              ? m_launcher.prepare_ninja({request.command, m_setup.environment, request.folder})
                              : request.command;
  return with_rehearsal(command, m_setup.project.root, m_setup.project.state());
}

Strings ShimServer::start_extension_module(const ShimRequest& request) {
  if (!m_configured) {
    Findings faults;
    if (m_setup.choices.cuda && m_setup.project.has_cuda_sources() && declares_cuda_sources(m_setup.project) == false) {
      faults.push_back(
          {.id = "cuda-configured-off",
           .family = "cuda-toolkit",
           .summary = "CUDA is wanted, and the project's build script leaves out all of its .cu files",
           .detail = "FORCE_CUDA=1 was set for it. The stock command would build for CPU.",
           .fixes = {{.text = "look in setup.py for what turns CUDA on: a variable of its own, or a visible GPU"},
                     {.text = "build for CPU", .set = {{"USE_CUDA", "0"}}}}});
    }
    accept_configuration(faults);
  }
  Strings command = with_launcher_in_manifest(request, m_stubs.launcher);
  if (command == request.command) return command;
  if (const auto reason = large_rebuild(request, m_setup.environment)) m_console.say("rebuild", *reason);
  const Command ninja{command, m_setup.environment, request.folder};
  return with_rehearsal(m_launcher.prepare_ninja(ninja, sources_never_compiled(m_setup.project)), m_setup.project.root,
                        m_setup.project.state());
}

}  // namespace torchmake
