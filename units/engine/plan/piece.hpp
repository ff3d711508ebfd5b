#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "isa/operands.hpp"
#include "units/arithmetic/arithmetic.hpp"

namespace guardbit::engine::lanes {

/// What an engine was asked for.
struct Product {
  const Arithmetic& arithmetic;
  const Operands& operands;
  /// Products between promotions, a whole number of instructions; 0 for none. With promotion, the
  /// outputs are f32 totals.
  std::size_t interval = 0;
};

/// The outputs where some rows of A cross some rows of B. Both lists ascend.
struct Piece {
  std::vector<std::size_t> rows;
  std::vector<std::size_t> columns;
  Matrix d;
  std::vector<std::uint8_t> open;  ///< For each output, 1 while `d` still holds its c.

  /// A rectangle of `d`, all open.
  static Piece rectangle(const Matrix& d, std::size_t row, std::size_t column, std::size_t rows,
                         std::size_t columns);
  /// The same for any rows.
  static Piece of_rows(const Matrix& d, std::vector<std::size_t> rows, std::size_t column,
                       std::size_t columns);
  /// Back to where either took it from.
  void copy_to(Matrix& to) const;
  /// For Engine::dot_rows(): a square with only its diagonal open, which holds rows of `d`.
  static Piece diagonal(const Matrix& d, std::size_t first, std::size_t count);
  void copy_diagonal_to(Matrix& to) const;
};

/// Computes and closes those open outputs that it is sure of.
using Attempt = std::function<void(Piece&)>;

/// Gives the piece to the first attempt, what that leaves open to the second, and so on. So a few
/// hard values slow down only their own rows and columns. The last attempt must close everything.
void settle(Piece& piece, std::span<const Attempt> attempts);

/// The attempt that never fails. What it refers to must outlive it.
Attempt reference_attempt(const Product& product, int threads);

}  // namespace guardbit::engine::lanes
