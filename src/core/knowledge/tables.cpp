#include "core/knowledge/tables.hpp"

namespace torchmake {

const Tables& tables() {
  constexpr std::string_view k_wheels = "data/tables/wheels.toml";
  static const Tables k_tables = {
      .cuda = embedded_rows("data/tables/cuda.toml"),
      .torch = embedded_rows("data/tables/torch.toml"),
      .cuda_wheels = embedded_rows(k_wheels),
      .cpu_wheels = embedded_rows(k_wheels, "cpu"),
      .rocm_wheels = embedded_rows(k_wheels, "rocm"),
      .wheel_index = read_row({k_wheels, embedded_text(k_wheels)}).text("index"),
      .cudnn = embedded_rows("data/tables/cudnn.toml"),
      .cudnn_releases = embedded_rows("data/tables/cudnn.toml", "release"),
      .nccl = embedded_rows("data/tables/nccl.toml"),
      .gpus = embedded_rows("data/tables/gpus.toml"),
      .named_archs = embedded_rows("data/tables/gpus.toml", "named"),
      .rocm = embedded_rows("data/tables/rocm.toml"),
      .jetpack = embedded_rows("data/tables/jetpack.toml"),
      .libstdcxx = embedded_rows("data/tables/libstdcxx.toml"),
  };
  return k_tables;
}

std::partial_ordering compare_versions(std::string_view left, std::string_view right) {
  const auto first = Version::parse(left);
  const auto second = Version::parse(right);
  if (!first || !second) return std::partial_ordering::unordered;
  return *first <=> *second;
}

bool admits(const Row& row, std::string_view name, std::string_view version) {
  return !std::is_lt(compare_versions(version, row.text(std::string(name).append("_min")))) &&
         !std::is_gt(compare_versions(version, row.text(std::string(name).append("_max"))));
}

const Row* release_row(const Rows& rows, std::string_view version) {
  const auto parsed = Version::parse(version);
  return parsed ? row_with(rows, "version", parsed->text(2)) : nullptr;
}

const Row* row_in_force(const Rows& rows, std::string_view version, std::string_view column) {
  // Version treats "9" as equal to 9.11, but "9" guarantees only 9.0.0.
  auto padded = Version::parse(version);
  if (!padded) return nullptr;
  padded->parts.resize(std::max<std::size_t>(padded->parts.size(), 3));
  const Row* found = nullptr;
  for (const auto& row : rows) {
    const auto start = Version::parse(row.text(column));
    if (start && *start <= *padded) found = &row;
  }
  return found;
}

const Row* row_with(const Rows& rows, std::string_view column, std::string_view text) {
  const auto found = std::ranges::find_if(rows, [&](const Row& row) { return row.text(column) == text; });
  return found == rows.end() ? nullptr : &*found;
}

const Row* cuda_wheel_row(std::string_view torch, std::string_view cuda, std::string_view cpu) {
  for (const auto& row : tables().cuda_wheels) {
    if (row.text("cpu") == cpu && admits(row, "torch", torch) && admits(row, "cuda", cuda)) return &row;
  }
  return nullptr;
}

const Row* jetpack_row(const Facts& facts) {
  const bool by_l4t = facts.has("l4t.version");
  const auto version = facts.version(by_l4t ? "l4t.version" : "jetpack.version");
  const char* column = by_l4t ? "l4t" : "version";
  const Rows& rows = tables().jetpack;
  if (!version || version->part(0) > Version::parse(rows.back().text(column))->part(0)) return nullptr;
  const auto is_named = [&](const Row& row) { return Version::parse(row.text(column)) == version; };
  if (version->parts.size() == 1 && std::ranges::count_if(rows, is_named) > 1) return nullptr;
  if (const Row* row = row_in_force(rows, version->text(), column)) return row;
  return is_named(rows.front()) ? rows.data() : nullptr;
}

std::string cuda_tag(std::string_view cuda) {
  const auto version = Version::parse(cuda);
  return version && version->parts.size() > 1 ? replace_all(version->text(2), ".", "").insert(0, "cu") : "";
}

}  // namespace torchmake
