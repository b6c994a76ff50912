#include "core/report/github.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/report/text.hpp"

namespace torchmake {
namespace {

std::string annotation_message(std::string_view text) {
  Strings lines = split(text, "\n");
  for (auto& line : lines) line = replace_all(printable(line), "%", "%25");
  return join(lines, "%0A");
}

std::string annotation_property(std::string_view text) {
  return replace_all(replace_all(annotation_message(text), ":", "%3A"), ",", "%2C");
}

/// "file=a.cpp,line=3,", or nothing.
std::string annotation_place(const Finding& finding, const RepositoryPath& in_repository) {
  // GCC's and Clang's "a.cpp:3:7:", or nvcc's "a.cu(3):".
  static const RE2 k_place(R"(^\s*([^:]+?)(?::(\d{1,9})(?::\d+)?|\((\d{1,9})\)):)");
  const auto place = [](const std::string& file, const std::string& line) {
    return fmt::format("file={},{}", annotation_property(file), line == "0" ? "" : "line=" + line + ",");
  };
  for (const auto& evidence : finding.evidence) {
    std::string path, line, nvcc_line;
    if (!RE2::PartialMatch(evidence.text, k_place, &path, &line, &nvcc_line)) continue;
    if (const auto file = in_repository(path, evidence.file)) return place(*file, line + nvcc_line);
  }
  for (const auto& evidence : finding.evidence) {
    if (const auto file = in_repository(evidence.file, "")) return place(*file, std::to_string(evidence.line));
  }
  return "";
}

}  // namespace

std::string github_annotations(const Findings& findings, const Facts& facts, const RepositoryPath& in_repository) {
  std::string text;
  for (const auto& finding : findings) {
    text += fmt::format("::{} {}title=torchmake {}::{}\n",
                        finding.severity == Severity::note ? "notice" : name_of(finding.severity),
                        annotation_place(finding, in_repository), annotation_property(finding.id),
                        annotation_message(findings_text({finding}, facts, false)));
  }
  return text;
}

std::string github_error(std::string_view message) {
  return fmt::format("::error title=torchmake::{}\n", annotation_message(message));
}

}  // namespace torchmake
