#include <gmock/gmock.h>

#include "core/check/binary.hpp"
#include "core/model/error.hpp"
#include "host/binary/formats.hpp"
#include "sys/files.hpp"

namespace torchmake {
namespace {

std::string with_number(std::string bytes, std::size_t offset, std::size_t width, std::uint64_t number) {
  for (std::size_t i = 0; i < width; ++i) bytes.at(offset + i) = static_cast<char>(number >> (8 * i));
  return bytes;
}

/// A fatbin whose one entry, at byte 16, has a header of 64 bytes and a payload of 8.
std::string fatbin_of(std::uint64_t kind, std::uint64_t arch, std::uint64_t flags = 0) {
  std::string bytes = std::string(k_fatbin_magic).append(84, '\0');
  for (const auto& [offset, width, number] : std::initializer_list<std::array<std::uint64_t, 3>>{
           {6, 2, 16}, {8, 8, 72}, {16, 2, kind}, {20, 4, 64}, {24, 8, 8}, {44, 4, arch}, {56, 8, flags}}) {
    bytes = with_number(bytes, offset, width, number);
  }
  return bytes;
}

Binary read_bytes(std::string_view bytes) {
  const TemporaryFolder folder;
  write_file(folder.path() / "code.fatbin", bytes);
  return read_binary(folder.path() / "code.fatbin");
}

TEST(Fatbin, ReadsSuffixesAcrossPadding) {
  const Binary binary =
      read_bytes(fatbin_of(2, 100, 0x200000) + std::string(1000, '\0') + fatbin_of(2, 90, 0x108000) + fatbin_of(1, 75));
  EXPECT_EQ(arch_list(binary.cubin), "9.0a;10.0f");
  EXPECT_EQ(arch_list(binary.ptx), "7.5");
}

TEST(Fatbin, RefusesEveryTruncation) {
  const std::string whole = fatbin_of(2, 80);
  for (std::size_t size = 0; size < whole.size(); ++size) EXPECT_THROW(read_bytes(whole.substr(0, size)), InputError);
}

TEST(Fatbin, RefusesSizesThatWouldWrapOrLoop) {
  const std::string whole = fatbin_of(2, 80);
  EXPECT_THROW(read_bytes(with_number(whole, 8, 8, UINT64_MAX - 15)), InputError);
  EXPECT_THROW(read_bytes(with_number(whole, 24, 8, UINT64_MAX - 63)), InputError);
  EXPECT_THROW(read_bytes(with_number(whole, 20, 4, 0)), InputError);
  EXPECT_THROW(read_bytes(with_number(whole, 6, 2, 0)), InputError);
  EXPECT_THROW(read_bytes(whole + "rubbish"), InputError);
}

TEST(Fatbin, VerdictsFollowTheSuffixes) {
  const auto runs = [](const std::string& bytes, const char* gpu) {
    return judge_binary(read_bytes(bytes), *Arch::parse(gpu)).runs;
  };
  EXPECT_EQ(runs(fatbin_of(2, 100, 0x200000), "10.3"), Runs::natively);
  EXPECT_EQ(runs(fatbin_of(2, 100, 0x100000), "10.3"), Runs::never);
  EXPECT_EQ(runs(fatbin_of(1, 90), "12.0"), Runs::after_ptx_compilation);
  EXPECT_EQ(runs(fatbin_of(1, 90, 0x100000), "12.0"), Runs::never);
  EXPECT_EQ(runs(fatbin_of(8, 90), "9.0"), Runs::without_gpu_code);
}

}  // namespace
}  // namespace torchmake
