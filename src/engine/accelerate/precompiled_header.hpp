// GCC uses an outdated precompiled header without complaint, and leaves its headers out of an object's dependency
// file, so that Ninja and ccache would miss their changes. Both are made good here.
#pragma once

#include "engine/command/compile_command.hpp"
#include "sys/files.hpp"

namespace torchmake {

class PrecompiledHeader {
 public:
  /// `folder` is this header's alone, and is named for the compiler, the flags and the text.
  PrecompiledHeader(const fs::path& folder, std::string text, bool for_clang);

  /// Whether it exists, and none of the headers in it has changed since.
  bool is_current();

  /// Whether it is neither being made nor known to fail.
  bool can_be_made() const { return !m_making_since && !m_failed; }
  bool is_being_made() const { return m_making_since.has_value(); }

  /// The command that makes it for compiles like this one. Throws SystemError.
  Strings start_making(const CompileCommand& like);
  void finish_making(bool succeeded, const fs::path& ran_in);
  void give_up() { m_failed = true; }

  CompileCommand applied_to(CompileCommand command) const;

  /// Puts the headers in place of this one in the dependency file of a compile that used it. Throws SystemError.
  void complete_dependencies(const CompileCommand& command) const;

  std::string name() const { return m_header.parent_path().filename(); }

 private:
  fs::path beside(const char* suffix) const { return m_header.string() + suffix; }
  std::string stamp() const;

  fs::path m_header;
  std::string m_text;
  bool m_for_clang;
  Strings m_inputs;
  std::string m_stamp;
  std::optional<std::int64_t> m_making_since;
  bool m_failed = false;
};

/// Whether a compile with these flags may be given one.
bool suits_precompiled_header(const CompileCommand& command);

}  // namespace torchmake
