// Stands in for an adapter's library, the graph engine and the chip, on the simulator.
//
// Each of these was seen on the real adapters, or read in the graph engine's source:
// - It reads ASCEND_CUSTOM_OPP_PATH once, takes only ops that a list names, and skips a plugin that
//   will not load.
// - After Grappler, it moves clusters of nodes into the function of a node of its own: see
//   clusters.h. An error in there reaches the program as an InternalError.
// - A node of a type that we lack reaches CANN's own op only through our graph pass.
// - Mixed precision puts a Cast between a float32 node and each neighbour of 16 bits. Here those
//   are only counted.
// - The engine does not start if ASCEND_CUSTOM_OPP_PATH is set but empty.
// - The engine keeps the options of its first start. It stops when the last Session's kernels go,
//   even under an open device.
// - A graph is built at its first run for those shapes, and again with unknown dimensions or rank
//   when they change. The ranges of such dimensions go through inference.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "integration/support/stand_in/clusters.h"
#include "kernels/runtime/samebits.h"
#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/graph_to_functiondef.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/tensor_util.h"
#include "tensorflow/core/graph/node_builder.h"
#include "tensorflow/core/public/session_options.h"

namespace {

namespace tf = tensorflow;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string Contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::vector<std::string> ReadPackages() {
  std::vector<std::string> packages;
  std::istringstream path(Variable("ASCEND_CUSTOM_OPP_PATH"));
  for (std::string package; std::getline(path, package, ':');) {
    packages.push_back(package);
  }
  return packages;
}

const std::vector<std::string>& Packages() {
  static const std::vector<std::string> packages = ReadPackages();
  return packages;
}

void Trace(const std::string& line) {
  std::ofstream(Variable("STAND_IN_TRACE"), std::ios::app) << line + "\n";
}

bool takes_sessions = false;
thread_local bool call_is_on_device = false;

struct Engine {
  void Start(const std::string& device_id, const std::string& precision) {
    Packages();
    const char* const search_path = std::getenv("ASCEND_CUSTOM_OPP_PATH");
    if (!is_running && (search_path == nullptr || *search_path != '\0')) {
      is_running = true;
      device = device_id;
      precision_mode = precision;
      Trace("start device=" + device + " rank=" + Variable("RANK_ID") + " precision=" + precision);
    }
  }

  std::mutex mutex;
  bool is_running = false;
  std::string device;
  std::string precision_mode;
  int session_kernels = 0;
  std::map<const void*, clusters::Constants>
      constants;  // for each Session, and null for the device
};
Engine& engine = *new Engine;

// The range of the shapes that an input has had.
struct SeenShapes {
  // Returns whether the graph must be built again.
  bool Add(const tf::Tensor& tensor) {
    const auto sizes = tensor.shape().dim_sizes();
    const std::vector<int64_t> dims(sizes.begin(), sizes.end());
    const std::string before = Signature();
    if (!is_set) {
      is_set = true;
      least = most = dims;
    }
    has_rank = has_rank && dims.size() == least.size();
    for (size_t axis = 0; has_rank && axis < dims.size(); ++axis) {
      least[axis] = std::min(least[axis], dims[axis]);
      most[axis] = std::max(most[axis], dims[axis]);
    }
    return Signature() != before;
  }

  bool IsStatic() const { return has_rank && least == most; }

  std::string Signature() const {
    std::string text = !is_set ? "unset" : has_rank ? "" : "unknown";
    for (size_t axis = 0; has_rank && axis < least.size(); ++axis) {
      text += least[axis] == most[axis] ? 's' : 'd';
    }
    return text;
  }

  bool is_set = false;
  bool has_rank = true;
  std::vector<int64_t> least;
  std::vector<int64_t> most;
};

template <typename Function>
Function* Symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// The op's number in samebits, or -1.
int OpNumber(const std::string& type) {
  const auto describe = Symbol<decltype(samebits_op)>(RTLD_DEFAULT, "samebits_op");
  SamebitsOp op;
  for (int number = 0; describe != nullptr && describe(number, &op) != 0; ++number) {
    if (type == op.name || type == std::string("Samebits") + op.name) {
      return number;
    }
  }
  return -1;
}

bool IsListed(const std::string& type) {
  static const std::string lists = [] {
    const std::string list = "/framework/tensorflow/npu_supported_ops.json";
    std::string text = Contents(Variable("ASCEND_OPP_PATH") + "/built-in" + list);
    for (const std::string& package : Packages()) {
      text += Contents(package + list);
    }
    return text;
  }();
  return lists.find('"' + type + '"') != std::string::npos;
}

// Runs the function of a cluster.
class ClusterOp : public tf::AsyncOpKernel {
 public:
  explicit ClusterOp(tf::OpKernelConstruction* context) : tf::AsyncOpKernel(context) {
    const auto& attributes = def().attr();
    const std::lock_guard<std::mutex> lock(engine.mutex);  // NOLINT(modernize-use-scoped-lock)
    ++engine.session_kernels;
    engine.Start(attributes.at("device").s(), attributes.at("precision").s());
  }

  ~ClusterOp() override {
    const std::lock_guard<std::mutex> lock(engine.mutex);  // NOLINT(modernize-use-scoped-lock)
    if (--engine.session_kernels == 0) {
      engine.is_running = false;
      engine.constants.clear();
    }
  }

  void ComputeAsync(tf::OpKernelContext* context, DoneCallback done) override {
    tf::FunctionLibraryRuntime* runtime = context->function_library();
    tf::FunctionLibraryRuntime::Handle handle = 0;
    const std::string& name = def().attr().at("function").func().name();
    OP_REQUIRES_OK_ASYNC(context, runtime->Instantiate(name, {}, &handle), done);
    tf::FunctionLibraryRuntime::Options options;
    options.runner = context->runner();
    options.step_container = context->step_container();
    options.cancellation_manager = context->cancellation_manager();
    std::vector<tf::Tensor> inputs(context->num_inputs());
    size_t bytes = 0;
    for (int i = 0; i < context->num_inputs(); ++i) {
      inputs[i] = tf::tensor::DeepCopy(context->input(i));
      bytes += inputs[i].TotalBytes();
    }
    auto results = std::make_shared<std::vector<tf::Tensor>>();
    runtime->Run(options, handle, inputs, results.get(), [=](const tf::Status& status) {
      OP_REQUIRES_ASYNC(context, status.ok(), tf::errors::Internal(status.ToString()), done);
      size_t crossed = bytes;
      for (int i = 0; i < context->num_outputs(); ++i) {
        context->set_output(i, tf::tensor::DeepCopy((*results)[i]));
        crossed += (*results)[i].TotalBytes();
      }
      Trace("crossed " + std::to_string(crossed));
      done();
    });
  }
};

// Runs one node of our ops.
class EngineOp : public tf::OpKernel {
 public:
  explicit EngineOp(tf::OpKernelConstruction* context) : tf::OpKernel(context) {
    std::string serialized;
    OP_REQUIRES_OK(context, context->GetAttr("node", &serialized));
    node_.ParseFromString(serialized);
    const std::vector<tf::DataType> types{tf::DT_FLOAT, tf::DT_HALF, tf::DT_BFLOAT16, tf::DT_INT32};
    const auto type = std::find(types.begin(), types.end(), input_type(0));
    dtype_ = type == types.end() ? -1 : static_cast<int>(type - types.begin());
    OP_REQUIRES_OK(context, context->GetAttr("graph", &graph_));
    OP_REQUIRES_OK(context, context->GetAttr("neighbours", &neighbours_));
  }

  void Compute(tf::OpKernelContext* context) override {
    OP_REQUIRES(context, engine.is_running, tf::errors::Internal("GE has been finalized."));
    std::call_once(parsed_, [this] { Parse(); });
    OP_REQUIRES(context, semantics_ != -2, tf::errors::Internal("The parser plugin failed."));
    OP_REQUIRES(context, type_error_.empty(), tf::errors::Internal(type_error_));
    OP_REQUIRES(context, Build(context), tf::errors::Internal("Range inference failed."));
    const tf::Tensor& x = context->input(0);
    tf::Tensor* output = nullptr;
    if (signature_ != 0) {
      OP_REQUIRES_OK(context, context->allocate_output(0, x.shape(), &output));
      std::fill_n(static_cast<uint32_t*>(Data(*output)), x.NumElements(), signature_ + semantics_);
    } else if (dtype_ < 0) {  // The tests send only MulNoNan in float64.
      OP_REQUIRES_OK(context, context->allocate_output(0, x.shape(), &output));
      for (int64_t i = 0; i < x.NumElements(); ++i) {
        const double y = context->input(1).flat<double>()(i);
        output->flat<double>()(i) = y == 0 ? 0 : x.flat<double>()(i) * y;
      }
    } else {
      Simulate(context);
    }
  }

 private:
  static void* Data(const tf::Tensor& tensor) {
    return const_cast<char*>(tensor.tensor_data().data());
  }

  bool Build(tf::OpKernelContext* context) {
    const bool x_changed = seen_[0].Add(context->input(0));
    if (!seen_[1].Add(context->input(1)) && !x_changed) {
      return true;
    }
    const bool is_static = seen_[0].IsStatic() && seen_[1].IsStatic();
    Trace(std::string(is_static ? "static " : "dynamic ") + graph_ + " " + node_.op());
    using Dims = const int64_t*;
    return is_static || plugin_ == nullptr || !seen_[0].has_rank || !seen_[1].has_rank ||
           Symbol<bool(int, size_t, Dims, Dims, size_t, Dims, Dims)>(plugin_, "StandInInferRange")(
               OpNumber(node_.op()), seen_[0].least.size(), seen_[0].least.data(),
               seen_[0].most.data(), seen_[1].least.size(), seen_[1].least.data(),
               seen_[1].most.data());
  }

  void Parse() {
    const auto& attributes = node_.attr();
    for (const std::string& package : Packages()) {
      plugin_ = dlopen((package + "/framework/tensorflow/libcust_tf_parsers.so").c_str(), RTLD_NOW);
      if (plugin_ == nullptr || !Symbol<bool(int, const char*)>(plugin_, "StandInClaims")(
                                    OpNumber(node_.op()), node_.op().c_str())) {
        plugin_ = nullptr;
        continue;
      }
      const bool is_own = attributes.count("semantics") != 0;
      semantics_ = Symbol<int(int, const char*, int, const char*)>(plugin_, "StandInParse")(
          OpNumber(node_.op()), node_.name().c_str(), dtype_,
          is_own ? attributes.at("semantics").s().c_str() : nullptr);
      const bool pass_runs =
          Variable("STAND_IN_FAULT") != "passes off" &&
          Contents(package + "/framework/tensorflow/libsamebits_passes.so") == "loads";
      if (semantics_ == -1 && !pass_runs) {
        Symbol<void(int, std::string*)>(plugin_, "StandInInferLackingType")(OpNumber(node_.op()),
                                                                            &type_error_);
      }
      const std::string& mode = engine.precision_mode;
      if (dtype_ == 0 && pass_runs && mode.find("mix_precision") != std::string::npos) {
        const int narrow = mode.find("bf16") == std::string::npos ? 1 : 2;
        const int casts = Symbol<int(int, const char*, int, const char*)>(plugin_, "StandInCasts")(
            OpNumber(node_.op()), node_.name().c_str(), narrow, neighbours_.c_str());
        Trace("casts " + std::to_string(casts));
      }
      if (attributes.count(Symbol<const char*()>(plugin_, "StandInWitnessMark")()) != 0) {
        const std::string kernel = "/op_impl/ai_core/tbe/kernel/ascend950/Samebits" + node_.op();
        signature_ = std::stoul(Contents(package + kernel + "/kernel.o"), nullptr, 16);
      }
      break;
    }
    Trace(std::string(signature_ != 0 ? "witness" : "node") + " device=" + engine.device +
          " ranks=" + Variable("RANK_SIZE"));
  }

  void Simulate(tf::OpKernelContext* context) const {
    SamebitsCall call{};
    call.op = OpNumber(node_.op());
    call.dtype = dtype_;
    call.semantics = semantics_ >= 0                                  ? semantics_
                     : Variable("STAND_IN_FAULT") == "built-in rules" ? SAMEBITS_TENSORFLOW
                                                                      : SAMEBITS_CANN;
    std::vector<int64_t> dims[2];
    for (int i = 0; i < 2; ++i) {
      const auto sizes = context->input(i).shape().dim_sizes();
      dims[i].assign(sizes.begin(), sizes.end());
      call.inputs[i] = {Data(context->input(i)), dims[i].data(), context->input(i).dims()};
    }
    SamebitsError error;
    std::vector<int64_t> output_dims(std::max(dims[0].size(), dims[1].size()));
    int32_t rank = 0;
    const auto infer =
        Symbol<decltype(samebits_output_shape)>(RTLD_DEFAULT, "samebits_output_shape");
    OP_REQUIRES(context, infer(&call, output_dims.data(), &rank, &error) == SAMEBITS_OK,
                tf::errors::InvalidArgument(error.message));
    tf::TensorShape shape;
    std::for_each(output_dims.begin(), output_dims.begin() + rank,
                  [&](int64_t dim) { shape.AddDim(dim); });
    tf::Tensor* output = nullptr;
    OP_REQUIRES_OK(context, context->allocate_output(0, shape, &output));
    call.output = Data(*output);
    const auto run = Symbol<decltype(samebits_run)>(RTLD_DEFAULT, "samebits_run");
    OP_REQUIRES(context, run(&call, &error) == SAMEBITS_OK, tf::errors::Internal(error.message));
  }

  tf::NodeDef node_;
  std::string graph_;
  std::string neighbours_;
  void* plugin_ = nullptr;
  SeenShapes seen_[2];
  int dtype_ = -1;
  std::once_flag parsed_;
  int semantics_ = -1;
  std::string type_error_;
  uint32_t signature_ = 0;
};

using Options = tf::protobuf::Map<std::string, tf::AttrValue>;

// Null unless a Session asks for the NPU.
const Options* NpuOptions(const tf::SessionOptions* options) {
  if (takes_sessions && options != nullptr) {
    for (const auto& one : options->config.graph_options().rewrite_options().custom_optimizers()) {
      if (one.name() == "NpuOptimizer") {
        return &one.parameter_map();
      }
    }
  }
  return nullptr;
}

class HandOver : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    const Options* const asked = NpuOptions(options.session_options);
    if ((asked == nullptr && !call_is_on_device) || Variable("STAND_IN_FAULT") == "adapter") {
      return tf::Status();
    }
    tf::Graph& graph = **options.graph;
    if (asked == nullptr) {
      return GiveToEngine(graph, nullptr);
    }
    const auto may_go = [&](const tf::Node* node) {
      return node->attrs().Find("_without_npu_compile") == nullptr &&
             MayGo(node->def(), *options.flib_def);
    };
    for (const tf::Node* node : graph.op_nodes()) {
      if (node->attrs().Find("_NoNeedOptimize") != nullptr) {
        return tf::Status();
      }
    }
    if (asked->count("graph_compiler_cache_dir") != 0) {
      Trace("cache " + asked->at("graph_compiler_cache_dir").s());
    }
    const bool mixes = Option(asked, "mix_compile_mode").b();
    for (const auto& cluster : clusters::Find(graph, clusters::Candidates(graph, may_go), mixes)) {
      TF_RETURN_IF_ERROR(Move(cluster, asked, graph, *options.flib_def));
    }
    tf::FixupSourceAndSinkEdges(&graph);
    return tf::Status();
  }

 private:
  static bool MayGo(const tf::NodeDef& node, const tf::FunctionLibraryDefinition& library) {
    for (const auto& attribute : node.attr()) {
      if (const tf::FunctionDef* function = library.Find(attribute.second.func().name())) {
        for (const tf::NodeDef& inner : function->node_def()) {
          if (!MayGo(inner, library)) {
            return false;
          }
        }
      }
    }
    return IsListed(node.op()) || node.op() == "_UnaryOpsComposition";
  }

  static tf::AttrValue Option(const Options* options, const char* name) {
    return options != nullptr && options->count(name) != 0 ? options->at(name) : tf::AttrValue();
  }

  static std::string DeviceOf(const Options* options) {
    const tf::AttrValue chosen = Option(options, "session_device_id");
    for (const std::string& id :
         {chosen.value_case() == tf::AttrValue::kI ? std::to_string(chosen.i()) : "",
          Variable("ASCEND_DEVICE_ID"), Variable("DEVICE_ID")}) {
      if (!id.empty()) {
        return id;
      }
    }
    return "0";
  }

  // Directly, or through a Cast.
  static bool Feeds(const tf::Node* node, const std::string& type) {
    const auto users = node->out_nodes();
    return std::any_of(users.begin(), users.end(), [&](const tf::Node* user) {
      return user->type_string().find(type) != std::string::npos ||
             (user->type_string() == "Cast" && Feeds(user, type));
    });
  }

  // h for one of the ops that mixed precision computes in 16 bits, and f for any other.
  static char Width(const tf::Node* node) {
    const std::string& type = node->type_string();
    return type.rfind("Conv2D", 0) == 0 || type == "Relu6" ? 'h' : 'f';
  }

  tf::Status Move(const clusters::Nodes& cluster, const Options* asked, tf::Graph& graph,
                  tf::FunctionLibraryDefinition& library) {
    tf::NameAttrList reference;
    reference.set_name("GeOp" + std::to_string(++clusters_));
    tf::NodeBuilder call(reference.name(), "GeOp");
    call.Attr("function", reference)
        .Attr("device", DeviceOf(asked))
        .Attr("precision", Option(asked, "precision_mode").s());
    tf::Graph body(library);
    TF_RETURN_IF_ERROR(clusters::Move(cluster, call, graph, body));
    TF_RETURN_IF_ERROR(GiveToEngine(body, asked));
    const auto if_last = [](const tf::Node* node) -> absl::optional<std::string> {
      const bool is_last = node->out_edges().empty() && !node->IsRetval();
      return is_last ? absl::make_optional(node->name()) : absl::nullopt;
    };
    tf::FunctionDef function;
    TF_RETURN_IF_ERROR(tf::GraphToFunctionDef(body, reference.name(), if_last, &function));
    return library.AddFunctionDef(function);
  }

  tf::Status GiveToEngine(tf::Graph& graph, const void* session) {
    const std::string name = "graph" + std::to_string(++graphs_);
    for (tf::Node* node : clusters::OpsOf(graph)) {
      if (OpNumber(node->type_string()) < 0 || !IsListed(node->type_string())) {
        continue;
      }
      if (Feeds(node, "Conv2D")) {
        Trace("image " + node->name());  // The engine would label its tensors NHWC.
      }
      tf::NodeBuilder builder(node->name(), "StandInKernel");
      std::string neighbours;
      for (int i = 0; i < 2; ++i) {
        const tf::Edge* edge = nullptr;
        TF_RETURN_IF_ERROR(node->input_edge(i, &edge));
        builder.Input(edge->src(), edge->src_output());
        neighbours += Width(edge->src());
      }
      for (const tf::Edge* edge : node->out_edges()) {
        neighbours.append(edge->IsControlEdge() ? 0 : 1, Width(edge->dst()));
      }
      builder.Attr("node", node->def().SerializeAsString()).Attr("graph", name);
      builder.Attr("neighbours", neighbours);
      TF_RETURN_IF_ERROR(clusters::Replace(node, builder, graph));
    }
    const std::lock_guard<std::mutex> lock(engine.mutex);  // NOLINT(modernize-use-scoped-lock)
    return clusters::TreatVariablesAsTheEngineDoes(graph, engine.constants[session]);
  }

  std::atomic<int> graphs_{0};
  std::atomic<int> clusters_{0};
};

const tf::optimization_registration::OptimizationPassRegistration kRegistration(
    tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 3,
    std::unique_ptr<tf::GraphOptimizationPass>(new HandOver), "StandInHandOver");

// The real adapter keeps If and While whole in a Session that asks for the NPU, unless told not to.
class KeepControlFlowWhole : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    const Options* const asked = NpuOptions(options.session_options);
    if (asked != nullptr && asked->count("lower_functional_ops") == 0) {
      for (tf::Node* node : (*options.graph)->op_nodes()) {
        node->ClearAttr("_lower_using_switch_merge");
      }
    }
    return tf::Status();
  }
};

const tf::optimization_registration::OptimizationPassRegistration kKeepWhole(
    tf::OptimizationPassRegistry::PRE_PLACEMENT, -1,
    std::unique_ptr<tf::GraphOptimizationPass>(new KeepControlFlowWhole), "StandInKeepWhole");

}  // namespace

REGISTER_OP("GeOp")
    .Input("inputs: Tin")
    .Output("outputs: Tout")
    .Attr("Tin: list(type) >= 0")
    .Attr("Tout: list(type) >= 0")
    .Attr("function: func")
    .Attr("device: string")
    .Attr("precision: string")
    .SetIsStateful();
REGISTER_KERNEL_BUILDER(Name("GeOp").Device(tensorflow::DEVICE_CPU), ClusterOp);
// Being stateful, it is not computed beforehand.
REGISTER_OP("StandInKernel")
    .Input("x: T")
    .Input("y: T")
    .Output("z: T")
    .Attr("T: type")
    .Attr("node: string")
    .Attr("graph: string")
    .Attr("neighbours: string")
    .SetIsStateful();
REGISTER_KERNEL_BUILDER(Name("StandInKernel").Device(tensorflow::DEVICE_CPU), EngineOp);
REGISTER_OP("DropOutDoMask").Input("x: float").Output("y: float");

extern "C" void StandInOpenDevice(const char* device, const char* precision) {
  engine.Start(device, precision);
}

extern "C" void StandInCallOnDevice(int is_on_device) { call_is_on_device = is_on_device != 0; }

extern "C" void StandInTakeSessions() { takes_sessions = true; }
