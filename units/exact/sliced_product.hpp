#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "isa/operands.hpp"
#include "units/exact/expansions.hpp"

namespace guardbit::exact {

/// Which side, if any, enters as 1 − x. The two together make a ^ b of single bits.
enum class Complement { neither, a, b };

/// Takes the multiply-adds done since it was last called.
using Report = std::function<void(std::uint64_t)>;

/// Adds the products of the rectangle of outputs that starts at (row, column) to `sums`.
///
/// Each row of A and B is cut into slices, whose elements are multiples of a power of two that is
/// 2^-26 of the slice's Euclidean norm. The dot product of two slices then stays below 2^53 of its
/// own unit, so plain doubles give it exactly. For most data all slices but the first are nearly
/// empty, and cost nearly nothing. The slices of FP8 and narrower types have 2^-15 of the norm as
/// their unit, so that 16-bit integers hold them and 32 bits their dot products.
void add_sliced_products(const engine::cpu::Kernels& kernels, const Operands& operands,
                         Complement complement, std::size_t row, std::size_t column,
                         Expansions& sums, const Report& progress);

}  // namespace guardbit::exact
