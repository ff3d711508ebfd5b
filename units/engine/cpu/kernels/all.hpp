#pragma once

// GCC would move the unrolled additions to the end, and run out of registers.
#ifndef __clang__
#pragma GCC optimize("no-tree-reassoc", "no-tree-ter", "no-tree-scev-cprop", "fp-contract=off")
#endif

#include "units/engine/cpu/kernels/exact.hpp"
#include "units/engine/cpu/kernels/fixed.hpp"
#include "units/engine/cpu/kernels/group_scaled.hpp"
#include "units/engine/cpu/kernels/native.hpp"
#include "units/engine/cpu/kernels/rounded_down.hpp"
#include "units/engine/cpu/kernels/tree.hpp"
#include "units/engine/cpu/kernels/truncated.hpp"

// The portable set may have no fused multiply-add.
#if GUARDBIT_VECTOR_BYTES > 16
#include "units/engine/cpu/kernels/fused_truncated.hpp"
#endif
// With narrower vectors, a tile in doubles would be one row, and wait for its loads.
#if GUARDBIT_VECTOR_BYTES == 64
#include "units/engine/cpu/kernels/fused_rounded_down.hpp"
#endif

namespace guardbit::engine::cpu {
namespace {

constexpr Kernels all_kernels{
    .vector_bytes = vector_bytes,
    .prepare_floats = prepare_floats,
    .truncated = run_truncated,
#if GUARDBIT_VECTOR_BYTES > 16
    .fused_floats = fused_kernel<float>(sign_run, run_fused<float>),
#endif
#if GUARDBIT_VECTOR_BYTES == 64
    // Shorter steps do not repay their start and end.
    .fused_doubles = fused_kernel<double>(4 * sign_run, run_fused<double>),
    .fused_rounded_down = fused_kernel<double>(sign_run, run_fused_rounded_down),
#endif
    .stochastic = vector_bytes > 16 ? run_stochastic : nullptr,
    .rounded_down = run_rounded_down,
    .group_scaled = run_group_scaled,
    .prepare_tree = prepare_tree,
    .tree = run_tree,
    .fixed = run_fixed,
    .fma_f32 = run_fma<float, Floats>,
    .fma_f64 = run_fma<double, Doubles>,
    .prepare_add_mul = prepare_add_mul,
    .add_mul = run_add_mul,
    .multiply_slices = multiply_slices,
    .multiply_integers = multiply_integers,
    .sum_squares = sum_squares,
    .take_slice = take_slice,
    .take_integers = take_integers,
    .add_to_limb = add_to_limb,
    .scale_limb = scale_limb,
};

}  // namespace
}  // namespace guardbit::engine::cpu
