// The renames that bring an old extension's source up to a torch that dropped the old names.
#pragma once

#include "core/model/finding.hpp"
#include "sys/files.hpp"

namespace torchmake {

struct PatchedFile {
  std::string path;  ///< From the tree's top.
  std::string before;
  std::string after;
};

struct SourcePatch {
  std::vector<PatchedFile> files;
  Strings shown;  ///< Each changed line, before and after.
};

/// What the replacements would do to the project's own C++ and CUDA files, line by line. Changes nothing.
SourcePatch draft_patch(const fs::path& root, const std::vector<Replacement>& replacements);

/// Changes the files, and keeps each one's text beside it, with `.orig` added to its name. Throws SystemError, before
/// it changes any, if one was edited since the draft.
void apply_patch(const fs::path& root, const SourcePatch& patch);

}  // namespace torchmake
