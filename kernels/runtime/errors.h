// C++ exceptions end here: the C interface returns a status and a message.
#ifndef KERNELS_RUNTIME_ERRORS_H_
#define KERNELS_RUNTIME_ERRORS_H_

#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>

#include "kernels/runtime/samebits.h"

namespace samebits {

// For the statuses that no standard exception stands for.
class Failure : public std::runtime_error {
 public:
  Failure(SamebitsStatus status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  SamebitsStatus status() const { return status_; }

 private:
  SamebitsStatus status_;
};

template <typename Body>
int ReportErrors(SamebitsError* error, const Body& body) noexcept {
  const auto report = [error](SamebitsStatus status, const char* message) {
    if (error != nullptr) {
      std::snprintf(error->message, sizeof(error->message), "%s", message);
    }
    return status;
  };
  try {
    body();
    return SAMEBITS_OK;
  } catch (const Failure& failure) {
    return report(failure.status(), failure.what());
  } catch (const std::invalid_argument& problem) {
    return report(SAMEBITS_INVALID_ARGUMENT, problem.what());
  } catch (const std::bad_alloc&) {
    return report(SAMEBITS_OUT_OF_MEMORY, "The host is out of memory.");
  } catch (const std::exception& problem) {
    return report(SAMEBITS_KERNEL_FAILURE, problem.what());
  }
}

}  // namespace samebits

#endif  // KERNELS_RUNTIME_ERRORS_H_
