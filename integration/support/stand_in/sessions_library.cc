// Stands in for the library that an adapter loads for Sessions. Until then, they stay on the host.
extern "C" void StandInTakeSessions();

namespace {

__attribute__((constructor)) void Load() { StandInTakeSessions(); }

}  // namespace
