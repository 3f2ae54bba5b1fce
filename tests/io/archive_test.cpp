#include "tppinn/io/archive.hpp"

#include <fstream>

#include "support/fixtures.hpp"

namespace tppinn::test {
namespace {

class ArchiveFile : public testing::Test {
 protected:
  ArchiveFile() {
    archive.arrays = {{"real", noise({3, 40}, 1)},
                      {"group/complex", noise({5}, 2).mul(c10::complex<double>(1, 2))}};
    archive.texts = {{"title", "\u03c8 \"quoted\"\n"}};
    io::write_archive(path, archive);
  }
  ~ArchiveFile() override { remove(path); }

  [[nodiscard]] bool is_intact(const io::Archive& read) const {
    const auto is_same = [](const auto& a, const auto& b) {
      return a.first == b.first && a.second.equal(b.second);
    };
    return read.texts == archive.texts && std::ranges::equal(read.arrays, archive.arrays, is_same);
  }

  io::Path path = io::Path(testing::TempDir()) / ("tppinn-" + std::to_string(getpid()) + ".h5");
  io::Archive archive;
};

TEST_F(ArchiveFile, ReadsBackWhole) { EXPECT_TRUE(is_intact(io::read_archive(path))); }

TEST_F(ArchiveFile, ReadsEachDimensionsScaleAndWritesItAgain) {
  archive.arrays["grid/x"] = noise({40}, 3);
  archive.axes["real"] = {"", "grid/x"};
  const decltype(archive.axes) expected = {
      {"real", {"", "grid/x"}}, {"grid/x", {""}}, {"group/complex", {""}}};
  for (int pass = 0; pass < 2; ++pass) {
    io::write_archive(path, archive);
    archive = io::read_archive(path);
    EXPECT_EQ(archive.axes, expected);
  }
}

TEST_F(ArchiveFile, ReadsBackWholeWhenItsImageHasGrownManyTimes) {
  archive.arrays["large"] = noise({300, 1000}, 3);
  io::write_archive(path, archive);
  EXPECT_TRUE(is_intact(io::read_archive(path)));
}

TEST_F(ArchiveFile, NeverReadsAsSomethingElseWhenDamaged) {
  const std::string bytes = io::read_file(path);
  int refused = 0;
  for (std::size_t place = 0; place < bytes.size(); place += 7) {
    std::string flipped = bytes;
    flipped[place] = static_cast<char>(flipped[place] ^ 0x10);
    for (const std::string& damaged : {flipped, bytes.substr(0, place)}) {
      std::ofstream(path, std::ios::binary) << damaged;
      const auto read = [&] {
        EXPECT_TRUE(is_intact(io::read_archive(path))) << "at byte " << place;
      };
      if (!message_of<io::UnreadableFile>(read).empty()) ++refused;
    }
  }
  EXPECT_GT(refused, bytes.size() / 7);
}

}  // namespace
}  // namespace tppinn::test
