// The compatibility tables in data/tables/. Each file explains its own columns.
#pragma once

#include "core/knowledge/rows.hpp"
#include "core/model/facts.hpp"
#include "core/model/version.hpp"

namespace torchmake {

struct Tables {
  Rows cuda;
  Rows torch;
  Rows cuda_wheels;
  Rows cpu_wheels;
  Rows rocm_wheels;
  std::string wheel_index;
  Rows cudnn;
  Rows cudnn_releases;
  Rows nccl;
  Rows gpus;
  Rows named_archs;
  Rows rocm;
  Rows jetpack;
  Rows libstdcxx;
};

/// Parsed on first use.
const Tables& tables();

/// Compares two texts as versions. If either text is not a version, the result is unordered.
std::partial_ordering compare_versions(std::string_view left, std::string_view right);

/// Whether the version lies between the row's NAME_min and NAME_max. An absent bound allows any version.
bool admits(const Row& row, std::string_view name, std::string_view version);

/// The row for this release: "12.4.131" gives the row for 12.4. Null for a bare "12", which is ambiguous.
const Row* release_row(const Rows& rows, std::string_view version);

/// The last row that starts at or before this version, or null.
const Row* row_in_force(const Rows& rows, std::string_view version, std::string_view column = "version");

/// The first row with exactly this text in the column, or null.
const Row* row_with(const Rows& rows, std::string_view column, std::string_view text);

/// The row for the official wheel of this torch release, CUDA release and CPU, or null.
const Row* cuda_wheel_row(std::string_view torch, std::string_view cuda, std::string_view cpu);

/// The row for the JetPack release that the facts name. Null if the release is unknown or, like "6", ambiguous.
const Row* jetpack_row(const Facts& facts);

/// "cu124", for "12.4.1".
std::string cuda_tag(std::string_view cuda);

}  // namespace torchmake
