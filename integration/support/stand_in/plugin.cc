// Takes the place of kernels/cann/ge/ for the stand-in adapter: the package's own parsing and
// inference behind a C interface.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>

#include "kernels/cann/choices.h"
#include "kernels/cann/inference.h"
#include "kernels/cann/narrowing.h"
#include "kernels/cann/node.h"
#include "kernels/cann/parsing.h"

extern "C" bool StandInClaims(int op, const char* type) {
  const std::vector<std::string> types = samebits::cann::ClaimedTypes(op);
  return std::find(types.begin(), types.end(), type) != types.end();
}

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

// How many Casts are left round a float32 node under mixed precision. `neighbours` has a letter
// for each input and then each user: h for one that computes in that 16-bit type.
extern "C" int StandInCasts(int op, const char* name, int dtype, const char* neighbours) {
  samebits::cann::CastsRoundNode casts;
  int count = 0;
  for (const char* one = neighbours; *one != '\0'; ++one) {
    auto& side = casts.inputs.size() < 2 ? casts.inputs : casts.users;
    side.push_back(*one == 'h' ? std::optional(static_cast<samebits::DType>(dtype)) : std::nullopt);
    count += *one == 'h' ? 1 : 0;
  }
  const bool narrows = NarrowType(samebits::Ops::kSpecs[op], name, casts).has_value();
  return narrows || samebits::cann::kFollowsPrecision ? 0 : count;
}

// What GE's type inference does with a node that no pass has given to the built-in op.
extern "C" void StandInInferLackingType(int op, std::string* message) {
  try {
    samebits::cann::RequireOwnType(samebits::Ops::kSpecs[op], std::nullopt);
  } catch (const std::exception& error) {
    *message = error.what();
  }
}

// As GE does: by the op's range inference if it has one, or else by its shape inference at each
// end.
extern "C" bool StandInInferRange(int op, size_t x_rank, const int64_t* x_least,
                                  const int64_t* x_most, size_t y_rank, const int64_t* y_least,
                                  const int64_t* y_most) {
  const samebits::ShapeRule rule = samebits::Ops::kSpecs[op].shapes;
  const samebits::cann::ShapeRange x{{x_least, x_least + x_rank}, {x_most, x_most + x_rank}};
  const samebits::cann::ShapeRange y{{y_least, y_least + y_rank}, {y_most, y_most + y_rank}};
  try {
#ifdef DEFINITION_INFERS_RANGES
    samebits::cann::InferRange(rule, x, y);
#else
    samebits::cann::InferShape(rule, x.least, y.least);
    samebits::cann::InferShape(rule, x.most, y.most);
#endif
    return true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return false;
  }
}

extern "C" const char* StandInWitnessMark() { return samebits::cann::kWitnessMark; }
