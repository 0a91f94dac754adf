#include "kernels/tiling/tiling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "kernels/tiling/layout.h"

namespace samebits {
namespace {

constexpr uint64_t kMinUbBytes = 16384;
// In cycles and bytes a cycle, from the vendor's timings in docs/internals/timing-model.md.
constexpr double kLaunchCyclesPerCore = 25;
constexpr double kTransferRate = 128;
constexpr double kL2Rate = 3150;
// Cores also wait on latency, so keeping L2 busy takes this many times the cores that the rates
// alone suggest.
constexpr double kSaturationMargin = 1.4;
// Each so many bytes of output get a core in any case. Its launch then costs under 1%, and guards
// against the rates above being wrong.
constexpr uint64_t kBytesThatEarnACore = 1 << 20;

// What padded rows and gathering add to a register, roughly.
constexpr double kBroadcastCycles = 1.5;

// Time is launch * cores + work / cores, which is least at the square root. A fraction under 0.3 of
// a core does not pay for another. And once L2 is the limit, further cores add only their launch.
uint64_t UsefulCores(uint64_t input_bytes, uint64_t output_bytes, double register_cycles,
                     const Chip& chip) {
  const auto read = static_cast<double>(input_bytes);
  const auto written = static_cast<double>(output_bytes);
  const double work =
      std::max(std::max(read, written) / kTransferRate, written / kRegisterBytes * register_cycles);
  const double saturating = kSaturationMargin * kL2Rate * work / std::max(read + written, 1.0);
  const double cores = std::clamp(std::sqrt(work / kLaunchCyclesPerCore) - 0.3, 0.0, saturating);
  return std::clamp<uint64_t>(
      std::max(static_cast<uint64_t>(std::ceil(cores)), output_bytes / kBytesThatEarnACore), 1,
      chip.vector_cores);
}

// Nothing overlaps the last tile's vector work and store, so tiles should be short. But a tile that
// waits for a free slot meets memory's latency again, unless those in flight are long enough.
uint64_t TilesForOverlap(uint64_t share_bytes) {
  const uint64_t all_in_flight = std::clamp<uint64_t>(share_bytes / 4096, 1, kSlots);
  return std::max(all_in_flight, std::min<uint64_t>(share_bytes / 11264, 32));
}

// Cuts each run into equal tiles of at most `longest` slices, about equally many for each core.
//
// For [3, 1] by [100000] in float32, there are 3 runs of 100,000 one-element slices, and 35 useful
// cores. A core's share is 8,572 slices, which overlap best as 6 tiles. 35 * 6 tiles are 70 pieces
// of each run, of 1,429 slices; rounded up to the granule of 128, that is 1,536. So a run has 66
// tiles, and there are 198. Some core must take 6, so 33 cores suffice.
Plan Cut(const Layout& layout, uint64_t longest, uint64_t useful_cores, const Chip& chip) {
  const uint64_t run = layout.run_slices();
  const uint64_t runs = layout.runs();
  const auto aligns = [&](uint64_t slices) { return slices >= 4 * layout.granule(); };
  longest -= aligns(longest) ? longest % layout.granule() : 0;

  const uint64_t share = CeilDiv(runs * run, useful_cores);
  const uint64_t tiles_per_core =
      std::max(TilesForOverlap(share * layout.slice_bytes()), CeilDiv(share, longest));
  const uint64_t pieces = std::min(CeilDiv(useful_cores * tiles_per_core, runs),
                                   chip.vector_cores * tiles_per_core / runs);
  uint64_t slices = CeilDiv(run, std::max(pieces, CeilDiv(run, longest)));
  slices = aligns(slices) ? std::min(run, RoundUp(slices, layout.granule())) : slices;

  Plan whole = layout.Place(slices);
  BroadcastPlan& plan = whole.broadcast;
  plan.runs = runs;
  plan.tiles_per_run = CeilDiv(run, slices);
  const uint64_t tiles = runs * plan.tiles_per_run;
  // Drop the cores that would not shorten the longest share.
  const uint64_t most = std::max(tiles_per_core, CeilDiv(tiles, chip.vector_cores));
  whole.cores = static_cast<uint32_t>(CeilDiv(tiles, std::min(most, CeilDiv(tiles, useful_cores))));
  plan.tiles_per_core = tiles / whole.cores;
  plan.cores_with_extra = static_cast<uint32_t>(tiles % whole.cores);
  return whole;
}

// If an input repeats from one run to the next, a core that crosses the runs loads it once.
void ChooseOrder(BroadcastPlan& plan) {
  for (const TensorPlan& input : plan.inputs) {
    if (plan.split_axis > 0 && (input.axes >> (plan.split_axis - 1) & 3U) == 0b10) {
      plan.across_runs = 1;
    }
  }
}

// Reading past L2 leaves more of it to the output, but is slower for data that was in L2 already.
// This is for the inputs that are read once, which are as large as the output.
//
// The vendor has timed that for inputs of twice the size of L2, and for none that are smaller.
std::array<uint8_t, kInputs> Bypassing(const std::array<uint64_t, kInputs>& input_bytes,
                                       uint64_t output_bytes, const Chip& chip) {
  const bool is_large =
      chip.l2_bytes != 0 && (input_bytes[0] + input_bytes[1]) / 2 >= chip.l2_bytes;
  return {is_large && input_bytes[0] == output_bytes, is_large && input_bytes[1] == output_bytes};
}

Plan PlanFlat(const MergedAxis& axis, uint32_t element_bytes, uint64_t cores, const Chip& chip) {
  const uint64_t bytes = axis.size * element_bytes;
  const uint64_t lines = std::max<uint64_t>(CeilDiv(bytes, kLineBytes), 1);
  const uint64_t share = CeilDiv(lines, cores);
  if (share > UINT32_MAX) {
    throw std::invalid_argument("The tensors are too large: a core takes at most 2 TiB of each.");
  }
  const uint64_t longest = std::min(kMaxTileBytes, chip.ub_bytes / (3 * kSlots)) / kLineBytes;
  const uint64_t tiles = std::max(TilesForOverlap(share * kLineBytes), CeilDiv(share, longest));

  const auto bypass =
      Bypassing({axis.present[0] ? bytes : 0, axis.present[1] ? bytes : 0}, bytes, chip);

  Plan plan{};
  plan.path = FindPath(0, axis.present[0] ? kStream : kPerRow, axis.present[1] ? kStream : kPerRow);
  plan.cores = static_cast<uint32_t>(CeilDiv(lines, share));
  plan.flat = {axis.size,
               static_cast<uint32_t>(share),
               static_cast<uint16_t>(CeilDiv(share, tiles)),
               {bypass[0], bypass[1]}};
  plan.ub_bytes = 3 * kSlots * plan.flat.tile_lines * kLineBytes;
  return plan;
}

Plan PlanBroadcast(std::vector<MergedAxis> axes, uint64_t elements, uint32_t element_bytes,
                   uint64_t cores, const Chip& chip) {
  // A slice must leave work for every core, and fit in every slot and two tables with padding.
  const uint64_t slice_bytes =
      std::min(kMaxTileBytes, chip.ub_bytes / (3 * kSlots + 2) - 2 * kRegisterBytes);
  const Layout layout(std::move(axes), element_bytes,
                      std::min(slice_bytes / element_bytes, CeilDiv(elements, cores)));
  Plan whole = Cut(layout, kMaxTileBytes / layout.slice_bytes(), cores, chip);
  BroadcastPlan& plan = whole.broadcast;
  while (whole.ub_bytes > chip.ub_bytes && plan.tile_slices > 1) {
    whole = Cut(layout, plan.tile_slices - CeilDiv(plan.tile_slices, 8), cores, chip);
  }
  ChooseOrder(plan);
  const auto bypass =
      Bypassing({plan.inputs[0].elements * element_bytes, plan.inputs[1].elements * element_bytes},
                elements * element_bytes, chip);
  plan.inputs[0].bypass_l2 = bypass[0];
  plan.inputs[1].bypass_l2 = bypass[1];
  return whole;
}

}  // namespace

Plan MakePlan(const Shape& x, const Shape& y, Work work, const Chip& chip) {
  const uint32_t element_bytes = work.element_bytes;
  if (element_bytes != 2 && element_bytes != 4) {
    throw std::invalid_argument("Elements must have 2 or 4 bytes, not " +
                                std::to_string(element_bytes) + ".");
  }
  if (chip.vector_cores == 0 || chip.ub_bytes < kMinUbBytes) {
    throw std::invalid_argument("The chip reports " + std::to_string(chip.vector_cores) +
                                " vector cores and " + std::to_string(chip.ub_bytes) +
                                " bytes of unified buffer; the kernels need 1 and " +
                                std::to_string(kMinUbBytes) + ".");
  }
  const uint64_t read = ElementCount(x) + ElementCount(y);
  const uint64_t elements = ElementCount(OutputShape(ShapeRule::kBroadcast, x, y));
  if (elements <= 1) {
    return PlanFlat({elements, {true, true}}, element_bytes, 1, chip);
  }
  std::vector<MergedAxis> axes = MergeAxes(x, y);
  const uint64_t cores =
      UsefulCores(read * element_bytes, elements * element_bytes,
                  work.register_cycles + (axes.size() == 1 ? 0 : kBroadcastCycles), chip);
  return axes.size() == 1 ? PlanFlat(axes[0], element_bytes, cores, chip)
                          : PlanBroadcast(std::move(axes), elements, element_bytes, cores, chip);
}

}  // namespace samebits
