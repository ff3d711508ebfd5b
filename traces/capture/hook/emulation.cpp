// The hook's part in `guardbit run`: it loads the patched kernels, launches them in place of the
// program's own, and passes on what they count.

#include "traces/capture/hook/emulation.hpp"

#include <sys/mman.h>

#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <stdexcept>

#include "traces/capture/hook/driver_calls.hpp"
#include "traces/capture/hook/record.hpp"

namespace guardbit::capture::hook {
namespace {

constexpr int stopped_status = 2;
constexpr unsigned non_blocking_stream = 1;

// The parts of a `module` answer.
enum ModulePart { cubin_part = 1, module_blanks_part, globals_part, first_name };

/// Read before the program can change its environment.
[[gnu::constructor]] void read_mode() { is_emulating(); }

[[noreturn]] void stop_for(const std::string& kernel, const std::string& why) {
  if (ask({stopping, kernel, why}).empty()) {
    std::fprintf(stderr, "guardbit: stopped at %s: %s\n", kernel.c_str(), why.c_str());
  }
  ::_exit(stopped_status);
}

/// A library's kernel runs in its stream's context, and a graph's node in its own.
class InContext {
 public:
  explicit InContext(CUcontext context) {
    CUcontext current = nullptr;
    cuCtxGetCurrent(&current);
    is_pushed_ = context && context != current && cuCtxPushCurrent_v2(context) == CUDA_SUCCESS;
  }
  ~InContext() {
    CUcontext popped = nullptr;
    if (is_pushed_) cuCtxPopCurrent_v2(&popped);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  bool is_pushed_;
};

CUcontext context_of(CUstream stream) {
  CUcontext context = nullptr;
  cuStreamGetCtx(stream, &context);
  return context;
}

/// Unlike its handle, this is never used again for another.
unsigned long long current_context() {
  CUcontext context = nullptr;
  unsigned long long id = 0;
  cuCtxGetCurrent(&context);
  cuCtxGetId(context, &id);
  return id;
}

Message assembly_of(std::string ptx) {
  const auto start = std::chrono::steady_clock::now();
  char errors[1024] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {errors, reinterpret_cast<void*>(sizeof errors - 1)};
  CUlinkState link = nullptr;
  void* cubin = nullptr;
  std::size_t bytes = 0;
  CUresult status = cuLinkCreate_v2(std::size(options), options, values, &link);
  if (status == CUDA_SUCCESS) {
    status = cuLinkAddData_v2(link, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "guardbit", 0,
                              nullptr, nullptr);
  }
  if (status == CUDA_SUCCESS) status = cuLinkComplete(link, &cubin, &bytes);
  check(status, "compiling PTX", errors);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  Message message{assembled, ptx, {static_cast<const char*>(cubin), bytes}, pack(taken.count())};
  cuLinkDestroy(link);
  return message;
}

/// A patched kernel in one context. It stays, since a graph may hold it.
class Replacement {
 public:
  Replacement(const Order& order, CUmodule original) : number_(order.answer[1]) {
    Message parts = ask({send_module, number_});
    if (parts.size() < first_name) throw std::runtime_error("`guardbit run` has gone");
    std::vector<CUdeviceptr> addresses{make_counters()};
    const auto globals = parts.begin() + first_name;
    const auto constants = globals + unpack<std::size_t>(parts[globals_part]);
    std::size_t bytes = 0;
    for (auto name = globals; name != constants; ++name) {
      check(cuModuleGetGlobal_v2(&addresses.emplace_back(), &bytes, original, name->c_str()),
            "finding its variable " + *name);
    }
    for (const auto [offset, blank] : unpack_all<BlankPlace>(parts[module_blanks_part])) {
      const auto half = static_cast<std::size_t>(blank);
      parts[cubin_part].replace(offset, 4, pack(addresses.at(half / 2)), half % 2 * 4, 4);
    }
    CUmodule loaded = nullptr;
    check(cuModuleLoadData(&loaded, parts[cubin_part].c_str()), "loading the patched cubin");
    check(cuModuleGetFunction(&function, loaded, order.name.c_str()), "finding the patched kernel");
    for (auto name = constants; name != parts.end(); ++name) {
      Constant it;
      // The assembler drops a variable whose value it has folded into the code.
      if (cuModuleGetGlobal_v2(&it.original, &it.bytes, original, name->c_str()) == CUDA_SUCCESS &&
          cuModuleGetGlobal_v2(&it.copy, &bytes, loaded, name->c_str()) == CUDA_SUCCESS) {
        constants_.push_back(it);
      }
    }
  }

  bool has_constants() const { return !constants_.empty(); }

  void copy_constants(CUstream stream) const {
    for (const Constant& it : constants_) {
      check(cuMemcpyDtoDAsync_v2(it.copy, it.original, it.bytes, stream), "copying its constants");
    }
  }

  /// Once the stream gets there. A program may end in any way, so this cannot wait for its end.
  void report_counts(CUstream stream) {
    if (cuMemcpyDtoHAsync_v2(seen_, counters_, sizeof *seen_, stream) != CUDA_SUCCESS) return;
    cuLaunchHostFunc(
        stream, [](void* it) { attempt([&] { static_cast<Replacement*>(it)->send_counts(); }); },
        this);
  }

  CUfunction function = nullptr;
  std::atomic<bool> is_in_graph = false;

 private:
  struct Constant {
    CUdeviceptr original = 0;
    CUdeviceptr copy = 0;
    std::size_t bytes = 0;
  };

  CUdeviceptr make_counters() {
    void* pages =
        ::mmap(nullptr, sizeof *seen_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    seen_ = static_cast<Counters*>(pages);
    cuMemHostRegister_v2(seen_, sizeof *seen_, 0);  // Otherwise each copy waits for the kernel.
    // The program's stream may be recording a graph.
    CUstream own = nullptr;
    check(cuMemAlloc_v2(&counters_, counters_bytes), "allocating its counters");
    check(cuStreamCreate(&own, non_blocking_stream), "making a stream");
    check(cuMemsetD8Async(counters_, 0, counters_bytes, own), "clearing its counters");
    check(cuStreamSynchronize(own), "clearing its counters");
    cuStreamDestroy_v2(own);
    return counters_;
  }

  void send_counts() const {
    Totals totals;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      totals[i] = std::accumulate((*seen_)[i].begin(), (*seen_)[i].end(), 0.0);
    }
    ask({counted, number_, key_, pack(totals)});
  }

  std::string number_;
  std::string key_ = pack(::getpid()) + pack(std::chrono::steady_clock::now());
  CUdeviceptr counters_ = 0;
  Counters* seen_ = nullptr;
  std::vector<Constant> constants_;
};

struct Replacements {
  std::mutex mutex;
  /// By context, number and image: each loading of an image has variables of its own.
  std::map<std::tuple<unsigned long long, std::string, std::string>, Replacement> all;
  std::set<CUfunction> functions;
};

Replacements& replacements() {
  static auto* const instance = new Replacements;
  return *instance;
}

bool is_replacement(CUfunction function) {
  const std::lock_guard lock(replacements().mutex);
  return replacements().functions.contains(function);
}

/// Null for a kernel that is to run as it is. `name` is set as soon as it is known.
Replacement* replacement_for(const Launch& launch, std::string& name) {
  // A program may read a graph's node, and use its function again.
  if (launch.function == nullptr || is_replacement(launch.function)) return nullptr;
  const Purpose purpose = is_tuning() ? Purpose::tuning : Purpose::work;
  Order order = report_launch(launch, purpose);
  for (name = order.name; order.is(assemble); order = report_launch(launch, purpose)) {
    ask(assembly_of(order.answer[1]));
  }
  if (order.is(run_always)) return nullptr;
  if (order.is(stop)) ::_exit(stopped_status);
  if (!order.is(emulate)) throw std::runtime_error("`guardbit run` has gone");

  CUmodule original = nullptr;
  cuFuncGetModule(&original, order.function);
  const std::lock_guard lock(replacements().mutex);
  Replacement& found =
      replacements()
          .all.try_emplace({current_context(), order.answer[1], order.image_key}, order, original)
          .first->second;
  replacements().functions.insert(found.function);
  copy_attributes(order.function, found.function);
  return &found;
}

}  // namespace

bool is_emulating() {
  static const bool is_set = std::getenv(emulation_variable) != nullptr;
  return is_set;
}

CUresult launch_emulated(const Launch& launch, CUstream stream,
                         const std::function<CUresult(CUfunction)>& start) {
  std::string name = "a kernel";
  try {
    const InContext context(context_of(stream));
    Replacement* replacement = nullptr;
    {
      const RelaxedCapture relaxed;
      if (is_building_graph(stream)) note_module_of(launch.function);
      replacement = replacement_for(launch, name);
    }
    if (replacement == nullptr) return start(launch.function);
    replacement->copy_constants(stream);
    // Any other failure is one that the original would have had too.
    const CUresult status = start(replacement->function);
    if (status == CUDA_ERROR_OUT_OF_MEMORY)
      check(status, "making room for the patched kernel's stack");
    if (status != CUDA_SUCCESS) return status;
    if (is_building_graph(stream)) {
      replacement->is_in_graph = true;
    } else {
      const RelaxedCapture relaxed;
      replacement->report_counts(stream);
    }
    return status;
  } catch (const std::exception& error) {
    stop_for(name, error.what());
  }
}

NodeCopy::NodeCopy(void* given, Layout layout) : given_(given) {
  const bool is_any = layout == Layout::any_node;
  if (!is_emulating() || given == nullptr) return;
  if (is_any && *static_cast<CUgraphNodeType*>(given) != CU_GRAPH_NODE_TYPE_KERNEL) return;
  CUDA_KERNEL_NODE_PARAMS_v2& kernel = copy_.kernel;
  void* copy = is_any ? static_cast<void*>(&copy_) : &kernel;
  std::memcpy(copy, given,
              is_any                        ? sizeof copy_
              : layout == Layout::kernel_v2 ? sizeof kernel
                                            : offsetof(CUDA_KERNEL_NODE_PARAMS_v2, kern));
  std::string name = "a kernel";
  try {
    const InContext context(kernel.func == nullptr ? kernel.ctx : nullptr);
    const RelaxedCapture relaxed;
    const auto function = kernel.func ? kernel.func : reinterpret_cast<CUfunction>(kernel.kern);
    note_module_of(function);
    Replacement* replacement =
        replacement_for(launch_of(function, kernel, kernel.kernelParams, kernel.extra), name);
    if (replacement == nullptr) return;
    if (replacement->has_constants()) {
      throw std::runtime_error(
          "it reads __constant__ variables, which only a graph that is recorded from a stream can "
          "copy for it");
    }
    replacement->is_in_graph = true;
    kernel.func = replacement->function;
    kernel.kern = nullptr;
    given_ = copy;
  } catch (const std::exception& error) {
    stop_for(name, error.what());
  }
}

void count_graph(CUstream stream) {
  if (is_building_graph(stream)) return;
  const InContext in_context(context_of(stream));
  const RelaxedCapture relaxed;
  const unsigned long long context = current_context();
  const std::lock_guard lock(replacements().mutex);
  for (auto& [key, replacement] : replacements().all) {
    if (std::get<0>(key) == context && replacement.is_in_graph) replacement.report_counts(stream);
  }
}

}  // namespace guardbit::capture::hook
