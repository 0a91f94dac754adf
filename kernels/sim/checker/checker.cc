#include "kernels/sim/checker/checker.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "kernels/sim/checker/violation.h"

namespace samebits::sim {
namespace {

constexpr int64_t kMaxGlobalStride = (int64_t{1} << 40) - 1;

void RequireRange(const char* name, int64_t value, int64_t lowest, int64_t highest, Site site) {
  if (value < lowest || value > highest) {
    throw Violation("parameter-range", site,
                    std::string(name) + " is " + std::to_string(value) + ", not in " +
                        std::to_string(lowest) + " to " + std::to_string(highest));
  }
}

void CheckParameters(const Transfer& transfer, Site site) {
  RequireRange("blockCount", transfer.block_count, 0, 4095, site);
  RequireRange("blockLen", transfer.block_bytes, 0, (1 << 21) - 1, site);
  RequireRange("the gap in the unified buffer", transfer.local_gap_blocks, 0, 65535, site);
  RequireRange("the gap in global memory", transfer.global_gap_bytes,
               transfer.is_store ? 0 : -int64_t{transfer.block_bytes}, kMaxGlobalStride, site);
  if (transfer.block_bytes % transfer.ends.element_bytes != 0) {
    throw Violation("parameter-range", site,
                    "blockLen " + std::to_string(transfer.block_bytes) +
                        " is not a multiple of the element size");
  }
}

Span HostSpan(const uint8_t* begin, uint64_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(begin);
  return {address, address + bytes};
}

}  // namespace

Site Checker::FirstUse(uint32_t core, Unknown unknown) const {
  return first_uses_.at(core)[static_cast<size_t>(unknown)].value_or(Site{"the kernel's entry", 0});
}

bool Checker::HasMet(Unknown unknown) const {
  return std::any_of(first_uses_.begin(), first_uses_.end(), [&](const auto& uses) {
    return uses[static_cast<size_t>(unknown)].has_value();
  });
}

bool Checker::Guess(Unknown unknown, Site site) {
  std::optional<Site>& first_use = first_uses_.back()[static_cast<size_t>(unknown)];
  if (!first_use) {
    first_use = site;
  }
  return Guessed(unknown);
}

void Checker::OnCoreStart() {
  core_.emplace();
  first_uses_.emplace_back();
  current_core.saturates = Guessed(Unknown::kSaturationDefault);
}

void Checker::OnCoreEnd() {
  core_->order.CheckExit();
  if (current_core.saturates != Guessed(Unknown::kSaturationDefault)) {
    throw Violation("core-state", core_->last_site,
                    "CTRL bit 48 is not restored after this, and the next kernel inherits it");
  }
}

Operation Checker::Issue(Pipe pipe, Site site) {
  if (!core_->state_was_reset) {
    throw Violation("core-state", site,
                    "InitSocState must come first: the last kernel's modes are still set");
  }
  core_->last_site = site;
  return core_->order.Issue(pipe, site);
}

void Checker::OnLocalTensor(Span span, Site site) {
  core_->local.Declare(span, site);
  const uint64_t begin = core_->fresh_up_to;
  if (span.end > begin) {
    std::memset(current_core.ub + begin, Guess(Unknown::kFreshBuffer, site) ? 0xFF : 0,
                span.end - begin);
    std::memset(current_core.uninitialized + begin, 0xFF, span.end - begin);
    core_->fresh_up_to = span.end;
  }
}

void Checker::OnTransfer(const Transfer& transfer, Site site) {
  CheckParameters(transfer, site);
  if (transfer.block_bytes == 0) {
    return;
  }
  const Endpoints& ends = transfer.ends;
  const Operation operation = Issue(transfer.is_store ? Pipe::kStore : Pipe::kLoad, site);
  for (uint32_t block = 0; block < transfer.block_count; ++block) {
    const uint64_t local = transfer.LocalAt(block);
    const Span global = HostSpan(transfer.GlobalAt(block), transfer.block_bytes);
    core_->local.Transfer({local, local + transfer.PaddedBytes()}, ends.local_tensor, operation);
    if (!transfer.is_store) {
      global_.Read(global, ends.global_tensor, operation, core_->order);
      continue;
    }
    global_.Write(global, ends.global_tensor, operation, core_->order);
    const uint8_t* shadow = current_core.uninitialized + local;
    const uint8_t* end = shadow + transfer.block_bytes;
    const uint8_t* first = std::find_if(shadow, end, [](uint8_t bits) { return bits != 0; });
    if (first != end) {
      const uint64_t address = local + static_cast<uint64_t>(first - shadow);
      throw Violation("uninitialized", site,
                      "byte " + std::to_string(address) +
                          " of the unified buffer reaches the output, but comes from padding, a "
                          "fresh buffer or a fresh register");
    }
  }
  Move(transfer);
  const uint64_t padding = transfer.PaddedBytes() - transfer.block_bytes;
  for (uint32_t block = 0; !transfer.is_store && block < transfer.block_count; ++block) {
    const uint64_t end = transfer.LocalAt(block) + transfer.block_bytes;
    std::memset(current_core.uninitialized + transfer.LocalAt(block), 0, transfer.block_bytes);
    std::memset(current_core.uninitialized + end, 0xFF, padding);
    if (padding != 0 && Guess(Unknown::kPadding, site)) {
      std::memset(current_core.ub + end, 0xFF, padding);
    }
  }
}

void Checker::OnNdTransfer(const NdTransfer& transfer, Site site) {
  if (!core_->nd_cache_is_fresh) {
    throw Violation("core-state", site, "NdDmaDci must come first, or this may read stale data");
  }
  for (uint32_t axis = 0; axis < NdTransfer::kAxes; ++axis) {
    RequireRange("loopSize", transfer.sizes[axis], 0, (1 << 20) - 1, site);
    RequireRange("loopDstStride", transfer.local_strides[axis], 0, (1 << 20) - 1, site);
    RequireRange("loopSrcStride", static_cast<int64_t>(transfer.global_strides[axis]), 0,
                 kMaxGlobalStride, site);
  }
  if (transfer.Elements() == 0) {
    return;
  }
  const Endpoints& ends = transfer.ends;
  const Operation operation = Issue(Pipe::kLoad, site);
  core_->local.Transfer({ends.local, ends.local + transfer.Reach(transfer.local_strides)},
                        ends.local_tensor, operation);
  global_.Read(HostSpan(ends.global, transfer.Reach(transfer.global_strides)), ends.global_tensor,
               operation, core_->order);
  Move(transfer);
  ForEachElement(transfer, [&](uint64_t /*global*/, uint64_t local) {
    std::memset(current_core.uninitialized + ends.local + local, 0, ends.element_bytes);
  });
}

bool Checker::OnVectorCall(const VectorCall& call) {
  core_->in_vector_function = true;
  core_->vector_operation.reset();
  core_->local.EnterVectorFunction(call);
  return true;
}

void Checker::OnInstruction(Instruction /*instruction*/, Site site) {
  if (!core_->in_vector_function) {
    throw Violation("core-state", site, "a register instruction runs outside asc_vf_call");
  }
}

void Checker::OnVectorAccess(const VectorAccess& access, Site site) {
  Operation operation =
      core_->vector_operation ? *core_->vector_operation : Issue(Pipe::kVector, site);
  operation.site = site;
  core_->vector_operation = operation;
  core_->local.Access(access, operation);
}

void Checker::OnUninitializedIndex(Site site) {
  throw Violation("uninitialized", site, "Gather uses an index that was never written");
}

}  // namespace samebits::sim
