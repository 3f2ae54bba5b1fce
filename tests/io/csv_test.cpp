#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/fixtures.hpp"
#include "tppinn/io/data_file.hpp"

namespace tppinn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::unique_ptr<io::DataFile> open(const std::string& text,
                                   const std::vector<std::string>& taken = {}) {
  const io::Path path =
      io::Path(testing::TempDir()) / ("table-" + std::to_string(getpid()) + ".csv");
  io::write_atomically(path, text);
  const std::shared_ptr<void> removal(nullptr, [&](void* /*nothing*/) { remove(path); });
  return io::DataFile::open(path, {{"x", "t"}, taken});
}

std::vector<std::vector<double>> read(const std::string& text) {
  const auto file = open(text);
  return {compute::to_vector(file->column("x")), compute::to_vector(file->column("u"))};
}

TEST(Csv, IsTheSameAsPeopleSaveIt) {
  for (const char* text : {
           "x,t,u\n-1.5,0,0.001\n2,1,30\n",
           "\xEF\xBB\xBFx,t,u\r\n-1.5,0,0.001\r\n\r\n2,1,30",
           "x;t;u\r-1,5;0;1,0E-03\r2;1;30\r;;\r",
           "U\tT\tX\n1.0D-3\t0\t-1.5\n+30.0\t1\t2\n",
           "Run 7, x and t scaled\n\n\"x\", \"t\", u,\n\"-1.5\", 0, .001,\n# half\n2, 1, 3e1,\n",
           "# x t u\n  -1.5   0  1e-3\n   2.0   1  30  # the last\n",
           "# x and t are scaled\n# x,t,u\n\u22121.5,0,0.001\n2,1,30\n",
           "x,t,note,u\n-1.5,0,run #3,0.001\n2,1,\"run #4\",30 # hot, and last\n",
           "sep=;\n;x;t;u;note\n0;-1.5;0;0.001;\"a;b\"\n1;2;1;30;\n",
       }) {
    EXPECT_THAT(read(text), ElementsAre(ElementsAre(-1.5, 2), ElementsAre(0.001, 30))) << text;
  }
}

TEST(Csv, ANameLosesItsNoBreakSpacesAndNoOtherLetter) {
  const auto file = open("x,t,\u00a0µ\u00a0,Π\n0,0,1,2\n");
  EXPECT_EQ(file->column("µ").item<double>(), 1);
  EXPECT_EQ(file->column("Π").item<double>(), 2);
}

TEST(Csv, ANameThatIsTakenStandsForNoOther) {
  const auto both = open("x,T,t\n0,300,2\n", {"T"});
  EXPECT_EQ(both->column("T").item<double>(), 300);
  EXPECT_EQ(both->column("t").item<double>(), 2);
  EXPECT_THAT(message_of([] { open("x,T\n0,300\n", {"T"}); }), HasSubstr("there is no column t"));
  EXPECT_EQ(open("x,t\n0,2\n", {"T"})->find("T"), std::nullopt);
  EXPECT_EQ(open("x,T\n0,2\n", {"u"})->find("t"), "T");
}

TEST(Csv, AGapIsNoMeasurementAndMovesNoOtherCell) {
  for (const std::string gap : {"", " ", "nan", "NaN", "NA", "#N/A", " #N/A", "\"\""}) {
    const auto file = open(fmt::format("x,t,u,v\n0,0,{0},5\n1,0,2,{0}\n2,0,3, # none\n", gap));
    const auto values = [&](const char* name) {
      return compute::to_vector(file->column_with_gaps(name));
    };
    EXPECT_THAT(values("u"), ElementsAre(testing::IsNan(), 2, 3)) << gap;
    EXPECT_THAT(values("v"), ElementsAre(5, testing::IsNan(), testing::IsNan())) << gap;
  }
  for (const std::string fault : {"inf", "1.2.3", " #DIV/0!"}) {
    EXPECT_THAT(message_of([&] { return open("x,t,u\n0,0," + fault)->column_with_gaps("u"); }),
                HasSubstr("which is not a finite number"));
  }
}

TEST(Csv, NamesTheRowAndTheCauseOfWhatItCannotRead) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"x,t,u\n1,2,3\n\n1,2,\n", ".csv: row 4: u is missing"},
           {"x,t,u\n1,2,nan\n", "row 2: u is missing"},
           {"x,t,u\n1,2,1e999\n", "row 2: u is '1e999'"},
           {"x,t,u\n1,2,3\n#DIV/0!,2,3\n", "row 3: x is '#DIV/0!'"},
           {"x,t,u\n1,2,3 m\n", "row 2: u is '3 m'"},
           {"x,t,u\n1,2,3,5\n", "row 2: 4 cells, and the header has 3"},
           {"x,t,u\n1,2,\"1,234\"\n", "row 2: u is '1,234'"},
           {"x;t;u\n1;2;0.5\n1;2;1,234\n", "row 3: u mixes decimal commas and points"},
           {"x t u\n1 3\n", "row 2: 2 cells"},
           {"x,t,u,u\n1,2,3,4\n", "more than one column is named u"},
           {"x,t,v\n1,2,3\n", "there is no column u"},
           {"1,2,3\n", "--column '1=x' --column '2=t'"},
           {"a,b\n", "no header line names the columns x, t"},
           {"x,t,u\n", "no rows"},
           {std::string("\xFF\xFEx\0,\0", 6), "UTF-8"}}) {
    EXPECT_THAT(message_of([&] { read(text); }), HasSubstr(message));
  }
}

}  // namespace
}  // namespace tppinn::test
