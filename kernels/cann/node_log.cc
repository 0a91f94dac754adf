#include "kernels/cann/node_log.h"

#include <cstdlib>
#include <fstream>

namespace samebits::cann {

// One write for each line, so that threads and ranks can share the file.
void Log(const char* kind, const OpSpec& spec, const std::string& text) {
  if (const char* path = std::getenv(kNodeLogVariable)) {
    std::ofstream(path, std::ios::app) << std::string(kind) + ' ' + spec.name + ' ' + text + '\n';
  }
}

}  // namespace samebits::cann
