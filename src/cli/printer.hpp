#pragma once

#include <string>
#include <string_view>

#include "cli/command.hpp"

namespace torchmake {

enum class Format { text, json, markdown, github };

/// The format that these words ask for. It is read apart from the parser, which stops at the first wrong word, since
/// wrong usage is reported in that format too. Throws InputError for an unknown one, or for two.
Format format_asked(const Strings& words);

/// Writes a command's one result.
class Printer {
 public:
  explicit Printer(Format format = Format::text) : m_format(format) {}

  Format format() const { return m_format; }
  /// Call this before a command runs.
  void begin();

  // Both return the exit status.
  int print(const Result& result, std::string_view command) const;
  int fail(int status, std::string_view message) const;

 private:
  Format m_format;
  std::string m_resume;  ///< The line that makes GitHub read commands again.
};

}  // namespace torchmake
