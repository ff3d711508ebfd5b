#pragma once

#include <map>

#include "isa/matrix.hpp"
#include "validate/gpu/driver.hpp"
#include "validate/gpu/product_kernel.hpp"

namespace guardbit::validate {

struct MeasuredProduct {
  std::uint64_t cycles = 0;  ///< Of the busiest SM, from its first block's start to its last's end.
  double clock_mhz = 0;      ///< Meanwhile.
};

/// Times whole products of N(0, 1) operands, on cold caches.
class ProductMeter {
 public:
  explicit ProductMeter(const Gpu& gpu);

  /// Rejects a shape that bulk copies cannot move, or that is too large.
  static void check(const ProductKernel& kernel, const workloads::ProductShape& shape);
  /// The median of a few launches. Rejects a product whose corners are not its operands'.
  MeasuredProduct measure(const ProductKernel& kernel, const workloads::ProductShape& shape);

 private:
  /// A buffer in which a long row of values repeats.
  struct Repeated {
    Matrix values;
    GpuBuffer buffer;

    double at(std::uint64_t index) const { return values.value(0, index % values.size()); }
  };

  const Repeated& operand(const Format& type, bool of_b, std::uint64_t count);
  MeasuredProduct launch(const GpuModule& module, const ProductKernel& kernel,
                         const workloads::ProductShape& shape, const Repeated& a, const Repeated& b,
                         const GpuBuffer& d) const;

  const Gpu& gpu_;
  GpuModule flusher_;
  GpuBuffer flushed_;
  std::map<std::pair<std::string, bool>, Repeated> operands_;
};

}  // namespace guardbit::validate
