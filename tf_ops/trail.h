// A tensor's trail says, for each NaN and infinity in it, where that began. An op hands the trails
// of its inputs on to its results. Nothing here knows TensorFlow.
#ifndef TF_OPS_TRAIL_H_
#define TF_OPS_TRAIL_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/runtime/samebits.h"

namespace samebits_tf {

// The node that made a NaN or an infinity, or brought it in, or beyond which it cannot be followed.
// Python knows the rest by this number.
using Source = std::shared_ptr<const uint64_t>;

// What is known of one element, or of several alike.
struct Mark {
  // The earliest first. There are several where values met, and we cannot tell which went on.
  std::vector<Source> sources;
  bool has_more = false;    // than we keep
  uint8_t kind = 0;         // as samebits_classify gives it
  bool is_overflow = true;  // whether every source is an overflow of float16
  bool is_given = true;     // whether every source is a constant or data, and not a computation

  // For a NaN that is the sum of two infinities, the positive one.
  std::shared_ptr<const Mark> positive_part;

  bool IsNan() const { return kind == SAMEBITS_NAN; }
  bool Covers(const Mark& other) const;  // whether it has all the other's sources
  void Add(const Mark& other);
  std::string AsJson() const;
};

struct Trail {
  std::vector<Mark> marks;
  // For each element: 0 if it is finite, and else 1 more than the place of its mark. It is empty
  // for a list, and for a count of equal elements that a NaN has lowered.
  std::vector<uint8_t> labels;
  bool begins_here = true;  // whether no mark came from an input

  // Whether each NaN and infinity in `classes` is one that this trail has in that place too.
  bool Has(const std::vector<uint8_t>& classes) const;
  // All its NaNs, or all its infinities. It has no sources if there are none.
  Mark Summary(bool of_nans) const;
};

using Dims = std::vector<int64_t>;

struct Trailed {
  std::shared_ptr<const Trail> trail;
  Dims dims;
};

// An elementwise op. The first two pass on each NaN and infinity, whatever the other operand is.
enum class Arithmetic : uint8_t { kSum, kPlain, kOther };

// Gives the mark of a NaN or an infinity that no input explains.
using NewMark = std::function<Mark(bool is_nan)>;

// For a result whose elements may depend on any of the inputs'. `classes` are as samebits_classify
// gives them, and `inputs` are those that are not finite.
Trail Mixed(std::vector<uint8_t> classes, const std::vector<Trailed>& inputs,
            const NewMark& new_mark);

// What a sum along that axis gets from the input. The axis stays, with a size of 1.
Trailed Summed(const Trailed& input, size_t axis);

// An input as a maximum or a softmax sees it, to which minus infinity is only a mask.
Trailed WithoutMasks(const Trailed& input);

// For a result whose elements depend only on the inputs' in their place, after broadcasting.
Trail Elementwise(std::vector<uint8_t> classes, const Dims& dims,
                  const std::vector<Trailed>& inputs, Arithmetic arithmetic,
                  const NewMark& new_mark);

// What reaches that element of an elementwise op's result.
Mark MarkAt(uint64_t element, const Dims& dims, const std::vector<Trailed>& inputs);

}  // namespace samebits_tf

#endif  // TF_OPS_TRAIL_H_
