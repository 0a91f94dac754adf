// What CANN 9 declares in ge/ge_api.h, and torch-npu's older copy of that header lacks.
#ifndef INTEGRATION_EXAMPLES_GE_GRAPH_NEWER_CALLS_H_
#define INTEGRATION_EXAMPLES_GE_GRAPH_NEWER_CALLS_H_

// Includes nothing, so that the example must include all that it needs.
namespace ge {

class AscendString;

AscendString GEGetErrorMsgV2();

}  // namespace ge

#endif  // INTEGRATION_EXAMPLES_GE_GRAPH_NEWER_CALLS_H_
