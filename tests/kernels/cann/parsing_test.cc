#include "kernels/cann/parsing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "kernels/cann/narrowing.h"
#include "kernels/events/log.h"
#include "kernels/ops/op_list.h"

namespace samebits::cann {
namespace {

class Parsing : public testing::Test {
 protected:
  void SetUp() override {
    unsetenv(kSemanticsVariable);
    unsetenv(events::kFolderVariable);
  }
};

TEST_F(Parsing, StockNodesFollowTheLauncherAndDefaultToTensorFlow) {
  const TfNode node{"n", DType::kFloat16, {}};
  EXPECT_EQ(ParseNode(MulNoNan::kSpec, node), Semantics::kTensorFlow);
  setenv(kSemanticsVariable, "cann", 1);
  EXPECT_EQ(ParseNode(MulNoNan::kSpec, node), Semantics::kCann);
  setenv(kSemanticsVariable, "other", 1);
  EXPECT_THROW(ParseNode(MulNoNan::kSpec, node), std::invalid_argument);
}

TEST_F(Parsing, OurOwnNodesKeepTheirRules) {
  setenv(kSemanticsVariable, "cann", 1);
  EXPECT_EQ(ParseNode(MulNoNan::kSpec, {"n", DType::kInt32, "tensorflow"}), Semantics::kTensorFlow);
}

TEST_F(Parsing, TypesThatAnOpLacksGoToTheBuiltInOp) {
  EXPECT_EQ(ParseNode(MulNoNan::kSpec, {"n", {}, {}}), std::nullopt);
  EXPECT_EQ(ParseNode(Relu6Grad::kSpec, {"n", DType::kInt32, {}}), std::nullopt);
}

TEST_F(Parsing, LogsEachNode) {
  const std::string path = testing::TempDir() + "/events";
  std::ofstream(path).close();
  setenv(events::kFolderVariable, testing::TempDir().c_str(), 1);
  ParseNode(Relu6Grad::kSpec, {"gradients/a", DType::kFloat32, {}});
  ParseNode(MulNoNan::kSpec, {"b", {}, {}});
  NarrowType(MulNoNan::kSpec, "c", {{DType::kFloat16, {}}, {DType::kFloat16}});
  NarrowType(MulNoNan::kSpec, "no casts", {{{}, {}}, {{}}});
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  std::string records = text.str();
  std::replace(records.begin(), records.end(), '\0', '|');
  EXPECT_EQ(records,
            "|Placed\t[\"ours\", \"Relu6Grad\"]\tgradients/a|"
            "|Placed\t[\"rules\", \"Relu6Grad\"]\ttensorflow|"
            "|Placed\t[\"builtin\", \"MulNoNan\"]\tb||Placed\t[\"kept\", \"MulNoNan\"]\tc|");
}

TEST_F(Parsing, ALogThatCannotBeWrittenStopsNothing) {
  setenv(events::kFolderVariable, (testing::TempDir() + "/missing/nodes").c_str(), 1);
  EXPECT_EQ(ParseNode(MulNoNan::kSpec, {"n", DType::kFloat32, {}}), Semantics::kTensorFlow);
}

}  // namespace
}  // namespace samebits::cann
