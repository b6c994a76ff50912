// What must hold for any input. A fuzzer reports a property that fails as it does a crash.
#pragma once

#include <cstdint>
#include <source_location>
#include <string_view>

#include "core/model/facts.hpp"
#include "core/model/finding.hpp"

namespace torchmake {

/// Each fuzzer defines this. An InputError that leaves it is a refusal, which is a right answer.
void fuzz(std::string_view input);

/// Aborts unless it holds, and shows the text that it is about.
void require(bool holds, std::string_view about = {}, std::source_location place = std::source_location::current());

/// Valid UTF-8 with no control but tabs and line feeds.
void require_plain(std::string_view text);
void require_json(std::string_view text);

/// In every format, the findings are well formed and the text in them stays text.
void require_safe_reports(const Findings& findings, const Facts& facts);

/// The machine that `env --from` reads in the text.
Facts described_machine(std::string_view text);

/// The machine can be shown and checked, and its snapshot gives it back.
void require_usable(const Facts& machine);

}  // namespace torchmake
