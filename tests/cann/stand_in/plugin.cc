// Takes the place of kernels/cann/ge/ for the stand-in adapter: the package's own parsing
// behind a C interface.
#include <cstdio>
#include <exception>

#include "kernels/cann/node.h"
#include "kernels/cann/parsing.h"

// The number of the rule set, or -1 for the built-in op, or -2 for an error.
extern "C" int StandInParse(int op, const char* name, int dtype, const char* semantics) {
  samebits::cann::TfNode node{name, {}, {}};
  if (dtype >= 0) {
    node.dtype = static_cast<samebits::DType>(dtype);
  }
  if (semantics != nullptr) {
    node.semantics = semantics;
  }
  try {
    const auto parsed = samebits::cann::ParseNode(samebits::Ops::kSpecs[op], node);
    return parsed ? static_cast<int>(*parsed) : -1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return -2;
  }
}

extern "C" const char* StandInWitnessMark() { return samebits::cann::kWitnessMark; }
