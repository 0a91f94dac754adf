// Stands in for an adapter's library, the graph engine and the chip, on the simulator.
//
// Each of these was seen on the real adapters, or read in the graph engine's source:
// - It reads ASCEND_CUSTOM_OPP_PATH once, takes only ops that a list names, and skips a plugin that
//   will not load.
// - It moves nodes into the function of a node of its own, after Grappler. In a Session, a node
//   before a py_func stays on the host unless mix_compile_mode is on. (The real one takes it if
//   nothing larger comes after.)
// - A node of a type that we lack reaches CANN's own op only through our graph pass.
// - It refuses TensorFlow 1's cond after a change of shape, unless told to compile each shape.
// - The NPU has its own copy of each variable: see second_copies.h.
// - The engine does not start if ASCEND_CUSTOM_OPP_PATH is set but empty.
// - The engine keeps the options of its first start. It stops when the last Session's kernels go,
//   even under an open device.
// - A graph is built at its first run for those shapes, and again with unknown dimensions or rank
//   when they change. The ranges of such dimensions go through inference.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "integration/support/stand_in/second_copies.h"
#include "kernels/runtime/samebits.h"
#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/op_kernel.h"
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
bool call_is_on_device = false;

struct Engine {
  void Start(const std::string& device_id, const std::string& precision) {
    Packages();
    const char* const search_path = std::getenv("ASCEND_CUSTOM_OPP_PATH");
    if (!is_running && (search_path == nullptr || *search_path != '\0')) {
      is_running = true;
      device = device_id;
      Trace("start device=" + device + " rank=" + Variable("RANK_ID") + " precision=" + precision);
    }
  }

  std::mutex mutex;
  bool is_running = false;
  std::string device;
  int session_kernels = 0;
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
  const bool built_in = type.find("Samebits") != 0;
  return built_in ||
         std::any_of(Packages().begin(), Packages().end(), [&](const std::string& package) {
           const std::string list =
               Contents(package + "/framework/tensorflow/npu_supported_ops.json");
           return list.find('"' + type + '"') != std::string::npos;
         });
}

class EngineOp : public tf::OpKernel {
 public:
  explicit EngineOp(tf::OpKernelConstruction* context) : tf::OpKernel(context) {
    std::string serialized;
    OP_REQUIRES_OK(context, context->GetAttr("node", &serialized));
    node_.ParseFromString(serialized);
    const std::vector<tf::DataType> types{tf::DT_FLOAT, tf::DT_HALF, tf::DT_BFLOAT16, tf::DT_INT32};
    const auto type = std::find(types.begin(), types.end(), input_type(0));
    dtype_ = type == types.end() ? -1 : static_cast<int>(type - types.begin());
    if (type_string() == "GeOp") {
      std::string device;
      std::string precision;
      OP_REQUIRES_OK(context, context->GetAttr("device", &device));
      OP_REQUIRES_OK(context, context->GetAttr("precision", &precision));
      const std::lock_guard<std::mutex> lock(engine.mutex);  // NOLINT(modernize-use-scoped-lock)
      ++engine.session_kernels;
      engine.Start(device, precision);
    }
    OP_REQUIRES_OK(context, context->GetAttr("graph", &graph_));
  }

  ~EngineOp() override {
    const std::lock_guard<std::mutex> lock(engine.mutex);  // NOLINT(modernize-use-scoped-lock)
    if (type_string() == "GeOp" && --engine.session_kernels == 0) {
      engine.is_running = false;
    }
  }

  void Compute(tf::OpKernelContext* context) override {
    OP_REQUIRES(context, engine.is_running, tf::errors::Internal("GE has been finalized."));
    std::call_once(parsed_, [this] { Parse(); });
    OP_REQUIRES(context, semantics_ != -2, tf::errors::Internal("The parser plugin failed."));
    OP_REQUIRES(context, type_error_.empty(), tf::errors::Internal(type_error_));
    OP_REQUIRES(context, Build(context), tf::errors::Internal("Range inference failed."));
    const bool refuses_dynamic_shapes =
        def().attr().at("_is_in_cond").b() && def().attr().count("_jit_compile") == 0;
    OP_REQUIRES(context, !refuses_dynamic_shapes || (seen_[0].IsStatic() && seen_[1].IsStatic()),
                tf::errors::Internal("V1 control ops are no longer supported."));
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
    tf::Graph* graph = options.graph->get();
    const bool mixes = asked == nullptr || Option(asked, "mix_compile_mode").b();
    const std::string graph_name = "graph" + std::to_string(++graphs_);
    const auto all = graph->op_nodes();
    for (tf::Node* node : std::vector<tf::Node*>(all.begin(), all.end())) {
      if (OpNumber(node->type_string()) >= 0 && IsListed(node->type_string()) &&
          (asked == nullptr || node->attrs().Find("_without_npu_compile") == nullptr) &&
          (mixes || !Feeds(node, "PyFunc"))) {
        if (Feeds(node, "Conv2D")) {
          Trace("image " + node->name());  // The engine would label its tensors NHWC.
        }
        TF_RETURN_IF_ERROR(Replace(node, asked, graph_name, graph, options.flib_def));
      }
    }
    return tf::Status();
  }

 private:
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

  tf::Status Replace(tf::Node* node, const Options* asked, const std::string& graph_name,
                     tf::Graph* graph, tf::FunctionLibraryDefinition* library) {
    tf::NameAttrList reference;
    reference.set_name("Cluster" + std::to_string(++clusters_));
    tf::FunctionDef function;
    function.mutable_signature()->set_name(reference.name());
    *function.add_node_def() = node->def();
    const auto sources = node->in_nodes();
    const bool is_in_cond = std::any_of(sources.begin(), sources.end(),
                                        [](const tf::Node* source) { return source->IsSwitch(); });
    if (is_in_cond) {
      function.add_node_def()->set_op("Switch");
    }
    TF_RETURN_IF_ERROR(library->AddFunctionDef(function));
    tf::NodeBuilder builder(node->name(), asked != nullptr ? "GeOp" : "NpuCall");
    for (int i = 0; i < 2; ++i) {
      const tf::Edge* edge = nullptr;
      TF_RETURN_IF_ERROR(node->input_edge(i, &edge));
      builder.Input(edge->src(), edge->src_output());
    }
    tf::Node* replacement = nullptr;
    TF_RETURN_IF_ERROR(builder.Attr("function", reference)
                           .Attr("node", node->def().SerializeAsString())
                           .Attr("graph", graph_name)
                           .Attr("_is_in_cond", is_in_cond)
                           .Attr("device", DeviceOf(asked))
                           .Attr("precision", Option(asked, "precision_mode").s())
                           .Finalize(graph, &replacement));
    replacement->set_assigned_device_name(node->assigned_device_name());
    for (const tf::Edge* edge : node->in_edges()) {
      if (edge->IsControlEdge()) {
        graph->AddControlEdge(edge->src(), replacement);
      }
    }
    for (const tf::Edge* edge : node->out_edges()) {
      graph->AddEdge(replacement, edge->src_output(), edge->dst(), edge->dst_input());
    }
    graph->RemoveNode(node);
    return tf::Status();
  }

  int graphs_ = 0;
  int clusters_ = 0;
};

const tf::optimization_registration::OptimizationPassRegistration kRegistration(
    tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 3,
    std::unique_ptr<tf::GraphOptimizationPass>(new HandOver), "StandInHandOver");

template <bool kIsFirst>
class SecondCopies : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (NpuOptions(options.session_options) == nullptr || options.partition_graphs->empty()) {
      return tf::Status();
    }
    return kIsFirst ? second_copies::Show(options) : second_copies::Restore(options);
  }
};

const tf::optimization_registration::OptimizationPassRegistration kShow(
    tf::OptimizationPassRegistry::POST_PARTITIONING, 101,
    std::unique_ptr<tf::GraphOptimizationPass>(new SecondCopies<true>), "StandInShow");
const tf::optimization_registration::OptimizationPassRegistration kRestore(
    tf::OptimizationPassRegistry::POST_PARTITIONING, 2000,
    std::unique_ptr<tf::GraphOptimizationPass>(new SecondCopies<false>), "StandInRestore");

}  // namespace

#define REGISTER_ENGINE_OP(type)  \
  REGISTER_OP(type)               \
      .Input("x: T")              \
      .Input("y: T")              \
      .Output("z: T")             \
      .Attr("T: type")            \
      .Attr("function: func")     \
      .Attr("node: string")       \
      .Attr("graph: string")      \
      .Attr("device: string")     \
      .Attr("precision: string"); \
  REGISTER_KERNEL_BUILDER(Name(type).Device(tensorflow::DEVICE_CPU), EngineOp)

REGISTER_ENGINE_OP("GeOp");
REGISTER_ENGINE_OP("NpuCall");
REGISTER_OP("DropOutDoMask").Input("x: float").Output("y: float");

extern "C" void StandInOpenDevice(const char* device, const char* precision) {
  engine.Start(device, precision);
}

extern "C" void StandInCallOnDevice(int is_on_device) { call_is_on_device = is_on_device != 0; }

extern "C" void StandInTakeSessions() { takes_sessions = true; }
