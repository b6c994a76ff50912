#pragma once

#include <string>

#include "core/log/lines.hpp"
#include "core/log/paste_facts.hpp"

namespace torchmake {

/// Reads the machine that a text describes: a snapshot (`env --json`), or any paste.
class MachineText {
 public:
  void read(const Line& line);
  /// Throws InputError, calling the text by this name, for a snapshot that is damaged, too large or too new.
  Facts facts(const std::string& name) const;

 private:
  PasteFacts m_paste;
  std::string m_start;
  bool m_is_cut = false;
};

}  // namespace torchmake
