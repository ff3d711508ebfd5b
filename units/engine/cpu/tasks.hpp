#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "units/engine/cpu/buffer.hpp"

namespace guardbit::engine::cpu {

/// Cuts M × N outputs into rectangles for threads to take. Each task packs its own operands, so
/// tasks are as large as they can be while the threads still end together.
struct Tasks {
  static constexpr std::size_t shortest_side = 64;  ///< The widest panel.

  std::size_t rows = 0;  ///< Of one task; those at the edges may have fewer.
  std::size_t columns = 0;
  std::size_t down = 1;
  std::size_t across = 1;

  /// No task is cut further if it has fewer than `least_outputs`.
  Tasks(std::size_t m, std::size_t n, int threads, std::size_t least_outputs) {
    // Rows cost more to pack than columns, so tasks are wide.
    constexpr std::size_t most_rows = 1024;
    constexpr std::size_t most_columns = 2048;
    const auto is_enough = [takers = static_cast<std::size_t>(threads)](std::size_t tasks) {
      return tasks >= (tasks % takers != 0 ? 4 : takers > 2 ? 2 : 1) * takers;
    };
    down = round_up(m, most_rows) / most_rows;
    across = round_up(n, most_columns) / most_columns;
    if (count() == 0) return;
    for (;; rows >= columns ? down *= 2 : across *= 2) {
      rows = round_up(round_up(m, down) / down, shortest_side);
      columns = round_up(round_up(n, across) / across, shortest_side);
      const bool smallest = rows == shortest_side && columns == shortest_side;
      if (is_enough(count()) || smallest || rows * columns < least_outputs) break;
    }
    down = round_up(m, rows) / rows;
    across = round_up(n, columns) / columns;
  }

  std::size_t count() const { return down * across; }
  std::size_t first_row(std::size_t task) const { return task / across * rows; }
  /// In place of the rows from there on, bands from all over, so that tasks share any costly ones.
  std::vector<std::size_t> spread_rows(std::size_t task, std::size_t m) const {
    std::vector<std::size_t> own;
    for (std::size_t top = task / across * shortest_side; top < m; top += down * shortest_side) {
      for (std::size_t row = top; row < std::min(top + shortest_side, m); ++row) own.push_back(row);
    }
    return own;
  }
  std::size_t first_column(std::size_t task) const { return task % across * columns; }
};

}  // namespace guardbit::engine::cpu
