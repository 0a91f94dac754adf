#include "kernels/cann/inference.h"

namespace samebits::cann {

Shape InferShape(ShapeRule rule, const Shape& x, const Shape& y) {
  Shape unknown{kUnknownRank};
  if (x != unknown && y != unknown) {
    return OutputShape(rule, x, y);
  }
  if (rule == ShapeRule::kBroadcast) {
    return unknown;
  }
  return x;
}

}  // namespace samebits::cann
