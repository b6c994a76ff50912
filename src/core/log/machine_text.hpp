#pragma once

#include <string>

#include "core/log/lines.hpp"
#include "core/log/paste_facts.hpp"

namespace torchmake {

/// Reads a machine's facts from a snapshot (`env --json`) or from any pasted text.
class MachineText {
 public:
  void read(const Line& line);
  /// Throws InputError for a snapshot that is damaged, too large or too new. `name` is used in the message.
  Facts facts(const std::string& name) const;

 private:
  PasteFacts m_paste;
  std::string m_start;
  bool m_is_cut = false;
};

}  // namespace torchmake
