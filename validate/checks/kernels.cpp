// Whole kernels that were measured on a GPU, against the model of that GPU.
#include <cmath>

#include "isa/support/csv.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/text.hpp"
#include "sim/workloads/shapes/shapes.hpp"
#include "units/design/key_check.hpp"
#include "validate/checks/checks.hpp"
#include "validate/gpu/product_meter.hpp"

namespace guardbit::validate {
namespace {

const std::vector<std::string> kernel_columns{
    "kernel", "type",  "m",      "n",      "k",         "heads",          "causal",
    "tile",   "warps", "stages", "cycles", "clock_mhz", "dram_read_bytes"};

/// One row's cells, by the names of their columns.
class KernelCells {
 public:
  explicit KernelCells(std::vector<std::string> cells) : cells_(std::move(cells)) {}

  const std::string& text(std::string_view name) const { return cells_[column_of(name)]; }
  void set(std::string_view name, std::string text) { cells_[column_of(name)] = std::move(text); }
  std::string line() const { return csv_line(cells_); }
  std::string work() const {
    return fmt::format("{} {}x{}x{}{}{}{}", text("type"), text("m"), text("n"), text("k"),
                       text("heads").empty() ? "" : " heads " + text("heads"),
                       text("causal") == "1" ? " causal" : "",
                       text("tile").empty() ? "" : " tile " + text("tile"));
  }
  /// An empty cell is 0, where that is allowed.
  std::uint64_t whole(std::string_view name, std::int64_t least, std::int64_t most) const {
    return whole_in(text(name), name, least, most);
  }
  workloads::Tiling tiling() const {
    const std::vector<std::string_view> sides = split(text("tile"), 'x');
    const auto side = [&](std::size_t i) {
      return text("tile").empty() ? 0
                                  : static_cast<int>(whole_in(i < sides.size() ? sides[i] : "",
                                                              "a side of tile", i < 2, 4096));
    };
    return {side(0), side(1), side(2), static_cast<int>(whole("warps", 0, 32)),
            static_cast<int>(whole("stages", 0, 64))};
  }

 private:
  static std::size_t column_of(std::string_view name) {
    return std::ranges::find(kernel_columns, name) - kernel_columns.begin();
  }
  static std::uint64_t whole_in(std::string_view cell, std::string_view name, std::int64_t least,
                                std::int64_t most) {
    const std::int64_t value = cell.empty() ? 0 : parse_integer(cell).value_or(-1);
    if (value < least || value > most)
      reject("{} is '{}', but must be a whole number from {} to {}", name, cell, least, most);
    return value;
  }

  std::vector<std::string> cells_;
};

workloads::Shapes shapes_in(const KernelCells& cells) {
  constexpr std::int64_t most = workloads::Shapes::most;
  const std::uint64_t m = cells.whole("m", 1, most);
  const std::uint64_t n = cells.whole("n", 1, most);
  const std::uint64_t heads = cells.whole("heads", 0, most);
  const workloads::GemmOptions types{.type = cells.text("type")};
  if (heads == 0)
    return {types, workloads::ProductShape{
                       .m = m, .n = n, .k = cells.whole("k", 1, most), .may_split = true}};
  const auto size = static_cast<int>(cells.whole("k", 1, workloads::Shapes::most_head_size));
  return {types, workloads::AttentionShape{
                     m, n, size, size, 0,
                     workloads::causal_corner_of(cells.whole("causal", 0, 1) != 0, ""), heads}};
}

void read_kernel_rows(const std::vector<std::string>& paths,
                      const std::function<void(const KernelCells&)>& visit) {
  for (const std::string& path : paths) {
    bool is_empty = true;
    read_csv_table(path, {.file_bytes = 1 << 20, .line_bytes = 1 << 16},
                   {.names = kernel_columns, .other_kinds = "For streams, leave out --kernels"},
                   [&](std::vector<std::string> row, DecimalMarks&) {
                     is_empty = false;
                     visit(KernelCells(std::move(row)));
                   });
    if (is_empty)
      reject("{}: holds no kernel; it needs a heading ({}) and a row for each", path,
             join(kernel_columns, ","));
  }
}

/// The layers of language models, for a few tokens and for many.
std::vector<KernelCells> usual_kernels() {
  struct Tile {
    int m, n, warps, stages;
  };
  std::vector<KernelCells> all;
  const auto add = [&](const char* kind, int m, int n, int k, Tile tile) {
    const bool is_narrow = all.size() % 2 != 0;
    using std::to_string;
    all.emplace_back(std::vector<std::string>{
        kind, is_narrow ? "e4m3" : "bf16", to_string(m), to_string(n), to_string(k), "", "",
        fmt::format("{}x{}x{}", tile.m, tile.n, is_narrow ? 128 : 64), to_string(tile.warps),
        to_string(tile.stages), "", "", ""});
  };
  for (const auto& [n, k] : {std::pair{14336, 4096},
                             {16384, 7168},
                             {18432, 7168},
                             {22016, 4096},
                             {27648, 5120},
                             {28672, 8192},
                             {32000, 4096},
                             {36864, 4608},
                             {57344, 8192},
                             {128256, 4096}}) {
    add("memory-bound", 16, n, k, {64, 64, 4, 6});
    add("memory-bound", 64, n, k, {64, 128, 4, 4});
    add("memory-bound", 128, n, k, {128, 128, 4, 3});
  }
  for (const auto& [m, n, k] : {std::array{1024, 4096, 4096},
                                {2048, 5120, 5120},
                                {3072, 3072, 8192},
                                {4096, 11008, 4096},
                                {8192, 2048, 3072}}) {
    for (const Tile tile : {Tile{128, 256, 8, 4}, {128, 128, 8, 4}, {128, 128, 4, 3}})
      add("large", m, n, k, tile);
  }
  return all;
}

class KernelModels {
 public:
  explicit KernelModels(const Unit& unit) : unit_(unit), check_{unit.title()} {}

  void add(const KernelCells& cells) {
    // Apart, since GCC 12 frees a nested initialiser twice if a later one throws.
    const auto clock_mhz = static_cast<double>(cells.whole("clock_mhz", 1, 100'000));
    const workloads::Design design{unit_, cells.tiling()};
    const Work& work =
        all_.emplace_back(Work{workloads::shapes_workload(shapes_in(cells)), design, clock_mhz});
    const workloads::UnitUse use = work.workload->use(work.design);
    design::RunTraits traits = work.workload->traits(work.design, nullptr);
    traits.priced = false;  // Each row has its own clock.
    keys_.add(use.unit, use.instructions, traits);
    check_.rows.push_back({.kernel = cells.text("kernel"),
                           .work = cells.work(),
                           .is_tiled = !cells.text("tile").empty(),
                           .measured_cycles = cells.whole("cycles", 1, INT64_MAX),
                           .measured_dram_bytes = cells.whole("dram_read_bytes", 0, INT64_MAX)});
  }

  KernelCheck compare() {
    keys_.refuse_idle();
    Progress progress("timing", all_.size(), "kernels");
    for (std::size_t i = 0; i < all_.size(); ++i) {
      KernelCheck::Row& row = check_.rows[i];
      const gpu::GpuRecord record = at_place(row.work, [&] {
        return all_[i].workload->gpu_time(all_[i].design, nullptr, {all_[i].clock_mhz})->record;
      });
      row.cycles = record.time.cycles;
      row.dram_bytes = record.dram_read_bytes;
      progress.advance();
    }
    return check_;
  }

 private:
  struct Work {
    std::unique_ptr<workloads::Workload> workload;
    workloads::Design design;
    double clock_mhz;
  };

  const Unit& unit_;
  KernelCheck check_;
  design::KeyCheck keys_;
  std::vector<Work> all_;
};

}  // namespace

KernelCheck check_kernels(const std::vector<std::string>& paths, const Unit& unit) {
  KernelModels models(unit);
  read_kernel_rows(paths, [&](const KernelCells& cells) { models.add(cells); });
  return models.compare();
}

KernelCheck measure_kernels(const Gpu& gpu, const std::vector<std::string>& paths,
                            const Unit& unit) {
  struct Work {
    KernelCells cells;
    ProductKernel kernel;
    workloads::ProductShape shape;
  };
  std::vector<Work> all;
  const auto add = [&](const KernelCells& cells) {
    if (cells.text("tile").empty() || !cells.text("heads").empty()) return;
    const Format type = unit.format(cells.text("type"));
    const ProductKernel kernel(unit.choose_instruction({type, type}), cells.tiling());
    const auto shape = std::get<workloads::ProductShape>(shapes_in(cells).shape);
    ProductMeter::check(kernel, shape);
    all.push_back({cells, kernel, shape});
  };
  if (paths.empty()) std::ranges::for_each(usual_kernels(), add);
  read_kernel_rows(paths, add);
  if (all.empty()) reject("only a product whose row states its tile can be measured");

  KernelModels models(unit);
  ProductMeter meter(gpu);
  std::string csv = fmt::format("# Measured on the {}\n{}", gpu.name(), csv_line(kernel_columns));
  {
    Progress progress("measuring", all.size(), "kernels");
    for (auto& [cells, kernel, shape] : all) {
      const MeasuredProduct measured = meter.measure(kernel, shape);
      cells.set("cycles", std::to_string(measured.cycles));
      cells.set("clock_mhz", fmt::format("{:.0f}", measured.clock_mhz));
      cells.set("dram_read_bytes", "");
      csv += cells.line();
      models.add(cells);
      progress.advance();
    }
  }
  KernelCheck check = models.compare();
  check.gpu = gpu.name();
  check.csv = std::move(csv);
  return check;
}

bool KernelCheck::passed() const { return std::ranges::all_of(groups(), &Group::passed); }

std::vector<KernelCheck::Group> KernelCheck::groups() const {
  std::vector<Group> all;
  for (const Row& row : rows) {
    auto group = std::ranges::find_if(all, [&](const Group& it) {
      return it.kernel == row.kernel && it.is_tiled == row.is_tiled;
    });
    if (group == all.end()) group = all.insert(group, {row.kernel, row.is_tiled});
    const auto share = 1 / static_cast<double>(++group->rows);
    group->mean_error += share * (std::abs(row.error()) - group->mean_error);
    group->worst_error = std::max(group->worst_error, std::abs(row.error()));
    if (row.measured_dram_bytes == 0) continue;
    group->dram_error +=
        (std::abs(row.dram_error()) - group->dram_error) / static_cast<double>(++group->dram_rows);
  }
  return all;
}

}  // namespace guardbit::validate
