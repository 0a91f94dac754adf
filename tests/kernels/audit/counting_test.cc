// The audit through the C interface, against a count that takes one element at a time.
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <memory>
#include <regex>
#include <string>
#include <thread>

#include "kernels/audit/pieces.h"
#include "kernels/audit/table.h"
#include "tests/kernels/calls.h"
#include "tests/kernels/scalars.h"

namespace samebits::audit {
namespace {

// The cause by the numbers, or kCauseCount if there is no difference.
Cause CauseOf(int32_t dtype, uint32_t tensorflow, uint32_t cann) {
  const Scalars format = ScalarsOf(dtype, false);
  const double a = std::abs(format.Decode(tensorflow));
  const double b = std::abs(format.Decode(cann));
  if (tensorflow == cann || (std::isnan(a) && std::isnan(b))) {
    return kCauseCount;
  }
  if (std::isfinite(a) != std::isfinite(b)) {
    return std::isfinite(b) ? kHidden : kCreated;
  }
  const double min_normal = format.Decode(1U << format.fraction_bits);
  return a == 0 && b == 0 ? kSignOfZero : a <= min_normal && b <= min_normal ? kSubnormal : kValue;
}

class Audit : public testing::Test {
 protected:
  // The library keeps the table for good, as it does a mapped file.
  static Table& Start(const std::string& folder = "", uint64_t limit_bytes = 0) {
    static auto* const tables = new std::vector<std::unique_ptr<Table>>;
    tables->push_back(std::make_unique<Table>());
    tables->back()->sample_limit = limit_bytes;
    samebits_audit_start(tables->back().get(), folder.c_str());
    return *tables->back();
  }

  static std::vector<const Row*> UsedRows(const Table& table) {
    std::vector<const Row*> rows;
    for (const Row& row : table.rows) {
      if (row.calls != 0) {
        rows.push_back(&row);
      }
    }
    return rows;
  }

  // A call on zeros, of the first op in the list.
  static void AuditZeros(const std::string& node, const Shape& shape, bool is_eager = false) {
    TestTensor x(shape, SAMEBITS_FLOAT32);
    std::memset(x.data(), 0, x.size() * sizeof(float));
    const SamebitsCall call = With({}, x, x, x);
    samebits_audit(&call, SAMEBITS_TENSORFLOW, node.c_str(), is_eager, nullptr);
  }
};

TEST_F(Audit, CountsEachCauseAndFindsItsFirstElement) {
  CauseCounts seen{};
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  for (SamebitsCall call : EveryKernel()) {
    const int32_t baseline = call.semantics;
    if (baseline == SAMEBITS_CANN) {
      continue;
    }
    const Shape shape{2, 3, 11003};
    TestTensor x(shape, call.dtype, 1);
    TestTensor y(Broadcasts(call) ? Shape{3, 1} : shape, call.dtype, 3);
    x.Randomize(random);
    y.Randomize(random);
    if (Broadcasts(call)) {  // Few values, so they are chosen: a subnormal, a small one and zero.
      y.Set(0, 1);
      y.Set(1, 1U << (8 * kDTypeBytes[call.dtype] - 4));
      y.Set(2, 0);
    }
    TestTensor results[] = {{shape, call.dtype}, {shape, call.dtype}, {shape, call.dtype}};
    for (const int32_t semantics : {SAMEBITS_TENSORFLOW, SAMEBITS_CANN, SAMEBITS_XLA}) {
      call = With(call, x, y, results[semantics]);
      call.semantics = semantics;
      ASSERT_EQ(samebits_run(&call, nullptr), SAMEBITS_OK);
    }
    std::vector<uint64_t> places[kCauseCount + 1];
    for (size_t i = 0; i < x.size(); ++i) {
      const uint32_t ours = results[baseline].Get(i);
      const Scalars format = ScalarsOf(call.dtype, true);
      const bool fusion_hides_it = call.op == IndexOf<ReluGrad>() &&
                                   !(format.Decode(y.Get(i)) > 0) &&
                                   !std::isfinite(format.Decode(ours));
      places[CauseOf(call.dtype, ours, fusion_hides_it ? 0 : results[SAMEBITS_CANN].Get(i))]
          .push_back(i);
    }

    const Table& table = Start();
    int pool_calls = 0;
    call.threads = {ThreadForEachUnit, &pool_calls};
    samebits_audit(&call, baseline, "node", 0, nullptr);
    ASSERT_EQ(UsedRows(table).size(), 1U);
    const Row& row = *UsedRows(table)[0];
    EXPECT_EQ(row.elements, x.size());
    EXPECT_GE(pool_calls, 1);
    for (int cause = 0; cause < kCauseCount; ++cause) {
      const CauseTally& tally = row.causes[cause];
      ASSERT_EQ(tally.elements, places[cause].size()) << Describe(call) << ", cause " << cause;
      if (!places[cause].empty()) {
        ++seen[cause];
        EXPECT_EQ(tally.example_index, ToText(Unravel(places[cause][0], shape)));
        EXPECT_EQ(tally.example_inputs[0], x.Get(places[cause][0]));
      }
    }
  }
  EXPECT_EQ(std::count(seen.begin(), seen.end(), 0), 0) << "a cause never occurred";
}

TEST_F(Audit, AFullPieceOfOneCauseDoesNotOverflowALane) {
  const std::vector<uint16_t> nans(kMaxCompared, 0x7E00);
  const std::vector<uint16_t> zeros(kMaxCompared);
  const auto bytes = [](const auto& all) { return reinterpret_cast<const uint8_t*>(all.data()); };
  EXPECT_EQ(CountCauses({DType::kFloat16, bytes(nans), bytes(zeros), kMaxCompared}),
            (CauseCounts{kMaxCompared, 0, 0, 0, 0}));
}

TEST_F(Audit, PiecesCoverTheOutputOnceAndKeepTheirOperands) {
  const Shape pairs[][2] = {{{2, 7, 30}, {7, 1}}, {{5, 1, 3}, {4, 1}}, {{}, {9}}, {{}, {}}};
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (const auto& pair : pairs) {
    TestTensor inputs[] = {{pair[0], SAMEBITS_FLOAT32}, {pair[1], SAMEBITS_FLOAT32}};
    inputs[0].Randomize(random);
    inputs[1].Randomize(random);
    const auto calls = EveryKernel();
    const Job whole(With(*std::find_if(calls.begin(), calls.end(), Broadcasts), inputs[0],
                         inputs[1], inputs[0]));
    for (const uint64_t limit : {1, 4, 30, 100, 1000}) {
      const Pieces pieces(whole, limit);
      uint64_t next = 0;
      for (uint64_t index = 0; index < pieces.count(); ++index) {
        const auto [first, job] = pieces.At(index);
        ASSERT_EQ(first, next);
        ASSERT_LE(job.elements(), limit);
        next += job.elements();
        EXPECT_EQ(pieces.Containing(next - 1).first, first);
        for (uint32_t i = 0; i < kInputs; ++i) {
          TestTensor part(job.shapes[i], SAMEBITS_FLOAT32);
          std::memcpy(part.data(), job.inputs[i], job.input_bytes[i]);
          const auto all = inputs[i].BroadcastTo(whole.output_shape).Bits();
          EXPECT_EQ(part.BroadcastTo(job.output_shape).Bits(),
                    std::vector<uint32_t>(all.data() + first, all.data() + next));
        }
      }
      EXPECT_EQ(next, whole.elements());
    }
  }
}

TEST_F(Audit, ThreadsShareRowsAndLoseNoCall) {
  const Table& table = Start();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      for (int node = 0; node < 50; ++node) {
        AuditZeros(std::to_string(node), {3});
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  ASSERT_EQ(UsedRows(table).size(), 50U);
  for (const Row* row : UsedRows(table)) {
    EXPECT_EQ(row->calls, 4U);
  }
}

TEST_F(Audit, EagerShapesLeaveRoomForNodesAndAFullTableLosesNoCall) {
  const Table& table = Start();
  for (int64_t size = 0; size < 1500; ++size) {
    AuditZeros("op", {size, 0}, true);
  }
  EXPECT_EQ(UsedRows(table).size(), Table::kRows / 2 + 1);
  for (int node = 0; node < 1500; ++node) {
    AuditZeros(std::string(600, 'n') + std::to_string(node), {0});
  }
  uint64_t calls = 0;
  std::vector<std::string> names;
  for (const Row* row : UsedRows(table)) {
    calls += row->calls;
    names.emplace_back(row->name);
  }
  EXPECT_EQ(calls, 3000U);
  for (const std::string& name : {std::string("op [7, 0] [7, 0]"),
                                  std::string(222, 'n') + "..." + std::string(221, 'n') + "0"}) {
    EXPECT_EQ(std::count(names.begin(), names.end(), name), 1) << name;
  }
}

TEST_F(Audit, ANodeThatEscapesHasARowOfItsOwnInEveryTable) {
  const Table& outer = Start();
  const Table& inner = Start();
  AuditZeros("node", {3});
  samebits_audit_escape(0, "node", "XLA");
  for (const Table* table : {&outer, &inner}) {
    std::vector<std::string> escapes;
    for (const Row* row : UsedRows(*table)) {
      escapes.emplace_back(row->escape);
    }
    std::sort(escapes.begin(), escapes.end());
    EXPECT_EQ(escapes, (std::vector<std::string>{"", "XLA"}));
  }
}

TEST_F(Audit, ACallThatCannotRunIsCountedAsFailed) {
  const Table& table = Start();
  SamebitsCall call{};
  call.op = 99;
  samebits_audit(&call, SAMEBITS_TENSORFLOW, "node", 0, nullptr);
  EXPECT_EQ(table.failed_calls, 1U);
  EXPECT_TRUE(UsedRows(table).empty());
}

TEST_F(Audit, SamplesCalls1And2And4WithinTheLimit) {
  std::string folder = testing::TempDir() + "/samplesXXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  std::ofstream(folder + "/events").close();
  const Table& table = Start(folder, 100000);
  for (int call = 0; call < 7; ++call) {
    AuditZeros("node", {2, 1000});
  }
  std::ifstream log(folder + "/events");
  std::vector<std::string> calls;
  const std::regex sample(
      R"re(Sample\t\[5, 0, 0, 0, (\d), "(sample-\d+)", \[2, 1000\], \[0, 0\], \[1, 261\], \[1, 261\], )re"
      R"re(\[2, 1000\], \[2, 1000\]\]\tnode)re");
  for (std::string record; std::getline(log, record, '\0');) {
    if (std::smatch parts; std::regex_match(record, parts, sample)) {
      calls.push_back(parts[1]);
      EXPECT_EQ(std::ifstream(folder + "/" + parts[2].str(), std::ios::ate).tellg(), 2 * 261 * 4);
    }
  }
  EXPECT_EQ(calls, (std::vector<std::string>{"1", "2", "4"}));

  for (int node = 0; node < 10; ++node) {
    AuditZeros(std::to_string(node), {2, 1000});
  }
  EXPECT_LE(table.sampled_bytes, 100000U / 2);
  EXPECT_GT(table.samples_over_limit, 0U);
}

TEST(Finite, OneNanOrInfinityIsFoundAnywhere) {
  const auto check = [](auto largest, int32_t fraction_bits) {
    using Bits = decltype(largest);
    constexpr int32_t kBits = 8 * sizeof(Bits);
    for (const size_t size : {1, 7, 33, 140001}) {
      std::vector<Bits> values(size, largest | Bits{1} << (kBits - 1));
      const SamebitsFloats floats{values.data(), size, kBits, fraction_bits};
      EXPECT_EQ(samebits_are_finite(&floats, {}), 1);
      for (const size_t place : {size_t{0}, size / 2, size - 1}) {
        for (const uint8_t kind : {SAMEBITS_MINUS_INFINITY, SAMEBITS_NAN}) {
          values[place] += kind;
          std::vector<uint8_t> classes(size);
          std::vector<uint8_t> expected(size);
          expected[place] = kind;
          samebits_classify(&floats, classes.data());
          EXPECT_EQ(classes, expected);
          EXPECT_EQ(samebits_are_finite(&floats, {}), 0);
          values[place] -= kind;
        }
      }
    }
  };
  check(uint16_t{0x7BFF}, 10);
  check(uint16_t{0x7F7F}, 7);
  check(uint32_t{0x7F7FFFFF}, 23);
  check(uint64_t{0x7FEFFFFFFFFFFFFF}, 52);
}

TEST_F(Audit, ASampleThatCannotBeWrittenIsCounted) {
  const Table& table = Start(testing::TempDir() + "/missing", 100000);
  AuditZeros("node", {3});
  EXPECT_EQ(table.samples_lost, 1U);
  EXPECT_EQ(table.failed_calls, 0U);
}

}  // namespace
}  // namespace samebits::audit
