#pragma once

#include <optional>
#include <vector>

#include "sim/values/execution.hpp"
#include "sim/workloads/gemm/plan.hpp"
#include "sim/workloads/outcome.hpp"
#include "units/exact/exact_sums.hpp"

namespace guardbit::workloads {

/// Computes a product tile by tile, so that it needs little memory beyond its matrices. Fills in
/// the outcome's output, conversions and errors.
void run_gemm(const GemmPlan& plan, Engine& engine, const Execution& execution, bool with_errors,
              Outcome& outcome);

/// The work on a tile that no width or rounding changes: conversion, and the exact sums.
struct PreparedTile {
  Tile tile;
  TileProblem problem;
  std::optional<exact::ExactSums> exact;
  values::Squares input_floor;  ///< Those sums against the sums of the inputs as given.
  values::ProductLoss lost;
  values::Squares lost_c;
};

std::vector<PreparedTile> prepare_gemm(const GemmPlan& plan, const exact::ExactOptions& options);
/// The same figures as the other run_gemm(), from tiles that were prepared for this plan or for one
/// with the same GemmPlan::preparation().
void run_gemm(const GemmPlan& plan, Engine& engine, const std::vector<PreparedTile>& tiles,
              Outcome& outcome);

/// c + A·B.
exact::ExactSums exact_product(const GemmPlan& plan, const TileProblem& problem,
                               const exact::ExactOptions& options = {});

}  // namespace guardbit::workloads
