// Prepares each graph of a Session that samebits sent to the NPU, whose program knows none of the
// adapter's limits. python/samebits/routes/adapter/variables.py says when such a graph is built.
#ifndef TF_OPS_UNPORTED_H_
#define TF_OPS_UNPORTED_H_

namespace samebits_tf {

// The adapter leaves a node with this attribute on the host, and with it every node that takes a
// reference or a handle from that node.
constexpr char kHostMark[] = "_without_npu_compile";
// This attribute marks every node of a run that samebits keeps on the host as a whole.
constexpr char kWholeRunMark[] = "_samebits_whole_run";

// Is given the listing of a graph, and returns whether the graph may run.
using Judge = bool (*)(const char* listing);

// Returns the judge that Python has set for the graph that this thread is building, and clears it.
// Null for any other Session's graph.
Judge TakeJudge();

}  // namespace samebits_tf

#endif  // TF_OPS_UNPORTED_H_
