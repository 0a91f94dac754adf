// Builds a graph of each op through GE's IR, runs it on an Ascend 950 and checks the bits.
// Only CANN can compile it, and it needs the operator package.
// docs/reference/adapter-route.md has the commands.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "ge/ge_api.h"
#include "graph/graph.h"
#include "graph/operator_factory.h"
#include "graph/tensor.h"

namespace {

using Bits = std::vector<uint32_t>;  // of float32 numbers
using Options = std::map<ge::AscendString, ge::AscendString>;

struct Case {
  const char* type;
  const char* semantics;
  Bits inputs[2];
  Bits expected;
};

std::vector<Case> Cases() {
  // 2 * 3, inf * 0, 2^-100 * 2^-40, 1 * a subnormal
  const Bits x{0x40000000, 0x7f800000, 0x0d800000, 0x3f800000};
  const Bits y{0x40400000, 0x00000000, 0x2b800000, 0x00000001};
  // -1 at 3, -1 at 7, 2 at 6, 2 at a subnormal
  const Bits gradients{0xbf800000, 0xbf800000, 0x40000000, 0x40000000};
  const Bits features{0x40400000, 0x40e00000, 0x40c00000, 0x00000001};
  return {
      {"SamebitsMulNoNan", "tensorflow", {x, y}, {0x40c00000, 0, 0, 0}},
      {"SamebitsMulNoNan", "cann", {x, y}, {0x40c00000, 0, 0x00000200, 0x00000001}},
      {"SamebitsRelu6Grad", "tensorflow", {gradients, features}, {0xbf800000, 0x80000000, 0, 0}},
      {"SamebitsRelu6Grad", "cann", {gradients, features}, {0xbf800000, 0, 0, 0x40000000}},
  };
}

bool Fail(const char* step) {
  const ge::AscendString message = ge::GEGetErrorMsgV2();
  std::fprintf(stderr, "%s failed. %s\n", step,
               message.GetString() == nullptr ? "" : message.GetString());
  return false;
}

ge::Graph BuildGraph(const Case& test, const ge::TensorDesc& description) {
  ge::Operator node = ge::OperatorFactory::CreateOperator("node", test.type);
  node.SetAttr("semantics", test.semantics);
  std::vector<ge::Operator> inputs;
  for (uint32_t i = 0; i < 2; ++i) {
    ge::Operator input = ge::OperatorFactory::CreateOperator(i == 0 ? "first" : "second", "Data");
    input.SetAttr("index", int64_t{i});
    input.UpdateInputDesc(0U, description);
    input.UpdateOutputDesc(0U, description);
    node.SetInput(i, input, 0U);
    inputs.push_back(input);
  }
  ge::Graph graph(test.type);
  graph.SetInputs(inputs).SetOutputs(std::vector<ge::Operator>{node});
  return graph;
}

bool Run(ge::Session& session, uint32_t graph_id, const Case& test) {
  if (!ge::OperatorFactory::IsExistOp(test.type)) {
    std::fprintf(stderr, "GE has no %s. Put the package in ASCEND_CUSTOM_OPP_PATH.\n", test.type);
    return false;
  }
  const size_t count = test.expected.size();
  const size_t bytes = count * sizeof(uint32_t);
  const ge::Shape shape(std::vector<int64_t>{static_cast<int64_t>(count)});
  const ge::TensorDesc description(shape, ge::FORMAT_ND, ge::DT_FLOAT);
  if (session.AddGraph(graph_id, BuildGraph(test, description)) != ge::SUCCESS) {
    return Fail("AddGraph");
  }
  std::vector<ge::Tensor> inputs;
  for (const Bits& input : test.inputs) {
    inputs.emplace_back(description, reinterpret_cast<const uint8_t*>(input.data()), bytes);
  }
  std::vector<ge::Tensor> outputs;
  if (session.RunGraph(graph_id, inputs, outputs) != ge::SUCCESS || outputs.size() != 1 ||
      outputs[0].GetSize() < bytes) {
    return Fail("RunGraph");
  }
  Bits actual(count);
  std::memcpy(actual.data(), outputs[0].GetData(), bytes);
  const bool same = actual == test.expected;
  std::printf("%s, %s rules: %s\n", test.type, test.semantics, same ? "same bits" : "DIFFERENT");
  for (size_t i = 0; i < count; ++i) {
    if (actual[i] != test.expected[i]) {
      std::printf("  element %zu is %08x and should be %08x\n", i, actual[i], test.expected[i]);
    }
  }
  return same;
}

}  // namespace

int main() {
  const char* device = std::getenv("ASCEND_DEVICE_ID");
  // Other precision modes may cast float32 to float16.
  const Options options{{"ge.exec.deviceId", device == nullptr ? "0" : device},
                        {"ge.graphRunMode", "1"},
                        {"ge.exec.precision_mode_v2", "origin"}};
  if (ge::GEInitialize(options) != ge::SUCCESS) {
    Fail("GEInitialize");
    return EXIT_FAILURE;
  }
  bool ok = true;
  {
    ge::Session session(options);  // It must end before GEFinalize.
    uint32_t graph_id = 0;
    for (const Case& test : Cases()) {
      ok = Run(session, graph_id++, test) && ok;
    }
  }
  ge::GEFinalize();
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
