// Between global memory and the unified buffer. Transfers take effect in program order.
#ifndef KERNELS_SIM_ASCENDC_TRANSFERS_H_
#define KERNELS_SIM_ASCENDC_TRANSFERS_H_

#include "kernels/sim/ascendc/tensors.h"

namespace samebits::sim {
inline namespace SAMEBITS_SIM_TARGET {

inline void Submit(const Transfer& transfer, Site site) {
  if constexpr (kObserved) {
    current_core.observer->OnTransfer(transfer, site);
  } else if (current_core.forwarding != nullptr) {
    current_core.forwarding->Submit(transfer);
  } else {
    Move(transfer);
  }
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace samebits::sim

namespace AscendC {
inline namespace SAMEBITS_SIM_TARGET {

struct DataCopyExtParams {
  DataCopyExtParams() = default;
  DataCopyExtParams(uint16_t count, uint32_t len, int64_t srcStrideIn, int64_t dstStrideIn,
                    uint32_t rsvIn)
      : blockCount(count),
        blockLen(len),
        srcStride(srcStrideIn),
        dstStride(dstStrideIn),
        rsv(rsvIn) {}

  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  int64_t srcStride = 0;
  int64_t dstStride = 0;
  uint32_t rsv = 0;
};

// Only the default is simulated: no padding of the kernel's own choosing.
template <typename T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams() = default;
};

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& /*padParams*/,
                 sim::Site site = {}) {
  sim::Submit({TensorInternals::Between(src, dst), false, params.blockCount, params.blockLen,
               params.srcStride, params.dstStride},
              site);
}

template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, sim::Site site = {}) {
  sim::Submit({TensorInternals::Between(dst, src), true, params.blockCount, params.blockLen,
               params.dstStride, params.srcStride},
              site);
}

// Both plain forms round the length down to 32 bytes.
template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count,
              sim::Site site = {}) {
  const auto bytes =
      static_cast<uint32_t>(count * sizeof(T) / sim::kDataBlockBytes * sim::kDataBlockBytes);
  DataCopyPad(dst, src, DataCopyExtParams(1, bytes, 0, 0, 0), {}, site);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count,
              sim::Site site = {}) {
  const auto bytes =
      static_cast<uint32_t>(count * sizeof(T) / sim::kDataBlockBytes * sim::kDataBlockBytes);
  DataCopyPad(dst, src, DataCopyExtParams(1, bytes, 0, 0, 0), site);
}

// Without the vendor's two padding arrays, which are not simulated.
template <uint8_t dim>
struct NdDmaLoopInfo {
  static_assert(dim >= 1 && dim <= sim::NdTransfer::kAxes, "NDDMA has 1 to 5 axes");
  uint64_t loopSrcStride[dim] = {0};
  uint32_t loopDstStride[dim] = {0};
  uint32_t loopSize[dim] = {0};
};

template <typename T, uint8_t dim>
struct NdDmaParams {
  NdDmaLoopInfo<dim> loopInfo;
  T constantValue;
};

inline void NdDmaDci() {
  if constexpr (sim::kObserved) {
    sim::current_core.observer->OnNdCacheRefresh();
  }
}

template <typename T, uint8_t dim>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
              const NdDmaParams<T, dim>& params, sim::Site site = {}) {
  sim::NdTransfer transfer{TensorInternals::Between(src, dst), {1, 1, 1, 1, 1}, {}, {}};
  for (uint8_t axis = 0; axis < dim; ++axis) {
    transfer.sizes[axis] = params.loopInfo.loopSize[axis];
    transfer.global_strides[axis] = params.loopInfo.loopSrcStride[axis];
    transfer.local_strides[axis] = params.loopInfo.loopDstStride[axis];
  }
  if constexpr (sim::kObserved) {
    sim::current_core.observer->OnNdTransfer(transfer, site);
  } else {
    if (sim::Forwarding* forwarding = sim::current_core.forwarding) {
      forwarding->RunDeferred();
      forwarding->Forget(transfer.ends.local_tensor);
    }
    sim::Move(transfer);
  }
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace AscendC

#endif  // KERNELS_SIM_ASCENDC_TRANSFERS_H_
