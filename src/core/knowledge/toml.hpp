// Strict TOML parsing, used only in this folder. Every error is an InputError that names the file and line.
#pragma once

#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 32
#include <toml++/toml.h>

#include <string_view>
#include <vector>

#include "core/knowledge/embedded.hpp"

namespace torchmake {

toml::table parse_toml(const TextFile& file);

[[noreturn]] void reject(const toml::source_region& place, std::string_view why);

/// The `[[key]]` entries of `parent`, of which there may be none.
std::vector<const toml::table*> toml_entries(const toml::table& parent, std::string_view key);

}  // namespace torchmake
