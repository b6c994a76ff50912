#include "supply/python/pip.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/model/error.hpp"
#include "core/report/json.hpp"
#include "host/settings/own_knowledge.hpp"
#include "supply/python/python_env.hpp"
#include "supply/python/source_spec.hpp"
#include "sys/environment.hpp"

namespace torchmake {
namespace {

bool index_unreachable(const Output& output) {
  return contains(output.err, "after connection broken") || contains(output.err, "Could not fetch URL");
}

SystemError pip_failure(const Output& output) {
  constexpr std::size_t k_longest = 400;
  if (output.timed_out) return SystemError("pip did not finish");
  const Strings lines = split(output.err, "\r\n");
  auto reason = std::ranges::find_if(lines, [](const std::string& line) { return line.starts_with("ERROR: "); });
  if (reason != lines.end() && contains(*reason, "Ignored the following") && reason + 1 != lines.end()) ++reason;
  const std::string text = reason != lines.end() ? reason->substr(7) : lines.empty() ? "" : lines.back();
  return SystemError(without_credentials(
      index_unreachable(output)
          ? "pip cannot reach its index; to build offline, first run with --fetch-only where there is a network"
          : "pip says: " + text.substr(0, k_longest)));
}

/// uv cannot fetch an sdist without building it, so pip does that for uv's users too, from the same places.
void follow_uv_indexes(Variables& environment) {
  static const LazyRE2 k_index_name = {R"((^|\s)[\w.-]+=)"};
  for (const auto& [uv, pip] : {std::pair("UV_DEFAULT_INDEX", "PIP_INDEX_URL"),
                                {"UV_INDEX_URL", "PIP_INDEX_URL"},
                                {"UV_INDEX", "PIP_EXTRA_INDEX_URL"},
                                {"UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"}}) {
    auto addresses = variable(environment, uv);
    if (!addresses) continue;
    RE2::GlobalReplace(&*addresses, *k_index_name, R"(\1)");
    environment.try_emplace(pip, *addresses);
  }
}

fs::path only_file(const fs::path& folder) {
  const auto files = glob(folder, "*");
  if (files.size() != 1) throw SystemError("pip ended without downloading the package");
  return files.front();
}

}  // namespace

Pip::Pip(std::string python, PipSettings settings) : m_python(std::move(python)), m_settings(std::move(settings)) {
  write_script("src/supply/python/index.py", m_scratch.path());
}

Output Pip::attempt(Strings arguments) const {
  const bool downloads = arguments.front() == "pip" || arguments.front() == "sdist";
  // A recipe's wheel comes from its publisher, whatever a requirements file says.
  const bool names_index = std::ranges::count(arguments, "--index-url") + contains(arguments, "--no-index");
  if (downloads && !names_index) arguments = concatenated(arguments, m_settings.options);
  Variables environment = current_environment();
  environment["TMPDIR"] = m_scratch.path();
  for (const char* name : {"PIP_DISABLE_PIP_VERSION_CHECK", "PIP_NO_INPUT", "PIP_NO_COLOR"}) environment[name] = "1";
  follow_uv_indexes(environment);
  return capture({concatenated({m_python, m_scratch.path() / "index.py"}, arguments), environment},
                 std::chrono::hours(2));
}

std::string Pip::run(const Strings& arguments) const {
  const Output output = attempt(arguments);
  if (!output.ok()) throw pip_failure(output);
  return output.out;
}

fs::path Pip::download_sdist(const std::string& name, const std::string& specifier, const fs::path& folder) const {
  run({"sdist", folder, name, "--dest", folder, name + specifier});
  return only_file(folder);
}

fs::path Pip::download_wheel(const Strings& arguments, const fs::path& folder) const {
  run(concatenated({"pip", "download", "--no-deps", "--only-binary", ":all:", "--dest", folder}, arguments));
  return only_file(folder);
}

void Pip::prefetch(const Strings& requirements, const fs::path& constraints, const fs::path& folder) const {
  // `pip download` ignores what is installed, and would fetch a second torch for any package that asks for one.
  const fs::path report = m_scratch.path() / "report.json";
  const Output plan = attempt(concatenated({"pip", "install", "--dry-run", "--report", report, "--prefer-binary",
                                            "--no-build-isolation", "--constraint", constraints},
                                           requirements));
  if (contains(plan.err, "no such option")) throw SystemError("--fetch-only needs pip 22.2 or later");
  if (!plan.ok()) throw pip_failure(plan);
  Strings pins;
  const Json planned = Json::parse(read_file(report).value_or(""));
  for (const auto& each : planned.at("install")) {
    const Json& metadata = each.at("metadata");
    // A requirement given by URL cannot be downloaded by name: the index may have an unrelated package of that name.
    if (each.value("is_direct", false)) {
      const std::string url = each.at("download_info").value("url", "");
      if (url.starts_with("file:")) continue;
      throw SystemError(
          fmt::format("--fetch-only cannot fetch {}: download the file, and list its path", without_credentials(url)));
    }
    pins.push_back(fmt::format("{}=={}", metadata.value("name", ""), metadata.value("version", "")));
  }
  if (!pins.empty())
    run(concatenated({"pip", "download", "--no-deps", "--no-build-isolation", "--dest", folder}, pins));
}

Strings Pip::without_wheels(Strings requirements) const {
  static const LazyRE2 k_lacking = {R"(No matching distribution found for ([\w.-]+))"};
  Strings names;
  // pip stops at the first requirement that it cannot find, so drop that requirement and ask again.
  while (!requirements.empty()) {
    const Output output = attempt(
        concatenated({"pip", "download", "--no-deps", "--only-binary", ":all:", "--dest", m_scratch.path() / "wheels"},
                     requirements));
    if (output.ok()) break;
    std::string name;
    const auto has_that_name = [&](const std::string& line) { return required_name(line) == canonical_name(name); };
    if (index_unreachable(output) || !RE2::PartialMatch(output.err, *k_lacking, &name) ||
        std::erase_if(requirements, has_that_name) == 0) {
      throw pip_failure(output);
    }
    names.push_back(canonical_name(name));
  }
  return names;
}

Unmet Pip::unmet(const Strings& requirements) const {
  Strings compiled;
  compiled.reserve(recipes().size());
  for (const auto& recipe : recipes()) compiled.push_back(recipe.name);
  const Json answer = last_json_line(run(concatenated({"unmet", join(compiled, ",")}, requirements)));
  return {answer.value("unmet", Strings{}), answer.value("inapplicable", Strings{}), answer.value("held", Strings{})};
}

std::optional<std::string> Pip::newest(const std::string& specifier, const Strings& versions) const {
  const Json answer = last_json_line(run(concatenated({"newest", specifier}, versions)));
  return answer.is_string() ? std::optional(answer.get<std::string>()) : std::nullopt;
}

Strings Pip::declared_dependencies(const fs::path& path) const {
  return last_json_line(run({"declared", path})).get<Strings>();
}

}  // namespace torchmake
