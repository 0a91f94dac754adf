#include "kernels/cann/narrowing.h"

#include <algorithm>

#include "kernels/cann/choices.h"
#include "kernels/cann/node_log.h"

namespace samebits::cann {

std::optional<DType> NarrowType(const OpSpec& spec, const std::string& name,
                                const CastsRoundNode& casts) {
  std::vector<std::optional<DType>> all = casts.inputs;
  all.insert(all.end(), casts.users.begin(), casts.users.end());
  for (const DType type : {DType::kFloat16, DType::kBfloat16}) {
    const auto count = static_cast<size_t>(std::count(all.begin(), all.end(), type));
    if (count == all.size() && !casts.users.empty() && HasType(spec, type)) {
      return type;
    }
    if (count != 0 && !kFollowsPrecision) {
      Log("kept", spec, name);
      break;
    }
  }
  return std::nullopt;
}

}  // namespace samebits::cann
