// Taking the place of a virtual function of TensorFlow's, for every object of a class.
#ifndef TF_OPS_VIRTUAL_SLOTS_H_
#define TF_OPS_VIRTUAL_SLOTS_H_

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstring>

namespace samebits_tf {

// The place of that function in the object's table of virtual functions. On x86-64 and on Arm, an
// object begins with that table's address, and a pointer to a virtual function with its offset
// there.
template <typename Member>
void** SlotOf(const void* object, Member member) {
  size_t offset = 0;
  std::memcpy(&offset, &member, sizeof(offset));
  const size_t index = offset / sizeof(void*);  // That drops the 1 that x86-64 adds.
  return *static_cast<void** const*>(object) + index;
}

struct Redirection {
  void** slot;
  void* original;
  const Redirection* next;
};

inline std::atomic<const Redirection*>& Redirections() {
  static std::atomic<const Redirection*> latest{nullptr};
  return latest;
}

// `ours` takes the object and then the function's own arguments. Returns whether that worked.
template <typename Function>
bool Redirect(void** slot, Function* ours) {
  void* const original = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
  if (original == reinterpret_cast<void*>(ours)) {
    return true;
  }
  // The page stays writable, because it may hold TensorFlow's variables too.
  char* const bytes = reinterpret_cast<char*>(slot);
  char* const page = bytes - reinterpret_cast<uintptr_t>(bytes) % getpagesize();
  if (mprotect(page, getpagesize(), PROT_READ | PROT_WRITE) != 0) {
    return false;
  }
  auto* const one = new Redirection{slot, original, Redirections()};
  while (!Redirections().compare_exchange_weak(one->next, one)) {
  }
  __atomic_store_n(slot, reinterpret_cast<void*>(ours), __ATOMIC_RELEASE);
  return true;
}

// TensorFlow's own function, whether or not it was redirected.
template <typename Function>
Function* Original(void** slot) {
  void* function = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
  for (const Redirection* one = Redirections(); one != nullptr; one = one->next) {
    function = one->slot == slot ? one->original : function;
  }
  return reinterpret_cast<Function*>(function);
}

}  // namespace samebits_tf

#endif  // TF_OPS_VIRTUAL_SLOTS_H_
