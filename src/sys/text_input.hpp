#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/log/lines.hpp"
#include "core/model/facts.hpp"
#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

/// Streams the text in a file, or in standard input for "-": `begin` is called with the name of each text file in it
/// (an archive has several), then `feed` with its bytes. Throws InputError if it is unreadable, empty or binary.
void read_logs(const std::string& path, const std::function<void(const std::string&)>& begin,
               const std::function<void(std::string_view)>& feed);

/// Finds the causes of a failure in the whole log of a stage. The result may be empty.
Findings causes_in_log(const fs::path& log, const Facts& facts);

/// Like read_logs(), but passes cleaned-up lines to `sink`.
void read_lines(const std::string& path, const LineReader::Sink& sink);

}  // namespace torchmake
