// An executable graph cannot be read, so the hook keeps a copy of the graph that it was made from.
// To time or record its kernels, it launches an altered copy of that in the executable's place.

#include <list>
#include <map>
#include <mutex>

#include "traces/capture/hook/driver_calls.hpp"
#include "traces/capture/hook/record.hpp"
#include "traces/capture/hook/stopwatch.hpp"

namespace guardbit::capture::hook {
namespace {

/// Making an executable is slow, so a graph's later launches are listed and not timed.
constexpr int timed_graph_launches = 3;

using GraphCopy = std::shared_ptr<CUgraph_st>;

struct KeptGraph {
  GraphCopy copy;
  bool is_changed = false;
  int launches = 0;
};

struct KeptGraphs {
  std::mutex mutex;
  std::map<CUgraphExec, KeptGraph> by_executable;
};

KeptGraphs& kept_graphs() {
  static auto* const instance = new KeptGraphs;
  return *instance;
}

/// Null for a graph that allocates memory, or has conditional nodes.
GraphCopy copy_of(CUgraph graph) {
  CUgraph copy = nullptr;
  if (cuGraphClone(&copy, graph) != CUDA_SUCCESS) return nullptr;
  return {copy, [](CUgraph it) { cuGraphDestroy(it); }};
}

struct KernelNode {
  CUgraph graph;
  CUgraphNode node;
  CUDA_KERNEL_NODE_PARAMS_v2 parameters{};

  Launch launch() const {
    if (parameters.kern) note_module_of(reinterpret_cast<CUfunction>(parameters.kern));
    const CUfunction function =
        parameters.func ? parameters.func : reinterpret_cast<CUfunction>(parameters.kern);
    Launch made = launch_of(function, parameters, parameters.kernelParams, parameters.extra);
    LaunchAttribute::Value value;
    cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                  reinterpret_cast<CUlaunchAttributeValue*>(&value));
    made.cluster = value.cluster;
    return made;
  }
};

/// In the order in which they were added, with those of child graphs.
std::vector<KernelNode> kernels_of(CUgraph graph) {
  std::size_t count = 0;
  cuGraphGetNodes(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count == 0 || cuGraphGetNodes(graph, nodes.data(), &count) != CUDA_SUCCESS) return {};
  std::vector<KernelNode> kernels;
  for (const CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    CUgraph child = nullptr;
    KernelNode kernel{graph, node};
    if (cuGraphNodeGetType(node, &type) != CUDA_SUCCESS) continue;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL &&
        cuGraphKernelNodeGetParams_v2(node, &kernel.parameters) == CUDA_SUCCESS) {
      kernels.push_back(kernel);
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
               cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS) {
      for (const KernelNode& each : kernels_of(child)) kernels.push_back(each);
    }
  }
  return kernels;
}

void report_as_fixed(CUgraph graph) {
  for (const KernelNode& kernel : kernels_of(graph)) {
    report_launch(kernel.launch(), Purpose::fixed_graph);
  }
}

/// One launch of a graph.
class GraphLaunch {
 public:
  GraphLaunch(GraphCopy graph, CUstream stream) : graph_(std::move(graph)) {
    CUcontext context = nullptr;
    cuCtxGetCurrent(&context);
    for (const KernelNode& kernel : kernels_of(graph_.get())) {
      const Launch launch = kernel.launch();
      const bool is_here = kernel.parameters.ctx == nullptr || kernel.parameters.ctx == context;
      const Order order = report_launch(launch, is_here ? Purpose::graph : Purpose::fixed_graph);
      is_wanted_ = is_wanted_ || !order.is(run_always);
      if (order.ticket()) timed_.emplace_back(kernel, *order.ticket());
      if (order.is(record)) swap(kernel, recordings_.emplace_back(launch, order, stream));
    }
  }

  bool is_wanted() const { return is_wanted_; }

  /// Sets `started` if it has launched the copy.
  void run(bool with_times, const std::function<CUresult(CUgraphExec)>& start, bool& started) {
    if (recordings_.empty() && (timed_.empty() || !with_times)) return;
    std::list<Stopwatch> stopwatches;
    CUgraphExec executable = nullptr;
    try {
      for (const auto& [kernel, ticket] : timed_) {
        stopwatches.emplace_back(ticket).surround(kernel.graph, kernel.node);
      }
      check(cuGraphInstantiateWithFlags(&executable, graph_.get(), 0), "copying its graph");
      check(start(executable), "launching the copy of its graph");
      started = true;
    } catch (const std::exception& error) {
      for (Recording& recording : recordings_) recording.fail(error.what());
    }
    // The driver lets a launch end first.
    if (executable != nullptr) cuGraphExecDestroy(executable);
    if (!started) return;
    for (Stopwatch& stopwatch : stopwatches) stopwatch.await_reading();
    for (Recording& recording : recordings_) {
      if (recording.function() != nullptr) recording.finish();
    }
    send_durations();
  }

 private:
  static void swap(const KernelNode& kernel, Recording& recording) {
    if (recording.function() == nullptr) return;
    CUDA_KERNEL_NODE_PARAMS_v2 parameters = kernel.parameters;
    parameters.func = recording.function();
    parameters.kern = nullptr;
    const CUresult status = cuGraphKernelNodeSetParams_v2(kernel.node, &parameters);
    if (status != CUDA_SUCCESS) recording.fail(failure(status, "putting it into its graph"));
  }

  std::list<Recording> recordings_;  ///< Their modules outlive the graph.
  GraphCopy graph_;
  std::vector<std::pair<KernelNode, Ticket>> timed_;
  bool is_wanted_ = false;
};

void start_copy(CUgraphExec executable, CUstream stream,
                const std::function<CUresult(CUgraphExec)>& start, bool& started) {
  if (is_tuning() || !is_in_chosen_range() || is_building_graph(stream)) return;
  KeptGraph kept;
  {
    const std::lock_guard lock(kept_graphs().mutex);
    const auto found = kept_graphs().by_executable.find(executable);
    if (found == kept_graphs().by_executable.end()) return;
    kept = found->second;
    ++found->second.launches;
  }
  const RelaxedCapture relaxed;
  GraphCopy copy = kept.is_changed ? nullptr : copy_of(kept.copy.get());
  if (copy == nullptr) {
    report_as_fixed(kept.copy.get());
    return forget_graph(executable);
  }
  GraphLaunch launch(std::move(copy), stream);
  if (!launch.is_wanted()) forget_graph(executable);
  launch.run(kept.launches < timed_graph_launches, start, started);
}

}  // namespace

void note_graph(CUgraphExec executable, CUgraph graph) {
  if (is_emulating()) return;
  const RelaxedCapture relaxed;
  forget_graph(executable);
  GraphCopy copy = copy_of(graph);
  if (copy == nullptr) return report_as_fixed(graph);
  const std::lock_guard lock(kept_graphs().mutex);
  kept_graphs().by_executable[executable] = {std::move(copy)};
}

/// An update leaves a node that was disabled so, and the new graph does not show that.
void note_graph_update(CUgraphExec executable, CUgraph graph) {
  if (is_emulating()) return;
  GraphCopy copy = copy_of(graph);
  const std::lock_guard lock(kept_graphs().mutex);
  const auto found = kept_graphs().by_executable.find(executable);
  if (found == kept_graphs().by_executable.end()) return;
  if (copy == nullptr) {
    found->second.is_changed = true;
  } else {
    found->second.copy = std::move(copy);
  }
}

void note_graph_change(CUgraphExec executable) {
  const std::lock_guard lock(kept_graphs().mutex);
  const auto found = kept_graphs().by_executable.find(executable);
  if (found != kept_graphs().by_executable.end()) found->second.is_changed = true;
}

void forget_graph(CUgraphExec executable) {
  const std::lock_guard lock(kept_graphs().mutex);
  kept_graphs().by_executable.erase(executable);
}

CUresult intercept_graph(CUgraphExec executable, CUstream stream,
                         const std::function<CUresult(CUgraphExec)>& start) {
  if (is_emulating()) {
    const CUresult status = start(executable);
    if (status == CUDA_SUCCESS) count_graph(stream);
    return status;
  }
  bool started = false;
  attempt([&] { start_copy(executable, stream, start, started); });
  return started ? CUDA_SUCCESS : start(executable);
}

}  // namespace guardbit::capture::hook
