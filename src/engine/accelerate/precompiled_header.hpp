// GCC uses an outdated precompiled header without a warning. It also leaves the precompiled headers out of an object's
// dependency file, so Ninja and ccache would miss changes to them. This class corrects both faults.
#pragma once

#include <functional>

#include "engine/command/compile_command.hpp"
#include "sys/files.hpp"

namespace torchmake {

class PrecompiledHeader {
 public:
  /// Gives a text that changes when the result of reading these files could.
  using Stamp = std::function<std::string(const Strings& inputs)>;

  /// `folder` holds only this header, and is named after a hash of the compiler, the flags and the text.
  PrecompiledHeader(const fs::path& folder, std::string text, bool for_clang);

  /// Whether the precompiled header exists, and none of its input files has changed since it was built.
  bool is_current(const Stamp& stamp);

  /// False while the header is being built, and after an attempt to build it has failed.
  bool can_be_made() const { return !m_making_since && !m_failed; }
  bool is_being_made() const { return m_making_since.has_value(); }

  /// Returns the command that builds the header with the compiler and flags of `like`. Throws SystemError.
  Strings start_making(const CompileCommand& like);
  void finish_making(bool succeeded, const fs::path& ran_in, const Stamp& stamp);
  void give_up() { m_failed = true; }

  CompileCommand applied_to(CompileCommand command) const;

  /// In the compile's dependency file, replaces the precompiled header with its input files. Throws SystemError.
  void complete_dependencies(const CompileCommand& command) const;

  std::string name() const { return m_header.parent_path().filename(); }

 private:
  fs::path beside(const char* suffix) const { return m_header.string() + suffix; }

  fs::path m_header;
  std::string m_text;
  bool m_for_clang;
  Strings m_inputs;
  std::string m_stamp;
  std::optional<std::int64_t> m_making_since;
  bool m_failed = false;
};

/// The flags of a compile that its precompiled header is built with.
Strings header_flags(const CompileCommand& command);

/// Whether a compile with these flags can use a precompiled header.
bool suits_precompiled_header(const CompileCommand& command);

}  // namespace torchmake
