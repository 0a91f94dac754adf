// Lets Python replace the graph of a run that samebits sends to the NPU, and hand its parts to the
// adapter one by one. See python/samebits/routes/adapter/unported.
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/framework/graph_def_util.h"
#include "tensorflow/core/graph/graph.h"
#include "tf_ops/kernel.h"
#if __has_include("tensorflow/core/common_runtime/graph_constructor.h")
#include "tensorflow/core/common_runtime/graph_constructor.h"
#else
#include "tensorflow/core/graph/graph_constructor.h"
#endif

namespace samebits_tf {
namespace {

// Takes a serialized GraphDef.
using GraphTaker = void (*)(const char* graph, size_t size);

// Python sets this for the next graph that its thread builds.
thread_local GraphTaker next_graph_taker = nullptr;
// That graph, while Python has it.
thread_local const tf::GraphOptimizationPassOptions* in_hand = nullptr;

void Give(const tf::Graph& graph, const tf::FunctionDefLibrary& functions, GraphTaker taker) {
  tf::GraphDef definition;
  graph.ToGraphDef(&definition);
  *definition.mutable_library() = functions;
  const std::string bytes = definition.SerializeAsString();
  taker(bytes.data(), bytes.size());
}

tf::Status Parse(const char* bytes, size_t size, std::unique_ptr<tf::Graph>& graph) {
  tf::GraphDef definition;
  definition.ParseFromArray(bytes, static_cast<int>(size));
  *definition.mutable_versions() = (*in_hand->graph)->versions();
  TF_RETURN_IF_ERROR(tf::AddDefaultAttrsToGraphDef(&definition, *in_hand->flib_def, 0));
  tf::GraphConstructorOptions options;
  options.allow_internal_ops = options.expect_device_spec = true;
  auto parsed = std::make_unique<tf::Graph>(*in_hand->flib_def);
  TF_RETURN_IF_ERROR(tf::ConvertGraphDefToGraph(options, definition, parsed.get()));
  graph = std::move(parsed);
  return tf::Status();
}

const char* ErrorOf(const tf::Status& status) {
  thread_local std::string text;
  text = status.ToString();
  return status.ok() ? nullptr : text.c_str();
}

class GiveToPython : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (const GraphTaker taker = std::exchange(next_graph_taker, nullptr)) {
      in_hand = &options;
      Give(**options.graph, options.flib_def->ToProto(), taker);
      if (std::exchange(in_hand, nullptr) != nullptr) {
        return tf::errors::Cancelled("samebits could not plan this run.");
      }
    }
    return tf::Status();
  }
};

// At phase 1 the adapter marks the functions that stay on the host, and at 3 it splits the graph.
const tf::optimization_registration::OptimizationPassRegistration kGiveToPython(
    tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 2, std::make_unique<GiveToPython>(),
    "SamebitsGiveToPython");

}  // namespace
}  // namespace samebits_tf

extern "C" SAMEBITS_API void samebits_tf_take_next_graph(samebits_tf::GraphTaker taker) {
  samebits_tf::next_graph_taker = taker;
}

// The next two are for that taker. Each returns null, or the text of an error.

// Gives `taker` what the adapter makes of a graph.
extern "C" SAMEBITS_API const char* samebits_tf_hand_over(const char* bytes, size_t size,
                                                          samebits_tf::GraphTaker taker) {
  using namespace samebits_tf;
  std::unique_ptr<tf::Graph> part;
  tf::GraphOptimizationPassOptions options = *in_hand;
  options.graph = &part;
  tf::Status status = Parse(bytes, size, part);
  if (status.ok()) {
    status = tf::OptimizationPassRegistry::Global()->RunGrouping(
        tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, options);
    Give(*part, {}, taker);
  }
  return ErrorOf(status);
}

// The run fails unless this succeeds.
extern "C" SAMEBITS_API const char* samebits_tf_replace_graph(const char* bytes, size_t size) {
  using namespace samebits_tf;
  const tf::Status status = Parse(bytes, size, *in_hand->graph);
  in_hand = status.ok() ? nullptr : in_hand;
  return ErrorOf(status);
}
