#include "traces/capture/hook/stopwatch.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "traces/capture/hook/driver_calls.hpp"
#include "traces/capture/hook/record.hpp"

namespace guardbit::capture::hook {
namespace {

/// An idle GPU would stamp the first event at once, and then wait for the CPU to launch the kernel.
/// This keeps it busy until all three are in the queue.
constexpr char pause_ptx[] = R"(.version 6.0
.target sm_70
.address_size 64
.visible .entry guardbit_pause(.param .u32 length) {
  .reg .pred %early;
  .reg .b32 %cycles, %begin, %now;
  ld.param.u32 %cycles, [length];
  mov.u32 %begin, %clock;
again:
  mov.u32 %now, %clock;
  sub.u32 %now, %now, %begin;
  setp.lt.u32 %early, %now, %cycles;
  @%early bra again;
  ret;
})";

constexpr std::uint32_t pause_cycles = 150'000;
/// A kernel's first launch takes the driver longer.
constexpr std::uint32_t first_pause_cycles = 2'000'000;

/// A context that is reset keeps its handle, and loses its events and modules.
struct Context {
  CUcontext handle = nullptr;
  unsigned long long id = 0;

  static Context current() {
    Context context;
    cuCtxGetCurrent(&context.handle);
    cuCtxGetId(context.handle, &context.id);
    return context;
  }

  bool is_alive() const {
    unsigned long long now = 0;
    return cuCtxGetId(handle, &now) == CUDA_SUCCESS && now == id;
  }
};

struct Reading {
  Ticket ticket;
  Context context;
  CUevent begin;
  CUevent end;
};

struct Readings {
  std::mutex mutex;
  std::deque<Reading> awaited;
  std::map<unsigned long long, CUfunction> pauses;  ///< By context.
  std::set<CUfunction> launched;
  pid_t process = ::getpid();
};

/// Never destroyed, since a program may launch kernels from its own destructors.
Readings& readings() {
  static auto* const instance = [] {
    // This comes after the driver's own handlers, and so runs before them.
    std::atexit([] {
      if (readings().process == ::getpid()) attempt(send_durations);
    });
    return new Readings;
  }();
  return *instance;
}

CUfunction pause_kernel() {
  const std::lock_guard lock(readings().mutex);
  const auto [found, is_new] = readings().pauses.try_emplace(Context::current().id);
  CUmodule module = nullptr;
  if (is_new && cuModuleLoadData(&module, pause_ptx) == CUDA_SUCCESS) {
    cuModuleGetFunction(&found->second, module, "guardbit_pause");
  }
  return found->second;
}

bool is_first_launch(CUfunction function) {
  const std::lock_guard lock(readings().mutex);
  return function == nullptr || readings().launched.insert(function).second;
}

}  // namespace

Stopwatch::Stopwatch(std::optional<Ticket> ticket) {
  if (ticket && cuEventCreate(&begin_, 0) == CUDA_SUCCESS &&
      cuEventCreate(&end_, 0) == CUDA_SUCCESS) {
    ticket_ = ticket;
  }
}

Stopwatch::~Stopwatch() {
  if (begin_ != nullptr) cuEventDestroy_v2(begin_);
  if (end_ != nullptr) cuEventDestroy_v2(end_);
}

void Stopwatch::start(CUstream stream, CUfunction function) const {
  if (!ticket_) return;
  if (const CUfunction pause = pause_kernel()) {
    std::uint32_t cycles = is_first_launch(function) ? first_pause_cycles : pause_cycles;
    void* parameters[] = {&cycles};
    cuLaunchKernel(pause, 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr);
  }
  cuEventRecord(begin_, stream);
}

void Stopwatch::stop(CUstream stream) {
  // If the pause is over already, the events would also time the CPU, which can take milliseconds.
  if (ticket_ && cuEventRecord(end_, stream) == CUDA_SUCCESS &&
      cuEventQuery(begin_) == CUDA_ERROR_NOT_READY) {
    await_reading();
  }
}

void Stopwatch::surround(CUgraph graph, CUgraphNode node) const {
  if (!ticket_) return;
  constexpr std::string_view action = "adding events to its graph";
  std::size_t count = 0;
  check(cuGraphNodeGetDependencies_v2(node, nullptr, nullptr, &count), action);
  std::vector<CUgraphNode> earlier(count);
  std::vector<std::uint64_t> edges(count);  // The driver refuses to leave these out.
  if (count != 0) {
    check(cuGraphNodeGetDependencies_v2(node, earlier.data(),
                                        reinterpret_cast<CUgraphEdgeData*>(edges.data()), &count),
          action);
  }
  CUgraphNode event = nullptr;
  check(cuGraphAddEventRecordNode(&event, graph, earlier.data(), count, begin_), action);
  check(cuGraphAddDependencies_v2(graph, &event, &node, nullptr, 1), action);
  check(cuGraphAddEventRecordNode(&event, graph, &node, 1, end_), action);
}

void Stopwatch::await_reading() {
  if (!ticket_) return;
  const std::lock_guard lock(readings().mutex);
  readings().awaited.push_back({*ticket_, Context::current(), begin_, end_});
  begin_ = end_ = nullptr;
  ticket_.reset();
}

std::vector<Duration> take_durations() {
  const RelaxedCapture relaxed;
  const std::lock_guard lock(readings().mutex);
  std::vector<Duration> durations;
  for (auto& awaited = readings().awaited; !awaited.empty(); awaited.pop_front()) {
    const auto [ticket, context, begin, end] = awaited.front();
    if (!context.is_alive()) continue;
    if (cuEventQuery(end) == CUDA_ERROR_NOT_READY) break;
    float milliseconds = 0;
    if (cuEventElapsedTime(&milliseconds, begin, end) == CUDA_SUCCESS) {
      durations.push_back({ticket, 1000.0 * milliseconds});
    }
    cuEventDestroy_v2(begin);
    cuEventDestroy_v2(end);
  }
  return durations;
}

void send_durations() {
  if (const std::vector<Duration> durations = take_durations(); !durations.empty()) {
    ask({timed, pack_all(durations)});
  }
}

}  // namespace guardbit::capture::hook
