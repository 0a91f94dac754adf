// Shape inference in GE's terms, which add an unknown rank to the shape rules.
#ifndef KERNELS_CANN_INFERENCE_H_
#define KERNELS_CANN_INFERENCE_H_

#include <cstdint>

#include "kernels/tiling/shapes.h"

namespace samebits::cann {

// GE writes a shape of unknown rank as this one dimension.
constexpr int64_t kUnknownRank = -2;

// Throws std::invalid_argument, naming both shapes, if they cannot fit.
Shape InferShape(ShapeRule rule, const Shape& x, const Shape& y);

}  // namespace samebits::cann

#endif  // KERNELS_CANN_INFERENCE_H_
