#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "units/engine/cpu/kernels.hpp"
#include "units/engine/plan/piece.hpp"

namespace guardbit::engine::cpu {

/// A kernel, bound to one arithmetic.
template <class Real>
struct Method {
  int width;  ///< Of a panel.
  Extent (*prepare)(const lanes::FactorPlan&, const Elements<Real>&) = nullptr;
  lanes::FactorPlan a;
  lanes::FactorPlan b;
  std::function<void(const Block<Real>&)> run;
  /// The magnitudes of c that it takes, besides zero.
  Real least_c = 0;
  Real most_c = std::numeric_limits<Real>::infinity();
  /// Otherwise it takes only a finite c, and only a finite result is sure.
  bool knows_specials = true;
  /// Of B, packed at a time. A kernel that takes a row through all of it needs it in the first
  /// cache.
  std::size_t panel_bytes = 32768;
  /// If set, these give `run` its Block::a_fused and b_fused, of `fused_bytes` for each element.
  std::function<void(const Block<Real>&, void* to)> fuse_a;
  std::function<void(const Block<Real>&, void* to)> fuse_b;
  std::size_t fused_bytes = 0;
  /// If set, `run` adds to a fixed-point register, and this adds that register to c.
  std::function<void(const Block<Real>&, Real* c)> read;
};

using Progress = std::function<void(std::uint64_t)>;

/// A lanes::Attempt: packs the piece's operands block by block, and runs the kernel on them.
template <class Real>
void run_packed(const Method<Real>& method, const lanes::Product& product, lanes::Piece& piece,
                const Progress& progress);

}  // namespace guardbit::engine::cpu
