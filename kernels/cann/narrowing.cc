#include "kernels/cann/narrowing.h"

#include <algorithm>

#include "kernels/cann/choices.h"
#include "kernels/cann/node_log.h"

namespace samebits::cann {

std::optional<DType> NarrowType(const OpSpec& spec, const std::string& name,
                                const CastsRoundNode& casts) {
  for (const DType type : {DType::kFloat16, DType::kBfloat16}) {
    const auto count = [type](const std::vector<std::optional<DType>>& side) {
      return static_cast<size_t>(std::count(side.begin(), side.end(), type));
    };
    const bool suits_the_users =
        count(casts.users) == casts.users.size() || (spec.is_gate && casts.has_a_cast_to_spare);
    if (count(casts.inputs) == casts.inputs.size() && suits_the_users && !casts.users.empty() &&
        HasType(spec, type)) {
      return type;
    }
    if (count(casts.inputs) + count(casts.users) != 0 && !kFollowsPrecision) {
      Log("kept", spec, name);
      break;
    }
  }
  return std::nullopt;
}

}  // namespace samebits::cann
