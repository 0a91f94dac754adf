// Stands in for an adapter's library, the graph engine and the chip, on the simulator.
//
// Like them, it reads ASCEND_CUSTOM_OPP_PATH once, takes only ops that a list names, moves them
// into the function of a node of its own after Grappler, skips a plugin that will not load, and
// parses a graph at its first run.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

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

bool device_is_open = false;
bool takes_sessions = false;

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
  }

  void Compute(tf::OpKernelContext* context) override {
    std::call_once(parsed_, [this] { Parse(); });
    OP_REQUIRES(context, semantics_ != -2, tf::errors::Internal("The parser plugin failed."));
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

  void Parse() {
    const auto& attributes = node_.attr();
    for (const std::string& package : Packages()) {
      void* plugin =
          dlopen((package + "/framework/tensorflow/libcust_tf_parsers.so").c_str(), RTLD_NOW);
      if (plugin == nullptr) {
        continue;
      }
      const bool is_own = attributes.count("semantics") != 0;
      semantics_ = Symbol<int(int, const char*, int, const char*)>(plugin, "StandInParse")(
          OpNumber(node_.op()), node_.name().c_str(), dtype_,
          is_own ? attributes.at("semantics").s().c_str() : nullptr);
      if (attributes.count(Symbol<const char*()>(plugin, "StandInWitnessMark")()) != 0) {
        const std::string kernel = "/op_impl/ai_core/tbe/kernel/ascend950/Samebits" + node_.op();
        signature_ = std::stoul(Contents(package + kernel + "/kernel.o"), nullptr, 16);
      }
      break;
    }
    std::ofstream(Variable("STAND_IN_TRACE"), std::ios::app)
        << std::string(signature_ != 0 ? "witness" : "node") +
               " device=" + Variable("ASCEND_DEVICE_ID") + " ranks=" + Variable("RANK_SIZE") + "\n";
  }

  void Simulate(tf::OpKernelContext* context) const {
    SamebitsCall call{};
    call.op = OpNumber(node_.op());
    call.dtype = dtype_;
    call.semantics = semantics_ < 0 ? SAMEBITS_CANN : semantics_;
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
  int dtype_ = -1;
  std::once_flag parsed_;
  int semantics_ = -1;
  uint32_t signature_ = 0;
};

class HandOver : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    const bool in_session = takes_sessions && AsksForNpu(options.session_options);
    if ((!in_session && !device_is_open) || Variable("STAND_IN_FAULT") == "adapter") {
      return tf::Status();
    }
    tf::Graph* graph = options.graph->get();
    const auto all = graph->op_nodes();
    for (tf::Node* node : std::vector<tf::Node*>(all.begin(), all.end())) {
      if (OpNumber(node->type_string()) >= 0 && IsListed(node->type_string()) &&
          node->attrs().Find("_without_npu_compile") == nullptr) {
        TF_RETURN_IF_ERROR(Replace(node, in_session ? "GeOp" : "NpuCall", graph, options.flib_def));
      }
    }
    return tf::Status();
  }

 private:
  static bool AsksForNpu(const tf::SessionOptions* options) {
    if (options == nullptr) {
      return false;
    }
    const auto& all = options->config.graph_options().rewrite_options().custom_optimizers();
    return std::any_of(all.begin(), all.end(),
                       [](const auto& one) { return one.name() == "NpuOptimizer"; });
  }

  tf::Status Replace(tf::Node* node, const char* type, tf::Graph* graph,
                     tf::FunctionLibraryDefinition* library) {
    tf::NameAttrList reference;
    reference.set_name("Cluster" + std::to_string(++clusters_));
    tf::FunctionDef function;
    function.mutable_signature()->set_name(reference.name());
    *function.add_node_def() = node->def();
    TF_RETURN_IF_ERROR(library->AddFunctionDef(function));
    tf::NodeBuilder builder(node->name(), type);
    for (int i = 0; i < 2; ++i) {
      const tf::Edge* edge = nullptr;
      TF_RETURN_IF_ERROR(node->input_edge(i, &edge));
      builder.Input(edge->src(), edge->src_output());
    }
    tf::Node* replacement = nullptr;
    TF_RETURN_IF_ERROR(builder.Attr("function", reference)
                           .Attr("node", node->def().SerializeAsString())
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

  int clusters_ = 0;
};

const tf::optimization_registration::OptimizationPassRegistration kRegistration(
    tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 3,
    std::unique_ptr<tf::GraphOptimizationPass>(new HandOver), "StandInHandOver");

}  // namespace

REGISTER_OP("GeOp")
    .Input("x: T")
    .Input("y: T")
    .Output("z: T")
    .Attr("T: type")
    .Attr("function: func")
    .Attr("node: string");
REGISTER_OP("NpuCall")
    .Input("x: T")
    .Input("y: T")
    .Output("z: T")
    .Attr("T: type")
    .Attr("function: func")
    .Attr("node: string");
REGISTER_KERNEL_BUILDER(Name("GeOp").Device(tensorflow::DEVICE_CPU), EngineOp);
REGISTER_KERNEL_BUILDER(Name("NpuCall").Device(tensorflow::DEVICE_CPU), EngineOp);

extern "C" void StandInOpenDevice() {
  Packages();
  device_is_open = true;
}

extern "C" void StandInTakeSessions() { takes_sessions = true; }
