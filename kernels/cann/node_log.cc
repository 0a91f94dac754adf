#include "kernels/cann/node_log.h"

#include <cstdlib>

#include "kernels/events/log.h"

namespace samebits::cann {

void Log(const char* kind, const OpSpec& spec, const std::string& text) {
  if (const char* folder = std::getenv(events::kFolderVariable)) {
    const std::string fields = std::string("\"") + kind + "\", \"" + spec.name + '"';
    events::Append(folder, "Placed", fields.c_str(), text.c_str());
  }
}

}  // namespace samebits::cann
