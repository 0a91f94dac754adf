// GlobalTensor and LocalTensor.
#ifndef KERNELS_SIM_ASCENDC_TENSORS_H_
#define KERNELS_SIM_ASCENDC_TENSORS_H_

#include "kernels/sim/ascendc/target.h"

namespace AscendC {
inline namespace SAMEBITS_SIM_TARGET {

enum class TPosition : uint8_t { VECIN, VECOUT, VECCALC };  // all three are the unified buffer
enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };

template <typename T>
class GlobalTensor {
 public:
  void SetGlobalBuffer(__gm__ T* buffer) {
    address_ = reinterpret_cast<uint8_t*>(buffer);
    span_ = {0, UINT64_MAX};
    bypass_l2_ = false;
  }

  void SetGlobalBuffer(__gm__ T* buffer, uint64_t bufferSize) {
    SetGlobalBuffer(buffer);
    const auto begin = reinterpret_cast<uintptr_t>(buffer);
    span_ = {begin, begin + bufferSize * sizeof(T)};
  }

  void SetL2CacheHint(CacheMode mode) { bypass_l2_ = mode == CacheMode::CACHE_MODE_DISABLE; }

  GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor rest = *this;
    rest.address_ += offset * sizeof(T);
    return rest;
  }

 private:
  friend struct TensorInternals;
  uint8_t* address_ = nullptr;
  sim::Span span_{};
  bool bypass_l2_ = false;
};

template <typename T>
class LocalTensor {
 public:
  LocalTensor(TPosition /*pos*/, uint32_t addr, uint32_t tileSize, sim::Site site = {})
      : address_(addr), span_{addr, addr + uint64_t{tileSize} * sizeof(T)} {
    if constexpr (sim::kObserved) {
      sim::current_core.observer->OnLocalTensor(span_, site);
    }
  }

  // The kernel casts this to a __ubuf__ pointer, so here it is a host address.
  uint64_t GetPhyAddr() const {
    return reinterpret_cast<uintptr_t>(sim::current_core.ub) + address_;
  }

  LocalTensor operator[](uint32_t offset) const {
    LocalTensor rest = *this;
    rest.address_ += uint64_t{offset} * sizeof(T);
    return rest;
  }

 private:
  friend struct TensorInternals;
  uint64_t address_;
  sim::Span span_;
};

struct TensorInternals {
  template <typename T>
  static sim::Endpoints Between(const GlobalTensor<T>& global, const LocalTensor<T>& local) {
    return {global.address_, global.span_, local.address_,
            local.span_,     sizeof(T),    global.bypass_l2_};
  }
};

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace AscendC

#endif  // KERNELS_SIM_ASCENDC_TENSORS_H_
