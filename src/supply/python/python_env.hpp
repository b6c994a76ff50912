#pragma once

#include "core/model/facts.hpp"
#include "core/report/json.hpp"
#include "sys/supervisor.hpp"

namespace torchmake {

/// What one call of the installer is to install.
struct Installation {
  Strings requirements;
  Strings options;  ///< For pip or uv.
  fs::path
      file;  ///< If set, a file that lists the requirements with their hashes. The installer gets it in their place.
};

/// One Python environment. Only PendingInstall::commit() changes one.
class PythonEnv {
 public:
  /// `facts` identify the Python. The Python and its installer run with `environment`.
  PythonEnv(Facts facts, Variables environment) : m_facts(std::move(facts)), m_environment(std::move(environment)) {}

  const Facts& facts() const { return m_facts; }
  const Variables& environment() const { return m_environment; }
  std::string python() const { return m_facts.text("python.path"); }

  /// Runs one of the embedded scripts, away from any source folder, and returns the JSON on its last line. Throws
  /// SystemError.
  Json ask(std::string_view script, const Strings& arguments) const;

  /// "python -m pip install", or the same for uv or for the pip that ensurepip keeps. Empty if there is none.
  const Strings& installer() const;
  bool uses_uv() const { return installer().size() > 1 && installer()[1] == "pip"; }
  /// Throws Stop if nothing may be installed here, so that this is known before a build and not after it.
  void require_installable() const;

  Strings command_for(const Installation& installation) const;

 private:
  Facts m_facts;
  Variables m_environment;
  mutable std::optional<Strings> m_installer;
};

/// Writes an embedded script, such as "src/supply/python/index.py", into `folder`, and returns its path.
fs::path write_script(std::string_view script, const fs::path& folder);
/// Does the same, and also writes the modules that the script may import: those beside it, and those in
/// src/supply/python/.
fs::path write_script_with_modules(std::string_view script, const fs::path& folder);

/// A script's answer is on its last line, after whatever a sitecustomize module has printed.
Json last_json_line(const std::string& output);

}  // namespace torchmake
