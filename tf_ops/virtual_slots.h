// Taking the place of a virtual function of TensorFlow's, for a class or for one object.
#ifndef TF_OPS_VIRTUAL_SLOTS_H_
#define TF_OPS_VIRTUAL_SLOTS_H_

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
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

inline void* const* FunctionsOf(const void* object) {
  return __atomic_load_n(static_cast<void* const* const*>(object), __ATOMIC_ACQUIRE);
}

inline void PointTo(const void* object, void* const* functions) {
  __atomic_store_n(static_cast<void* const**>(const_cast<void*>(object)), functions,
                   __ATOMIC_RELEASE);
}

// A copy of a TensorBuffer's table. An object that uses it points to its `functions`.
struct TableCopy {
  TableCopy() = default;
  explicit TableCopy(void* const* table) : original(table) {
    std::copy_n(table - type_information.size(), type_information.size(), type_information.begin());
    std::copy_n(table, functions.size(), functions.begin());
  }

  // Only an address, unless the object uses a copy.
  static const TableCopy* Of(const void* object) {
    const auto* const functions = reinterpret_cast<const char*>(FunctionsOf(object));
    return reinterpret_cast<const TableCopy*>(functions - offsetof(TableCopy, functions));
  }

  void* const* original = nullptr;
  std::array<void*, 2> type_information{};
  std::array<void*, 12> functions{};  // more than a TensorBuffer has
};

}  // namespace samebits_tf

#endif  // TF_OPS_VIRTUAL_SLOTS_H_
