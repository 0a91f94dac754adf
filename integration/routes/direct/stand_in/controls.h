// What a test may ask of the stand-in for ACL, beyond ACL's own functions.
#ifndef INTEGRATION_ROUTES_DIRECT_STAND_IN_CONTROLS_H_
#define INTEGRATION_ROUTES_DIRECT_STAND_IN_CONTROLS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace stand_in {

struct Settings {
  // $STAND_IN_SOC replaces the name, and "crash" there makes aclInit crash.
  std::string soc_name = "Ascend950 stand-in (the simulator, not an NPU)";
  uint32_t devices = 2;
  int64_t vector_cores = 56;  // not the simulator's default, so that asking shows
  int64_t ub_bytes = 221184;
  int64_t l2_bytes = 112U << 20U;
  uint64_t memory_bytes = uint64_t{4} << 30U;
  bool drops_launches = false;
  bool hangs = false;
  int64_t fail_in = 0;  // n > 0: the nth call from now fails
};

struct Log {
  std::map<std::string, int> calls;
  std::string failed_call;
  uint32_t last_cores = 0;
  int32_t last_device = -1;
};

// Only while no other thread is in ACL.
Settings& TheSettings();
Log& TheLog();

// How many of each resource are held, without the zeros.
std::map<std::string, int> Held();

// Forgets everything, as a new process would.
void Reset();

// What `<<<cores, dynamic_ub, stream>>>` does. The kernel gets the tensors as host addresses.
using Kernel = std::function<void(const std::vector<uint8_t*>& tensors)>;
void Enqueue(uint32_t cores, uint32_t dynamic_ub, void* stream,
             const std::vector<uint8_t*>& tensors, uint64_t ub_bytes, Kernel kernel);

}  // namespace stand_in
#pragma GCC visibility pop

#endif  // INTEGRATION_ROUTES_DIRECT_STAND_IN_CONTROLS_H_
