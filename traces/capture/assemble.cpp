#include "traces/capture/assemble.hpp"

#include <map>
#include <optional>
#include <utility>

#include "isa/support/error.hpp"
#include "traces/capture/schedule.hpp"
#include "traces/format/trace_unit.hpp"
#include "traces/format/values.hpp"
#include "traces/format/writer.hpp"

namespace guardbit::capture {
namespace {

/// zstd's level. Operands are close to random, so a higher one gains next to nothing.
constexpr int compression = 7;

using AccumulatorKey = std::pair<std::uint32_t, std::uint32_t>;

trace::TraceHeader header_of(const Instrumenter& kernel, const LaunchLogs& logs,
                             const Schedule& schedule) {
  const LaunchShape& shape = logs.shape;
  trace::TraceHeader header{.origin = trace::TraceOrigin::captured,
                            .kernel = logs.kernel_name,
                            .gpu = logs.gpu,
                            .architecture = fmt::format("sm_{}", shape.compute_capability),
                            .sm_count = shape.sm_count,
                            .launch = logs.launch,
                            .grid = shape.grid,
                            .threads = shape.threads,
                            .issuers = schedule.issuers,
                            .sites = kernel.sites()};
  header.unit = trace::captured_unit(header);
  std::map<std::uint32_t, std::uint32_t> position;
  for (const auto& [block, sm] : schedule.sm_of_block) {
    position[block] = static_cast<std::uint32_t>(header.blocks.size());
    const std::uint32_t row = block / shape.grid[0];
    header.blocks.push_back({{block % shape.grid[0], row % shape.grid[1], row / shape.grid[1]},
                             sm,
                             shape.shared_begin,
                             shape.shared_end});
  }
  for (trace::Issuer& issuer : header.issuers) issuer.block = position[issuer.block];
  return header;
}

class Assembler {
 public:
  Assembler(const Instrumenter& kernel, const ValueLog& values, Schedule schedule,
            trace::TraceHeader header, const StorageOptions& storage)
      : kernel_(kernel),
        values_(values),
        entries_(std::move(schedule.entries)),
        is_cut_(schedule.is_cut),
        header_(std::move(header)),
        storage_(storage) {}

  /// A cut changes the fates before it, so a trace that meets the cap is written twice.
  trace::TraceSummary write(const std::filesystem::path& path) {
    for (bool capped = values_.overflowed() || is_cut_;; capped = true) {
      if (!link_chains()) {
        reject("not one instruction fits in {} bytes; raise --max-size", storage_.max_bytes);
      }
      trace::TraceWriter writer(path, header_, compression);
      const std::size_t fitted = add_entries(writer);
      if (fitted == entries_.size()) return writer.finish(capped);
      entries_.resize(fitted);
    }
  }

 private:
  AccumulatorKey key_of(const trace::Event& event) const {
    return {event.issuer, header_.sites[event.subject].accumulator};
  }

  /// Sets seeds and fates, and returns whether there is a matrix instruction at all.
  bool link_chains() {
    std::map<AccumulatorKey, Schedule::Entry*> latest;
    for (Schedule::Entry& entry : entries_) {
      if (entry.event.kind != trace::EventKind::matrix) continue;
      Schedule::Entry*& earlier = latest[key_of(entry.event)];
      entry.event.seed = values_.seed_of(*entry.logged, earlier ? earlier->logged : nullptr);
      entry.event.fate = trace::Fate::last;
      if (earlier != nullptr) earlier->event.fate = trace::fate_before(entry.event.seed);
      earlier = &entry;
    }
    return !latest.empty();
  }

  /// Returns how many fit under the cap, with room to store whole the results that a cut would end.
  std::size_t add_entries(trace::TraceWriter& writer) const {
    std::map<AccumulatorKey, std::uint64_t> withheld;
    std::uint64_t withheld_bytes = 0;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      trace::Record record{entries_[i].event};
      if (record.event.kind == trace::EventKind::matrix) {
        std::uint64_t& bytes = withheld[key_of(record.event)];
        withheld_bytes -= bytes;
        record.payload = values_.payload_of(*entries_[i].logged);
        kernel_.lay_out(record.event.subject, record.payload);
        bytes = drop_derivable(record);
        withheld_bytes += bytes;
      }
      writer.add(record);
      if (writer.size_bound() + withheld_bytes > storage_.max_bytes) return i;
    }
    return entries_.size();
  }

  /// Returns the size of the result, if a hash has taken its place.
  std::uint64_t drop_derivable(trace::Record& record) const {
    trace::Payload& payload = record.payload;
    if (record.event.seed == trace::Seed::unused || record.event.seed == trace::Seed::continued) {
      payload.accumulator = {};
    }
    if (record.event.fate != trace::Fate::continued || storage_.all_results) return 0;
    payload.result_hash =
        trace::hash_result(trace::result_of(header_.sites[record.event.subject], payload));
    return std::exchange(payload.result, {}).span().size_bytes();
  }

  const Instrumenter& kernel_;
  const ValueLog& values_;
  std::vector<Schedule::Entry> entries_;
  bool is_cut_;
  trace::TraceHeader header_;
  StorageOptions storage_;
};

}  // namespace

AssembledTrace assemble_trace(const std::filesystem::path& path, const Instrumenter& kernel,
                              const LaunchLogs& logs, const StorageOptions& storage) {
  const ValueLog values(logs.values, kernel.sites());
  if (values.streams().empty()) {
    reject("the chosen blocks issued no matrix instruction; choose others with --blocks");
  }
  std::string note = logs.timing_note;
  std::optional<Schedule> timed;
  if (!logs.clocks.empty()) {
    try {
      const ClockLog clocks = kernel.read_clocks(logs.clocks, logs.shape, logs.clocked_blocks);
      timed = timed_schedule(values, clocks, logs.shape, logs.clocked_blocks.with_neighbours);
      if (note.empty()) note = timed->timing_note;
    } catch (const InputError& error) {
      note = error.what();
    }
  }
  Schedule schedule = timed ? std::move(*timed) : untimed_schedule(values);
  trace::TraceHeader header = header_of(kernel, logs, schedule);
  header.timed = timed.has_value();
  if (header.timed) header.sites = kernel.timed_sites();
  header.serialised = logs.serialised;
  header.timing_note = note;
  const std::uint64_t issued = schedule.timed_instructions;
  AssembledTrace trace{.timing_note = note, .block_cycles = schedule.block_cycles};
  trace.summary =
      Assembler(kernel, values, std::move(schedule), std::move(header), storage).write(path);
  if (trace.summary.capped && issued != 0)
    trace.share = static_cast<double>(trace.summary.instructions) / static_cast<double>(issued);
  return trace;
}

}  // namespace guardbit::capture
