#include "units/engine/cuda/common.cuh"
#include "units/engine/plan/interpreter.hpp"

namespace guardbit::engine::cuda {
namespace {

using lanes::factor_place;

template <bool of_b>
__global__ void decode(const lanes::FactorPlan plan, const __grid_constant__ InterpretedJob job) {
  const Factors& factors = of_b ? job.b : job.a;
  const Lines& lines = factors.lines;
  const LineRun run(factors.decoded.depth);
  for (std::size_t k = run.first; k < run.end; ++k) {
    const Scaled x = scaled_at(lines, run.line, k);
    const auto factor = lanes::make_factor(x.value, x.scale, plan);
    const std::size_t at = factor_place(run.line, k, factors.decoded.depth);
    factors.decoded.values[at] = factor.value;
    factors.decoded.powers[at] = lanes::power_code(factor.out_of_range ? 0 : factor.power, !of_b);
    if (factor.out_of_range) factors.out_of_range[run.line] = 1;
    if (of_b || job.chunk == 0) continue;
    // A chunk is a power of two.
    const std::size_t stored = lines.values.columns;
    job.places[at] =
        k < stored && run.line < lines.count
            ? (2 * k & ~std::size_t(job.chunk - 1)) + lines.positions[run.line * stored + k]
            : job.b.decoded.depth - 1;
  }
  if (run.first != 0) return;
  const Origin& origin = job.outputs.origin;
  factors.decoded.keys[run.line] =
      of_b ? column_key(job.seed, origin.stream, origin.column + run.line)
           : row_key(job.seed, origin.stream, origin.row + run.line) + place_key(origin.product, 0);
}

/// The products of one output, from `first` on.
struct Products {
  const InterpretedJob& job;
  std::size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  std::size_t column = blockIdx.x * blockDim.x + threadIdx.x;
  std::size_t first = 0;

  __device__ double a(int k) const { return job.a.decoded.values[a_place(k)]; }
  __device__ double b(int k) const { return job.b.decoded.values[b_place(k)]; }
  __device__ double power(int k) const {
    const int high_word = job.a.decoded.powers[a_place(k)] + job.b.decoded.powers[b_place(k)];
    return __hiloint2double(max(high_word, 0), 0);
  }
  __device__ double threshold(std::uint32_t key) const {
    const std::uint32_t own = job.a.decoded.keys[row] + job.b.decoded.keys[column];
    return lanes::threshold_of(own + place_key(first, 0) + key, job.program.random_bits);
  }

  __device__ std::size_t a_place(int k) const {
    return factor_place(row, first + k, job.a.decoded.depth);
  }
  __device__ std::size_t b_place(int k) const {
    return factor_place(column, job.chunk != 0 ? job.places[a_place(k)] : first + k,
                        job.b.decoded.depth);
  }
  __device__ bool exists() const {
    return row < job.outputs.rows && column < job.outputs.d.columns;
  }
  __device__ double& sum() const { return job.sums[row * job.b.lines.pitch + column]; }
};

template <class Sum>
struct Interpreted {
  static __device__ bool takes(const Products& products, double c) {
    return !lanes::out_of_range(c) && products.job.a.out_of_range[products.row] == 0 &&
           products.job.b.out_of_range[products.column] == 0;
  }

  /// Takes some products, and moves past them. Returns whether the result is sure.
  static __device__ bool run(Products& products, double& c) {
    typename lanes::Interpreter<Sum, Products>::Slots slots;
    lanes::Interpreter<Sum, Products> interpreter(products.job.program, products, slots);
    c = interpreter.run(c);
    products.first += products.job.program.products;
    return !interpreter.doubt() && !lanes::out_of_range(c);
  }
};

/// Fills a fixed-point register and reads it. It doubts any that comes near to overflow.
struct Register : Interpreted<lanes::Pair<double>> {
  /// As the read's products.
  struct Limbs {
    const Products& products;
    double high;
    double low;
    double margin;

    __device__ double a(int) const { return 1; }
    __device__ double b(int k) const { return k == 0 ? high : k == 1 ? low : margin; }
    __device__ double power(int) const { return 0; }
    __device__ double threshold(std::uint32_t key) const { return products.threshold(key); }
  };

  static __device__ bool read(const Limbs& limbs, double& c) {
    using Read = lanes::Interpreter<lanes::Pair<double>, Limbs>;
    Read::Slots slots;
    Read interpreter(limbs.products.job.program, limbs, slots);
    c = interpreter.run(c);
    return !interpreter.doubt() && !lanes::out_of_range(c);
  }

  static __device__ bool run(Products& products, double& c) {
    const InterpretedJob& job = products.job;
    const lanes::FixedPlan& plan = job.adding;
    const std::size_t end = job.read_every != 0
                                ? min(products.first + job.read_every, job.outputs.products)
                                : job.outputs.products;
    const double limit = lanes::two_to(plan.product_limit);
    lanes::Adder<lanes::Pair<double>> adder(0.0);
    bool sure = true;
    for (; products.first < end; products.first += plan.products) {
      for (int k = 0; k < plan.products; ++k) {
        double x = products.a(k) * products.b(k);
        if (plan.wide_products && lanes::is_finite(x))
          adder.add(lanes::Single<double>{fma(products.a(k), products.b(k), -x)});
        sure &= !(fabs(x) >= limit && lanes::is_finite(x));
        if (plan.cut.cuts) {
          const int site = k % plan.fused_terms;
          x = lanes::cut_under(lanes::Single<double>{x}, 1.0, plan.cut, products,
                               place_key(k - site, site))
                  .high;
        }
        adder.add(lanes::Single<double>{x});
        sure &= !(fabs(adder.high) >= plan.near_top && lanes::is_finite(adder.high));
      }
    }
    const lanes::Pair<double> sum = adder.total();
    const double margin = adder.lost > 0 && lanes::is_finite(adder.lost) ? 2 * adder.lost : 0;
    double lower = c;
    sure &= read({products, sum.high, sum.low, margin}, c);
    return sure && (margin == 0 ||
                    (read({products, sum.high, sum.low, -margin}, lower) && lower == c && c != 0));
  }
};

// is_native_fma() admits only the roundings that the GPU has.

__device__ float fused(float a, float b, float c, Rounding rounding) {
  switch (rounding) {
    case Rounding::rne: return __fmaf_rn(a, b, c);
    case Rounding::rz: return __fmaf_rz(a, b, c);
    case Rounding::rd: return __fmaf_rd(a, b, c);
    case Rounding::ru: return __fmaf_ru(a, b, c);
    case Rounding::rna:
    case Rounding::ro:
    case Rounding::sr: break;
  }
  __trap();
  return c;
}

__device__ double fused(double a, double b, double c, Rounding rounding) {
  switch (rounding) {
    case Rounding::rne: return __fma_rn(a, b, c);
    case Rounding::rz: return __fma_rz(a, b, c);
    case Rounding::rd: return __fma_rd(a, b, c);
    case Rounding::ru: return __fma_ru(a, b, c);
    case Rounding::rna:
    case Rounding::ro:
    case Rounding::sr: break;
  }
  __trap();
  return c;
}

template <class Real>
struct Native {
  static __device__ bool takes(const Products&, double) { return true; }

  static __device__ bool run(Products& products, double& c) {
    Real sum = c;
    for (int k = 0; k < products.job.program.products; ++k) {
      sum = fused(Real(products.a(k)), Real(products.b(k)), sum, products.job.fma_rounding);
    }
    c = sum;
    products.first += products.job.program.products;
    return true;
  }
};

__device__ void doubt(const Outputs& out, std::size_t row, std::size_t column) {
  out.doubts[row * out.d.columns + column] = 1;
  *out.any_doubt = 1;
}

template <bool keeps>
__global__ void copy_sums(const __grid_constant__ Outputs out, double* sums) {
  const std::size_t row = blockIdx.y * blockDim.y + threadIdx.y;
  const std::size_t column = blockIdx.x * blockDim.x + threadIdx.x;
  const bool exists = row < out.rows && column < out.d.columns;
  double& sum = sums[row * gridDim.x * blockDim.x + column];
  if (!keeps) {
    sum = exists ? value_at(out.d, row, column) : 0;
  } else if (exists) {
    lanes::is_finite(sum) ? set_value(out, row, column, sum) : doubt(out, row, column);
  }
}

template <class Method>
__global__ void chain(const __grid_constant__ InterpretedJob job) {
  const Outputs& out = job.outputs;
  Products products{job};
  if (!products.exists()) return;
  double c = value_at(out.d, products.row, products.column);
  float total = c;
  if (out.interval != 0) c = 0;
  bool sure = Method::takes(products, c);
  if (sure && job.sums != nullptr && lanes::is_finite(products.sum()))
    return set_value(out, products.row, products.column, products.sum());
  for (std::size_t due = out.interval; sure && products.first < out.products;) {
    sure = Method::run(products, c);
    if (out.interval != 0 && (products.first == due || products.first == out.products)) {
      total += static_cast<float>(c);
      c = 0;
      due += out.interval;
    }
  }
  if (out.interval != 0) c = total;
  if (sure && !(job.doubts_nan && c != c)) {
    set_value(out, products.row, products.column, c);
  } else {
    doubt(out, products.row, products.column);
  }
}

/// A thread for each output, padding included.
Shape output_shape(const Lines& a, const Lines& b) {
  const dim3 block(32, 8);
  return {dim3(b.pitch / block.x, a.pitch / block.y), block};
}

}  // namespace

void decode_factors(const lanes::FactorPlan& plan, const InterpretedJob& job, bool of_b) {
  const Factors& factors = of_b ? job.b : job.a;
  launch(of_b ? decode<true> : decode<false>, LineRun::shape(factors.lines, factors.decoded.depth),
         plan, job);
}

void stage_sums(const Outputs& outputs, const Lines& a, const Lines& b, double* sums) {
  launch(copy_sums<false>, output_shape(a, b), outputs, sums);
}

void keep_sums(const Outputs& outputs, const Lines& a, const Lines& b, double* sums) {
  launch(copy_sums<true>, output_shape(a, b), outputs, sums);
}

void run_interpreted(const InterpretedJob& job) {
  const Shape shape = output_shape(job.a.lines, job.b.lines);
  switch (job.method) {
    case InterpretedJob::singles:
      return launch(chain<Interpreted<lanes::Single<double>>>, shape, job);
    case InterpretedJob::pairs: return launch(chain<Interpreted<lanes::Pair<double>>>, shape, job);
    case InterpretedJob::fma_f32: return launch(chain<Native<float>>, shape, job);
    case InterpretedJob::fma_f64: return launch(chain<Native<double>>, shape, job);
    case InterpretedJob::fixed: return launch(chain<Register>, shape, job);
  }
}

}  // namespace guardbit::engine::cuda
