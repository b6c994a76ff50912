#pragma once

#include <string>
#include <string_view>

#include "cli/command.hpp"

namespace torchmake {

enum class Format { text, json, markdown, github };

/// The output format that the command line asks for. Usage errors are printed in that format too, so this cannot rely
/// on the parser, which stops at the first error. Throws InputError for an unknown format, or for two formats.
Format format_asked(const Strings& words);

/// Prints a command's result, or its failure, in the chosen format and without the secrets of URLs.
class Printer {
 public:
  explicit Printer(Format format = Format::text) : m_format(format) {}

  Format format() const { return m_format; }
  /// Call this before a command runs.
  void begin();

  // Both return the exit status.
  int print(const Result& result, std::string_view command) const;
  int fail(int status, std::string_view reason) const;

 private:
  Format m_format;
  std::string m_resume;  ///< The line that makes GitHub read commands again.
};

}  // namespace torchmake
