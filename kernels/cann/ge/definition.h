// An op's definition, from which CANN generates its prototype and its entry in the operator store.
#ifndef KERNELS_CANN_GE_DEFINITION_H_
#define KERNELS_CANN_GE_DEFINITION_H_

#include <vector>

#include "kernels/cann/choices.h"
#include "kernels/cann/ge/boundary.h"
#include "kernels/cann/inference.h"
#include "kernels/cann/node.h"
#include "kernels/cann/node_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace samebits::cann {

// Tiling finds attributes by their place in the definition.
constexpr size_t kSemanticsIndex = 0;
constexpr size_t kWitnessIndex = 1;

inline Shape FromGe(const gert::Shape& shape) {
  Shape dims(shape.GetDimNum());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    dims[axis] = shape.GetDim(axis);
  }
  return dims;
}

inline void ToGe(const Shape& dims, gert::Shape& shape) {
  shape.SetDimNum(dims.size());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    shape.SetDim(axis, dims[axis]);
  }
}

inline ShapeRange FromGe(const gert::Range<gert::Shape>& range) {
  return {FromGe(Required(range.GetMin(), "least shape")),
          FromGe(Required(range.GetMax(), "largest shape"))};
}

inline Chip AskPlatform(const gert::TilingContext& context) {
  const platform_ascendc::PlatformAscendC platform(
      &Required(context.GetPlatformInfo(), "platform"));
  Chip chip{platform.GetCoreNumAiv(), 0, 0};
  platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, chip.ub_bytes);
  platform.GetCoreMemSize(platform_ascendc::CoreMemType::L2, chip.l2_bytes);
  return chip;
}

template <typename Op>
class Definition : public ops::OpDef {
 public:
  Definition(const char* type, const char* build_id) : ops::OpDef(type) {
    std::vector<ge::DataType> types;
    for (uint32_t i = 0; i < kDTypeCount; ++i) {
      if (HasType(Op::kSpec, static_cast<DType>(i))) {
        types.push_back(kGeTypes[i]);
      }
    }
    const std::vector<ge::Format> formats(types.size(), ge::FORMAT_ND);
    for (const char* input : Op::kSpec.inputs) {
      Input(input).ParamType(ops::REQUIRED).DataType(types).Format(formats);
    }
    Output(Op::kSpec.output).ParamType(ops::REQUIRED).DataType(types).Format(formats);
    Attr(kSemanticsAttribute).AttrType(ops::OPTIONAL).String(kSemanticsNames[0]);
    Attr(kWitnessAttribute).AttrType(ops::OPTIONAL).Bool(false);
    Attr(kBuildAttribute).AttrType(ops::OPTIONAL).String(build_id);
    SetInferShape(InferOutputShape)
        .SetInferShapeRange(InferOutputRange)
        .SetInferDataType(InferOutputType);

    // One name covers the 950PR and the 950DT.
    ops::OpAICoreConfig config("ascend950");
    config.DynamicShapeSupportFlag(true).DynamicRankSupportFlag(true).PrecisionReduceFlag(
        kFollowsPrecision);
    // Without this flag GE compiles the kernel anew for each static shape, and training would not
    // run the binary that `samebits check` tried. Setting the flag drops the default core type.
    config.ExtendCfgInfo("jitCompile.flag", "static_false,dynamic_false")
        .ExtendCfgInfo("coreType.value", "AiCore");
    AICore().SetTiling(Tile).AddConfig("ascend950", config);
  }

 private:
  static ge::graphStatus InferOutputShape(gert::InferShapeContext* context) {
    const bool ok = Succeeds("shape inference", context->GetNodeName(), [&] {
      const Shape dims =
          InferShape(Op::kSpec.shapes, FromGe(Required(context->GetInputShape(0), "input shape")),
                     FromGe(Required(context->GetInputShape(1), "input shape")));
      ToGe(dims, Required(context->GetOutputShape(0), "output shape"));
    });
    return ok ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
  }

  static ge::graphStatus InferOutputRange(gert::InferShapeRangeContext* context) {
    const bool ok = Succeeds("range inference", context->GetNodeName(), [&] {
      const ShapeRange range =
          InferRange(Op::kSpec.shapes, FromGe(Required(context->GetInputShapeRange(0), "range")),
                     FromGe(Required(context->GetInputShapeRange(1), "range")));
      gert::Range<gert::Shape>& output = Required(context->GetOutputShapeRange(0), "output range");
      ToGe(range.least, Required(output.GetMin(), "least shape"));
      ToGe(range.most, Required(output.GetMax(), "largest shape"));
    });
    return ok ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
  }

  static ge::graphStatus InferOutputType(gert::InferDataTypeContext* context) {
    const ge::DataType type = context->GetInputDataType(0);
    const bool ok = Succeeds("type inference", context->GetNodeName(),
                             [&] { RequireOwnType(Op::kSpec, FromGe(type)); });
    return ok ? context->SetOutputDataType(0, type) : ge::GRAPH_FAILED;
  }

  static ge::graphStatus Tile(gert::TilingContext* context) {
    const bool ok = Succeeds("tiling", context->GetNodeName(), [&] {
      ShapedNode node{};
      for (uint32_t i = 0; i < kInputs; ++i) {
        node.shapes[i] = FromGe(Required(context->GetInputShape(i), "shape").GetStorageShape());
        node.dtypes[i] = FromGe(Required(context->GetInputDesc(i), "type").GetDataType());
      }
      const gert::RuntimeAttrs& attributes = Required(context->GetAttrs(), "attributes");
      node.semantics = &Required(attributes.GetStr(kSemanticsIndex), kSemanticsAttribute);
      node.witness = Required(attributes.GetBool(kWitnessIndex), kWitnessAttribute);

      const auto [key, plan] = TileNode(Op::kSpec, node, AskPlatform(*context));
      // GE copies as many bytes as the type that is asked for has.
      if (plan.path < kFlatPaths) {
        Required(context->GetTilingData<FlatPlan>(), "room for the plan") = plan.flat;
      } else {
        Required(context->GetTilingData<BroadcastPlan>(), "room for the plan") = plan.broadcast;
      }
      context->SetTilingKey(key);
      context->SetBlockDim(plan.cores);
      Required(context->GetWorkspaceSizes(1), "workspace list") = 0;
    });
    return ok ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
  }
};

}  // namespace samebits::cann

#endif  // KERNELS_CANN_GE_DEFINITION_H_
