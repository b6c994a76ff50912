#pragma once

#include <string>

#include "core/model/facts.hpp"

namespace torchmake {

/// A line for each fact, with its value and origin, under a heading for each subject.
std::string fact_table(const Facts& facts);

}  // namespace torchmake
