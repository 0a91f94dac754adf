// The trails of this process's tensors. A trail belongs to a tensor's memory, so it goes wherever
// that goes: into functions and loops, onto a tape, into a variable, and through Python.
#ifndef TF_OPS_TRAIL_TABLE_H_
#define TF_OPS_TRAIL_TABLE_H_

#include <memory>
#include <string>
#include <utility>

#include "tf_ops/kernel.h"
#include "tf_ops/trail.h"

namespace samebits_tf {

using TrailPointer = std::shared_ptr<const Trail>;

bool HasTrails();

// Null if the tensor is finite, or if no kernel was seen to give it.
TrailPointer TrailOf(const tf::Tensor& tensor);

// Null removes the trail.
void SetTrail(const tf::Tensor& tensor, TrailPointer trail);

// Stands for the trail of a tensor that nobody could look at yet.
const TrailPointer& Unexamined();

// Of all that was written into a TensorArray of TensorFlow 1, by its name.
TrailPointer TrailOfArray(const std::string& name);
void SetTrailOfArray(const std::string& name, TrailPointer trail);

void ForgetTrails();

// Tells Python of a source, and again when no trail has it any more. A kernel gets the same source
// for the same `detail` until Python has looked, so that a loop does not tell of it without end.
Source SourceAt(const void* kernel, const std::string& op, const std::string& detail,
                const std::string& node);

}  // namespace samebits_tf

#endif  // TF_OPS_TRAIL_TABLE_H_
