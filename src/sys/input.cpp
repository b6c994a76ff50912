#include "sys/input.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "core/model/error.hpp"

namespace torchmake {
namespace {

constexpr std::size_t k_input_chunk = std::size_t{64} * 1024;
// PyTorch with its submodules has about a tenth as many files.
constexpr std::size_t k_most_entries = 1'000'000;
// When unpacked, sources and wheels grow about 5 times, and logs about 50 times.
constexpr std::int64_t k_base_allowance_mib = 512;
constexpr std::int64_t k_most_growth = 250;

}  // namespace

Input::Input(const std::string& path)
    : m_name(path == "-" ? "stdin" : path), m_archive(archive_read_new(), archive_read_free), m_chunk(k_input_chunk) {
  if (path.empty()) throw InputError("a file's name is empty");
  if (path != "-" && is_folder(path)) throw InputError(fmt::format("{} is a folder: name a file in it", path));
  // Each format is enabled by name, because libarchive's "all" functions run external programs for rare formats.
  for (const auto support :
       {archive_read_support_filter_gzip, archive_read_support_filter_zstd, archive_read_support_filter_xz,
        archive_read_support_filter_bzip2, archive_read_support_format_zip, archive_read_support_format_tar,
        archive_read_support_format_raw, archive_read_support_format_empty}) {
    support(m_archive.get());
  }
  if (archive_read_open_filename(m_archive.get(), path == "-" ? nullptr : path.c_str(), k_input_chunk) != ARCHIVE_OK) {
    fail();
  }
  if (path != "-" && is_file(path)) m_file_size = static_cast<std::int64_t>(fs::file_size(path));
}

std::optional<std::string> Input::next_file() {
  while (archive_entry* entry = next_entry()) {
    if (!is_archive()) return m_name;
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    const char* member = archive_entry_pathname(entry);
    return member != nullptr ? fmt::format("{}/{}", m_name, member) : m_name;
  }
  return std::nullopt;
}

archive_entry* Input::next_entry() {
  if (m_entries > 0 && !is_archive()) return nullptr;
  // Read the rest of the entry here. To skip it in a compressed stream, libarchive would unpack it without a limit.
  while (m_entries > 0 && archive_filter_count(m_archive.get()) > 1 && !next_chunk().empty()) {
  }
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(m_archive.get(), &entry);
  if (status == ARCHIVE_EOF) return nullptr;
  if (status < ARCHIVE_WARN) fail();
  if (++m_entries > k_most_entries) {
    throw InputError(fmt::format("{} has more than {} entries, which is torchmake's limit", m_name, k_most_entries));
  }
  limit_growth(m_file_size > 0 ? archive_entry_size(entry) : 0);
  return entry;
}

bool Input::is_archive() const { return archive_format(m_archive.get()) != ARCHIVE_FORMAT_RAW; }

std::string_view Input::next_chunk() {
  std::size_t size = 0;
  while (size < m_chunk.size()) {
    const auto count = archive_read_data(m_archive.get(), m_chunk.data() + size, m_chunk.size() - size);
    if (count < 0) fail();
    if (count == 0) break;
    size += static_cast<std::size_t>(count);
  }
  m_unpacked += static_cast<std::int64_t>(size);
  limit_growth();
  return {m_chunk.data(), size};
}

void Input::limit_growth(std::int64_t announced) const {
  const std::int64_t packed = std::max(m_file_size, archive_filter_bytes(m_archive.get(), -1));
  // m_unpacked omits a tar's headers, and libarchive's count omits the decompression of a zip's members.
  const std::int64_t unpacked = std::max(m_unpacked, archive_filter_bytes(m_archive.get(), 0));
  if (announced <= (k_base_allowance_mib << 20) + k_most_growth * packed - unpacked) return;
  throw InputError(
      fmt::format("{} unpacks to more than {} MiB plus {} times its size, which is torchmake's limit. If that is "
                  "expected, unpack it yourself",
                  m_name, k_base_allowance_mib, k_most_growth));
}

void Input::fail() const {
  const int code = archive_errno(m_archive.get());
  const char* message = archive_error_string(m_archive.get());
  // libarchive marks damaged data with EILSEQ or -1; any other code is the system's.
  if (code > 0 && code != EILSEQ) {
    throw InputError(fmt::format("cannot read {}: {}", m_name, std::generic_category().message(code)));
  }
  throw InputError(fmt::format("cannot read {}: {}", m_name, message != nullptr ? message : "it is damaged"));
}

}  // namespace torchmake
