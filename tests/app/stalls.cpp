// A library for LD_PRELOAD that makes the file system stall. STALLS lists the stalls, separated by
// spaces, as CALL:PART_OF_A_PATH:N:SECONDS. The N-th such call on such a file waits that long, or
// every one does if N is 0. The CALL memcpy stands for a device that hangs, and takes a number of
// bytes in place of the path.
#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <sstream>
#include <string>
#include <thread>

namespace {

struct Stall {
  std::string call;
  std::string part;
  int number = 0;
  double seconds = 0;
  std::atomic<int> seen = 0;
};

// The list is never freed, because files are still written while the process exits.
std::deque<Stall>& stalls() {
  static auto* const list = [] {
    auto* parsed = new std::deque<Stall>;
    const char* text = std::getenv("STALLS");
    std::istringstream entries(text == nullptr ? "" : text);
    for (std::string call; std::getline(entries >> std::ws, call, ':');) {
      Stall& stall = parsed->emplace_back();
      stall.call = call;
      char colon = 0;
      std::getline(entries, stall.part, ':') >> stall.number >> colon >> stall.seconds;
    }
    return parsed;
  }();
  return *list;
}

void hold_up(const std::string& call, const std::string& path) {
  for (Stall& stall : stalls()) {
    if (stall.call != call || path.find(stall.part) == std::string::npos) continue;
    if (++stall.seen != stall.number && stall.number != 0) continue;
    std::fprintf(stderr, "stalled %s:%s\n", stall.call.c_str(), stall.part.c_str());
    std::this_thread::sleep_for(std::chrono::duration<double>(stall.seconds));
  }
}

void hold_up(const std::string& call, int descriptor) {
  std::error_code closed;
  hold_up(call,
          std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), closed));
}

template <class Result, class... Arguments>
Result pass_on(const char* call, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, call))(arguments...);
}

}  // namespace

// Each has a name of its own and the C library's as a label, so that it clashes with no header.
#define STALLING(Result, call, file, parameters, ...)      \
  extern "C" Result stalling_##call parameters asm(#call); \
  Result stalling_##call parameters {                      \
    hold_up(#call, file);                                  \
    return pass_on<Result>(#call, __VA_ARGS__);            \
  }

STALLING(int, stat, path, (const char* path, void* status), path, status)
// A C++ library that was built against an older C library calls this in place of stat.
extern "C" int old_stat(int version, const char* path, void* status) asm("__xstat");
int old_stat(int /*version*/, const char* path, void* status) {
  return stalling_stat(path, status);
}
extern "C" void* stalling_memcpy(void* to, const void* from, size_t size) asm("memcpy");
void* stalling_memcpy(void* to, const void* from, size_t size) {
  constexpr size_t least_of_a_field = 4096;
  if (size >= least_of_a_field) hold_up("memcpy", std::to_string(size));
  return std::memmove(to, from, size);
}
STALLING(int, rename, from, (const char* from, const char* to), from, to)
STALLING(int, fsync, file, (int file), file)
STALLING(int, close, file, (int file), file)
STALLING(ssize_t, write, file, (int file, const void* data, size_t size), file, data, size)
STALLING(ssize_t, pwrite, file, (int file, const void* data, size_t size, off_t at), file, data,
         size, at)
STALLING(ssize_t, pread, file, (int file, void* data, size_t size, off_t at), file, data, size, at)
