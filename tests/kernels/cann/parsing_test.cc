#include "kernels/cann/parsing.h"

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "kernels/cann/narrowing.h"
#include "kernels/cann/node_log.h"
#include "kernels/ops/op_list.h"

namespace samebits::cann {
namespace {

class Parsing : public testing::Test {
 protected:
  void SetUp() override {
    unsetenv(kSemanticsVariable);
    unsetenv(kNodeLogVariable);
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
  const std::string path = testing::TempDir() + "/nodes";
  std::remove(path.c_str());
  setenv(kNodeLogVariable, path.c_str(), 1);
  ParseNode(Relu6Grad::kSpec, {"gradients/a", DType::kFloat32, {}});
  ParseNode(MulNoNan::kSpec, {"b", {}, {}});
  NarrowType(MulNoNan::kSpec, "c", {{DType::kFloat16, {}}, {DType::kFloat16}});
  NarrowType(MulNoNan::kSpec, "no casts", {{{}, {}}, {{}}});
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  EXPECT_EQ(text.str(),
            "ours Relu6Grad gradients/a\nrules Relu6Grad tensorflow\nbuiltin MulNoNan b\n"
            "kept MulNoNan c\n");
}

TEST_F(Parsing, ALogThatCannotBeWrittenStopsNothing) {
  setenv(kNodeLogVariable, (testing::TempDir() + "/missing/nodes").c_str(), 1);
  EXPECT_EQ(ParseNode(MulNoNan::kSpec, {"n", DType::kFloat32, {}}), Semantics::kTensorFlow);
}

}  // namespace
}  // namespace samebits::cann
