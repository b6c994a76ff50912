// uv cannot fetch an sdist without building it, so pip does that for uv's users too. pip must then look in the same
// places as uv would. See "Configuration files" and "Package indexes" in uv's documentation.
#pragma once

#include "core/model/action.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// Sets those of pip's variables that are not set yet, from uv's variables. If uv made the environment of `python`,
/// uv's configuration files count too. Throws InputError for a file that is not valid TOML.
void follow_uv_indexes(Variables& environment, const fs::path& python);

/// The nearest uv.toml, or pyproject.toml with settings for uv, from the current folder up. Empty if there is none.
fs::path uv_project_settings();

}  // namespace torchmake
