#include "cli/printer.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <iostream>
#include <random>
#include <set>
#include <sstream>

#include "core/model/error.hpp"
#include "core/report/github.hpp"
#include "core/report/markdown.hpp"
#include "core/report/text.hpp"
#include "sys/environment.hpp"
#include "sys/secrets.hpp"
#include "sys/terminal.hpp"

namespace torchmake {
namespace {

/// A compiler prints paths relative to its working folder, which is usually the log's folder or one of its parents.
std::optional<std::string> path_in_repository(const std::string& path, const std::string& named_in) {
  const fs::path top = real_path(variable(current_environment(), "GITHUB_WORKSPACE").value_or("."));
  std::vector<fs::path> starts;
  if (is_file(named_in)) {
    for (fs::path folder = real_path(named_in); folder.has_relative_path();)
      starts.push_back(folder = folder.parent_path());
  }
  starts.emplace_back(".");
  for (const auto& start : starts) {
    if (!is_file(start / path)) continue;
    const fs::path inside = real_path(start / path).lexically_relative(top);
    if (!inside.empty() && *inside.begin() != "..") return inside.string();
  }
  return std::nullopt;
}

/// Cleans each string separately, because a URL in the JSON text could seem to continue into the next string.
Json json_without_credentials(Json json) {
  if (json.is_string()) return without_credentials(json.get<std::string>());
  if (json.is_structured()) {
    for (Json& part : json) part = json_without_credentials(std::move(part));
  }
  return json;
}

void print_failure(std::string_view message) {
  std::istringstream lines(fmt::format("torchmake: {}", message));
  for (std::string line; std::getline(lines, line);) std::cerr << printable(line) << '\n';
}

/// A failed write is an error, unless the reader closed the pipe early, as `head` does.
int write_result(std::string_view text, int status) {
  errno = 0;
  if (std::cout << text << std::flush || errno == EPIPE) return status;
  print_failure(fmt::format("the result could not be written: {}", std::strerror(errno)));
  return status == 0 ? 1 : status;
}

}  // namespace

Result findings_result(const Findings& findings, const Facts& facts) {
  return {.status = has_error(findings) ? 1 : 0,
          .text = findings_text(findings, facts, wants_colour(stdout)),
          .json = {{"findings", findings_json(findings, facts)}, {"facts", facts_json(facts)}},
          .findings = findings,
          .facts = facts};
}

Format format_asked(const Strings& words) {
  static const std::map<std::string, Format> k_formats = {
      {"text", Format::text}, {"json", Format::json}, {"markdown", Format::markdown}, {"github", Format::github}};
  std::set<std::string> names;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (word == "--json" || word == "--markdown") names.insert(word.substr(2));
    if (word.starts_with("--format=")) names.insert(lower_case(word.substr(word.find('=') + 1)));
    if (word == "--format" && at + 1 < words.size()) names.insert(lower_case(words[at + 1]));
  }
  if (names.empty()) return Format::text;
  if (names.size() > 1) throw InputError("choose one format, not " + join({names.begin(), names.end()}, " and "));
  const auto format = k_formats.find(*names.begin());
  if (format == k_formats.end())
    throw InputError(fmt::format("--format '{}': give text, json, markdown or github", *names.begin()));
  return format->second;
}

void Printer::begin() {
  if (m_format != Format::github) return;
  // GitHub's runner obeys workflow commands anywhere in the output, and the output quotes untrusted logs.
  std::random_device random;
  const std::string token = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  std::cout << "::stop-commands::" << token << '\n' << std::flush;
  m_resume = fmt::format("::{}::\n", token);
}

int Printer::print(const Result& result, std::string_view command) const {
  const auto text = [&] {
    switch (m_format) {
      case Format::json:
        return json_document(json_without_credentials(result.json));
      case Format::markdown:
        return without_credentials(findings_markdown(result.findings, result.facts, command));
      case Format::github:
        return without_credentials(result.text + m_resume +
                                   github_annotations(result.findings, result.facts, path_in_repository));
      case Format::text:
        break;
    }
    return without_credentials(result.text);
  };
  return write_result(text(), result.status);
}

int Printer::fail(int status, std::string_view reason) const {
  const std::string message = without_credentials(std::string(reason));
  print_failure(message);
  if (m_format == Format::json) std::cout << json_document({{"error", message}});
  if (m_format == Format::github) std::cout << m_resume << github_error(message);
  return status;
}

}  // namespace torchmake
