// The Truncated and Scaled rules on ordinary values, in one multiply-add a product.
//
// A step's sum S rides on a number M so large that the last place of the double M + S is 2^(E − F).
// A multiply-add that rounds down then cuts a positive product toward zero as it adds it, and cuts
// a negative one a place too low. Each factor of A is made very slightly larger, so that this holds
// even for a product that needs no cut. Then M need only start with a count of the negative ones.
// A zero is given as a tiny positive number, so that it too is counted rightly.
//
// A sum that may be subnormal or overflow, or that has a term that is not finite, comes out as NaN.
#include <cfloat>

#include "units/engine/cuda/tiles.cuh"

namespace guardbit::engine::cuda {
namespace {

constexpr std::uint32_t exponent_bits = 0x7FF0'0000;
constexpr std::uint32_t half = 1 << 19;
// Exponents go two to a word, each in the place that it has in a double's top 16 bits.
constexpr std::uint32_t twice = 0x1'0001;
constexpr int bias = 1023 << 4;
constexpr int zero_exponent = -0x4000;
/// Above that of any product with a zero, and below any other's.
constexpr std::uint32_t no_exponent = 0x400;

constexpr double tiny = 0x1p-900;
/// Its last place is far above any product with `tiny`.
constexpr double lowest_floor = 0x1p-500;
/// Up to these, no sum comes near f32's overflow.
constexpr double most_ordinary_factor = 0x1p40;
constexpr double most_ordinary_c = 0x1p100;

constexpr int quad = TruncatedJob::quad;
constexpr int signs_in_word = 32;

__device__ __forceinline__ std::uint32_t high_word(double x) { return __double2hiint(x); }

/// A thread takes one step of one line. A's exponents carry the bias.
template <bool is_a>
__global__ void decode(const lanes::FactorPlan plan, const __grid_constant__ TruncatedJob job) {
  constexpr int own = is_a ? own_rows : own_columns;
  const Terms& terms = is_a ? job.a : job.b;
  const std::size_t line = blockIdx.y * tile_side + threadIdx.x;
  const int steps = (job.products + job.fused_terms - 1) / job.fused_terms;
  const int within = blockIdx.x % steps * job.fused_terms;
  const std::size_t first = std::size_t{blockIdx.x} / steps * job.products + within;
  const int count = min(job.fused_terms, job.products - within);
  std::uint32_t signs = 0;
  for (int i = job.slots - 1; i >= 0; --i) {
    const Scaled x = i < count ? scaled_at(terms.lines, line, first + i) : Scaled{};
    const auto factor = lanes::make_factor(x.value, x.scale, plan);
    const bool is_ordinary = !factor.out_of_range && fabs(factor.value) <= most_ordinary_factor &&
                             factor.power <= most_ordinary_factor;
    const double value = factor.value == 0 ? tiny : factor.value * (is_a ? job.nudge : 1);
    const int biased = high_word(factor.power) >> 16;
    const std::uint16_t exponent = biased == 0 ? zero_exponent : is_a ? biased : biased - bias;
    const std::size_t slot = std::size_t{blockIdx.x} * job.slots + i;
    const std::size_t row = slot * terms.lines.pitch;
    terms.values[row + place_of<double>(line, own)] = is_ordinary ? value : NAN;
    if (is_a) {
      terms.exponents[row + place_of<std::uint32_t>(line, own)] = exponent * twice;
    } else {
      reinterpret_cast<std::uint16_t*>(terms.exponents)[row + line] = exponent;
    }
    signs = signs << 1 | (value < 0);
    if (i % quad == 0) terms.signs[row / quad + place_of<std::uint32_t>(line, own)] = signs;
  }
}

struct Stage {
  Chunk<double> a;
  Chunk<double> b;
  // These are the next step's, whose largest is found while this one's products are added.
  Chunk<std::uint32_t> a_exponents;
  Chunk<std::uint32_t, chunk_depth, tile_side / 2> b_exponents;
  Chunk<std::uint32_t, chunk_depth / quad> a_signs;
  Chunk<std::uint32_t, chunk_depth / quad> b_signs;
};

class Thread {
 public:
  __device__ explicit Thread(const TruncatedJob& job)
      : job_(job), row_(blockIdx.y * tile_side), column_(blockIdx.x * tile_side) {}

  __device__ __forceinline__ void run() {
    const bool promotes = job_.interval_steps != 0;
    for_each_own([&](int i, int j) {
      const double c = promotes ? 0 : sum_at(i, j) + 0.0;
      x_[i][j] = fabs(c) <= most_ordinary_c ? c : NAN;
      largest_[i][j / 2] = no_exponent * twice;
    });
    for (int k = 0; k < job_.slots; ++k) {
      raise_exponents(job_.a.exponents + k * job_.a.lines.pitch + row_,
                      job_.b.exponents + (k * job_.b.lines.pitch + column_) / 2);
    }
    for (int step = 1, due = job_.interval_steps; step <= job_.steps; ++step) {
      add_step();
      if (!promotes || (step != due && step != job_.steps)) continue;
      due += job_.interval_steps;
      for_each_own([&](int i, int j) {
        sum_at(i, j) = static_cast<float>(sum_at(i, j)) + static_cast<float>(x_[i][j]);
        x_[i][j] = 0;
      });
    }
    // From here up, the last place of a sum is a normal number.
    const std::uint32_t least = (high_word(job_.least_exponent) >> 16) - no_exponent - 1;
    const bool is_sure = min(lowest_ >> 16, lowest_ & 0xffff) >= least;
    for_each_own([&](int i, int j) {
      if (!promotes || !is_sure) sum_at(i, j) = is_sure ? x_[i][j] : NAN;
    });
  }

 private:
  __device__ __forceinline__ double& sum_at(int i, int j) const {
    return job_.sums[(row_ + threadIdx.y * own_rows + i) * job_.b.lines.pitch + column_ +
                     threadIdx.x * own_columns + j];
  }

  __device__ __forceinline__ void raise_exponents(const std::uint32_t* a, const std::uint32_t* b) {
    const Own<std::uint32_t, own_rows> ea(a, threadIdx.y);
    const Own<std::uint32_t, own_columns / 2> eb(b, threadIdx.x);
    for_each_own([&](int i, int j) {
      if (j % 2 == 0)
        largest_[i][j / 2] = __viaddmax_s16x2(ea.at[i], eb.at[j / 2], largest_[i][j / 2]);
    });
  }

  /// Calls body(i, j, count) with the negative products among the step's next few.
  template <class Body>
  __device__ __forceinline__ void count_negatives(Body body) const {
    const int at = slot_ % chunk_depth / quad;
    const Own<std::uint32_t, own_rows> a(stage_->a_signs.at[at], threadIdx.y);
    const Own<std::uint32_t, own_columns> b(stage_->b_signs.at[at], threadIdx.x);
    for_each_own([&](int i, int j) { body(i, j, __popc(a.at[i] ^ b.at[j])); });
  }

  /// Turns each c into M + cut c. M is 1.5 × 2^(E − F + 52).
  __device__ __forceinline__ void start_sums() {
    const std::uint32_t to_m = (((52 - job_.fraction_bits) << 20) + half) >> 16;
    const std::uint32_t floor = (high_word(fmax(job_.floor, lowest_floor)) >> 16) + to_m;
    std::uint32_t both = 0;
    count_negatives([&](int i, int j, int negatives) {
      double& c = x_[i][j];
      if (j % 2 == 0) {
        const std::uint32_t tops = __byte_perm(high_word(c), high_word(x_[i][j + 1]), 0x7632);
        both = __vmaxs2(tops & (exponent_bits >> 16) * twice, largest_[i][j / 2]);
        largest_[i][j / 2] = no_exponent * twice;
        lowest_ = __viaddmin_u16x2(both, (0xffff - no_exponent) * twice, lowest_);
        both = __viaddmax_s16x2(both, to_m * twice, floor * twice);
      }
      const std::uint32_t m = j % 2 == 0 ? both << 16 : both & 0xffff'0000;
      c = __fma_rd(c, 1 + DBL_EPSILON, __hiloint2double(m, negatives + (high_word(c) >> 31)));
    });
  }

  __device__ __forceinline__ void add_quad() {
    // Unrolled, it needs moves between registers.
#pragma unroll 1
    for (int k = slot_ % chunk_depth, end = k + quad; k < end; ++k) {
      const Own<double, own_rows> a(stage_->a.at[k], threadIdx.y);
      const Own<double, own_columns> b(stage_->b.at[k], threadIdx.x);
      raise_exponents(stage_->a_exponents.at[k], stage_->b_exponents.at[k]);
      for_each_own([&](int i, int j) { x_[i][j] = __fma_rd(a.at[i], b.at[j], x_[i][j]); });
    }
  }

  __device__ __forceinline__ void add_step() {
    for (int done = 0; done < job_.slots; done += quad, slot_ += quad) {
      if (slot_ % chunk_depth == 0) {
        stage_ = &next_chunk<Stage>(slot_, std::size_t(job_.steps) * job_.slots,
                                    [&](Stage& stage, std::size_t k) { fetch(stage, k); });
      }
      if (done == 0) {
        start_sums();
      } else if (done % signs_in_word == 0) {
        count_negatives([&](int i, int j, int negatives) {
          x_[i][j] = __longlong_as_double(__double_as_longlong(x_[i][j]) + negatives);
        });
      }
      add_quad();
    }
    const auto kept = static_cast<long long>(~0ULL << (52 - job_.result_bits));
    for_each_own([&](int i, int j) {
      const double m = __hiloint2double((high_word(x_[i][j]) & exponent_bits) | half, 0);
      x_[i][j] = __longlong_as_double(__double_as_longlong(x_[i][j] - m) & kept);
    });
  }

  __device__ __forceinline__ void fetch(Stage& stage, std::size_t k) const {
    const std::size_t a = job_.a.lines.pitch;
    const std::size_t b = job_.b.lines.pitch;
    const std::size_t next = k + job_.slots;
    stage.a.fetch(job_.a.values + k * a + row_, a);
    stage.b.fetch(job_.b.values + k * b + column_, b);
    stage.a_exponents.fetch(job_.a.exponents + next * a + row_, a);
    stage.b_exponents.fetch(job_.b.exponents + (next * b + column_) / 2, b / 2);
    stage.a_signs.fetch(job_.a.signs + k / quad * a + row_, a);
    stage.b_signs.fetch(job_.b.signs + k / quad * b + column_, b);
  }

  const TruncatedJob& job_;
  const std::uint32_t row_;
  const std::uint32_t column_;
  const Stage* stage_ = nullptr;
  std::uint32_t slot_ = 0;
  /// Of any step's E, less no_exponent + 1, so that a step of zeros does not count.
  std::uint32_t lowest_ = ~0U;
  double x_[own_rows][own_columns];
  std::uint32_t largest_[own_rows][own_columns / 2];
};

__global__ void __launch_bounds__(tile_threads)
    truncated(const __grid_constant__ TruncatedJob job) {
  Thread(job).run();
}

}  // namespace

void decode_terms(const lanes::FactorPlan& plan, const TruncatedJob& job, bool of_b) {
  const std::size_t pitch = (of_b ? job.b : job.a).lines.pitch;
  launch(of_b ? decode<false> : decode<true>, {dim3(job.steps, pitch / tile_side), dim3(tile_side)},
         plan, job);
}

void run_truncated(const TruncatedJob& job) {
  launch(truncated, tile_shape(job.a.lines, job.b.lines, 2 * sizeof(Stage)), job);
}

}  // namespace guardbit::engine::cuda
