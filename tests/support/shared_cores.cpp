// The tests preload this, to let MPICH run when ranks share their cores, and over TCP.

#include <dlfcn.h>
#include <unistd.h>

// MPICH's blocking calls spin here, and would keep the rank that they wait for off its core.
extern "C" unsigned ucp_worker_progress(void* worker) {
  static const auto progress =
      reinterpret_cast<unsigned (*)(void*)>(dlsym(RTLD_NEXT, "ucp_worker_progress"));
  thread_local int idle_polls = 0;
  const unsigned events = progress(worker);
  idle_polls = events > 0 ? 0 : idle_polls + 1;
  if (idle_polls == 16) {
    idle_polls = 0;
    usleep(20);
  }
  return events;
}

// MPI_Finalize in MPICH 4.0 waits for each peer to acknowledge this call, and hangs if the peer is
// ahead and already waits for the launcher. The connections close with the worker anyway.
extern "C" void* ucp_disconnect_nb(void* /*endpoint*/) { return nullptr; }
