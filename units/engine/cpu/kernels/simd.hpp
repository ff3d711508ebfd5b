#pragma once

// Vectors of the widest kind that the including file is compiled for. Everything here and in the
// kernels is local to that file, so that the linker cannot hand one instruction set's code to a
// caller on another.

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#include <cstdint>
#include <utility>

#include "units/engine/plan/scalar.hpp"

namespace guardbit::engine::cpu {
namespace {

#if defined(__AVX512BW__) && defined(__AVX512DQ__)
#define GUARDBIT_VECTOR_BYTES 64
#elif defined(__AVX2__) && defined(__FMA__)
#define GUARDBIT_VECTOR_BYTES 32
#else
#define GUARDBIT_VECTOR_BYTES 16
#endif

constexpr int vector_bytes = GUARDBIT_VECTOR_BYTES;
constexpr int float_lanes = vector_bytes / 4;
constexpr int double_lanes = vector_bytes / 8;

using Bytes = std::uint8_t __attribute__((vector_size(vector_bytes)));
using Ints = std::int32_t __attribute__((vector_size(vector_bytes)));
using Words = std::uint32_t __attribute__((vector_size(vector_bytes)));
using Longs = std::int64_t __attribute__((vector_size(vector_bytes)));
using UnsignedLongs = std::uint64_t __attribute__((vector_size(vector_bytes)));
using Floats = float __attribute__((vector_size(vector_bytes)));
using Doubles = double __attribute__((vector_size(vector_bytes)));

template <class Vector>
inline Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
inline void store(void* to, const Vector& vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

template <class Vector, class Scalar, std::size_t... lane>
inline Vector spread(Scalar x, std::index_sequence<lane...>) {
  return Vector{(static_cast<void>(lane), x)...};
}

template <class Vector, class Scalar>
inline Vector spread(Scalar x) {
  static_assert(sizeof(Scalar) == sizeof(Vector{}[0]));
  return spread<Vector>(x, std::make_index_sequence<sizeof(Vector) / sizeof(Scalar)>());
}

template <class Vector>
inline Vector larger(Vector x, Vector y) {
  return x > y ? x : y;
}

template <class Vector>
inline Vector smaller(Vector x, Vector y) {
  return x < y ? x : y;
}

inline Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }

// The directions of round_lanes(), numbered as x86 does.
constexpr int to_even = 0;
constexpr int down = 1;
constexpr int up = 2;
constexpr int toward_zero = 3;

#if GUARDBIT_VECTOR_BYTES == 64

// The masked forms keep GCC 12 from warning about its own headers.
inline Ints truncate(Floats x) { return Ints(_mm512_maskz_cvttps_epi32(0xFFFF, x)); }
inline Bytes add_saturating(Bytes x, Bytes y) {
  return Bytes(_mm512_adds_epu8(__m512i(x), __m512i(y)));
}
inline Words absolute(Words x) { return Words(_mm512_maskz_abs_epi32(0xFFFF, __m512i(x))); }
inline Bytes table_at(const std::uint8_t* entries) {
  return Bytes(_mm512_maskz_broadcast_i32x4(0xFFFF, load<__m128i>(entries)));
}
/// Each byte looks in the table's own 16 bytes. One with its top bit set gives zero.
inline Bytes look_up(Bytes table, Bytes x) {
  return Bytes(_mm512_shuffle_epi8(__m512i(table), __m512i(x)));
}
/// The larger magnitude.
inline Floats larger_size(Floats x, Floats y) {
  return _mm512_maskz_range_ps(0xFFFF, x, y, 0b1011);
}
inline bool any_reaches(Floats x, Floats y) { return _mm512_cmp_ps_mask(x, y, _CMP_GE_OQ) != 0; }
inline Words pair_products(Words x, Words y) {
  return Words(_mm512_maskz_madd_epi16(0xFFFF, __m512i(x), __m512i(y)));
}
inline Floats round_down(Floats x) {
  return _mm512_maskz_roundscale_ps(0xFFFF, x, down | _MM_FROUND_NO_EXC);
}
inline Doubles widened(const float* x) { return _mm512_maskz_cvtps_pd(0xFF, load<__m256>(x)); }
inline Doubles widened(const std::int32_t* x) {
  return _mm512_maskz_cvtepi32_pd(0xFF, load<__m256i>(x));
}
inline bool any_lane(Longs x) { return _mm512_test_epi64_mask(__m512i(x), __m512i(x)) != 0; }
inline Floats fused(Floats x, Floats y, Floats z) { return _mm512_fmadd_ps(x, y, z); }
inline Doubles fused(Doubles x, Doubles y, Doubles z) { return _mm512_fmadd_pd(x, y, z); }
/// Whatever the thread's rounding mode.
inline Doubles fused_to_nearest(Doubles x, Doubles y, Doubles z) {
  return _mm512_fmadd_round_pd(x, y, z, to_even | _MM_FROUND_NO_EXC);
}
inline Doubles maximum(Doubles x, Doubles y) { return _mm512_maskz_max_pd(0xFF, x, y); }
inline Doubles minimum(Doubles x, Doubles y) { return _mm512_maskz_min_pd(0xFF, x, y); }
template <int direction>
inline Doubles round_lanes(Doubles x) {
  return _mm512_maskz_roundscale_pd(0xFF, x, direction | _MM_FROUND_NO_EXC);
}

#elif GUARDBIT_VECTOR_BYTES == 32

inline Ints truncate(Floats x) { return Ints(_mm256_cvttps_epi32(x)); }
inline Bytes add_saturating(Bytes x, Bytes y) {
  return Bytes(_mm256_adds_epu8(__m256i(x), __m256i(y)));
}
inline Words absolute(Words x) { return Words(_mm256_abs_epi32(__m256i(x))); }
inline Bytes table_at(const std::uint8_t* entries) {
  return Bytes(_mm256_broadcastsi128_si256(load<__m128i>(entries)));
}
inline Bytes look_up(Bytes table, Bytes x) {
  return Bytes(_mm256_shuffle_epi8(__m256i(table), __m256i(x)));
}
inline Words pair_products(Words x, Words y) {
  return Words(_mm256_madd_epi16(__m256i(x), __m256i(y)));
}
inline Floats round_down(Floats x) { return _mm256_round_ps(x, down | _MM_FROUND_NO_EXC); }
inline Doubles widened(const float* x) { return _mm256_cvtps_pd(load<__m128>(x)); }
inline Doubles widened(const std::int32_t* x) { return _mm256_cvtepi32_pd(load<__m128i>(x)); }
inline bool any_lane(Longs x) { return _mm256_testz_si256(__m256i(x), __m256i(x)) == 0; }
inline Floats fused(Floats x, Floats y, Floats z) { return _mm256_fmadd_ps(x, y, z); }
inline Doubles fused(Doubles x, Doubles y, Doubles z) { return _mm256_fmadd_pd(x, y, z); }
inline Doubles maximum(Doubles x, Doubles y) { return _mm256_max_pd(x, y); }
inline Doubles minimum(Doubles x, Doubles y) { return _mm256_min_pd(x, y); }
template <int direction>
inline Doubles round_lanes(Doubles x) {
  return _mm256_round_pd(x, direction | _MM_FROUND_NO_EXC);
}

#else

/// C++ leaves a conversion that overflows undefined, so such lanes give zero.
inline Ints truncate(Floats x) {
  return __builtin_convertvector(Floats(Ints(x) & (x < 0x1p31F) & (x > -0x1p31F)), Ints);
}
inline Bytes add_saturating(Bytes x, Bytes y) { return smaller(x, Bytes(~y)) + y; }
inline Words absolute(Words x) { return smaller(x, Words(-x)); }
/// Each lane holds two signed 16-bit integers, and gives their dot product.
inline Words pair_products(Words x, Words y) {
#if defined(__SSE2__)
  return Words(_mm_madd_epi16(__m128i(x), __m128i(y)));
#else
  return Words((Ints(x << 16) >> 16) * (Ints(y << 16) >> 16)) +
         Words((Ints(x) >> 16) * (Ints(y) >> 16));
#endif
}
/// For magnitudes below 2^31.
inline Floats round_down(Floats x) {
  const Floats whole = to_floats(truncate(x));
  return whole + to_floats(whole > x);
}
template <class Scalar>
inline Doubles widened(const Scalar* x) {
  return Doubles{static_cast<double>(load<Scalar>(x)), static_cast<double>(load<Scalar>(x + 1))};
}
inline bool any_lane(Longs x) { return (x[0] | x[1]) != 0; }
inline Floats fused(Floats x, Floats y, Floats z) {
  for (int i = 0; i < float_lanes; ++i) z[i] = __builtin_fmaf(x[i], y[i], z[i]);
  return z;
}
inline Doubles fused(Doubles x, Doubles y, Doubles z) {
  return Doubles{__builtin_fma(x[0], y[0], z[0]), __builtin_fma(x[1], y[1], z[1])};
}
inline Doubles maximum(Doubles x, Doubles y) { return x > y ? x : y; }
inline Doubles minimum(Doubles x, Doubles y) { return x < y ? x : y; }
/// Adding 2^52 rounds away a smaller number's fraction.
template <int direction>
inline Doubles round_lanes(Doubles x) {
  const Longs sign = Longs(x) & INT64_MIN;
  const auto size = Doubles(Longs(x) ^ sign);
  const auto one = Longs(spread<Doubles>(1.0));
  Doubles whole = size < 0x1p52 ? (size + 0x1p52) - 0x1p52 : size;
  if (direction == toward_zero) whole -= Doubles(one & (whole > size));
  whole = Doubles(Longs(whole) | sign);
  if (direction == down) whole -= Doubles(one & (whole > x));
  if (direction == up) whole += Doubles(one & (whole < x));
  return Doubles(Longs(whole) | sign);
}

#endif

#if GUARDBIT_VECTOR_BYTES < 64
inline Floats larger_size(Floats x, Floats y) {
  return Floats(larger(Ints(x) & INT32_MAX, Ints(y) & INT32_MAX));
}
inline bool any_reaches(Floats x, Floats y) { return any_lane(Longs(x >= y)); }
#endif

/// Lane i comes from lane place(i) of x, whose lanes those of y follow.
template <class Place>
inline Words shuffled(Words x, Words y, Place) {
  return [&]<int... i>(std::integer_sequence<int, i...>) {
    return __builtin_shufflevector(x, y, Place()(i)...);
  }(std::make_integer_sequence<int, float_lanes>());
}

// Words stay in their own 16 bytes, where that is fast on every processor.

/// Joins the first or the second two of every four lanes.
template <int half>
inline Longs paired(Words low, Words high) {
  return Longs(shuffled(
      low, high, [](int i) { return i / 4 * 4 + 2 * half + i % 4 / 2 + i % 2 * float_lanes; }));
}
/// Undoes paired().
inline Words low_words(UnsignedLongs first, UnsignedLongs second) {
  return shuffled(Words(first), Words(second),
                  [](int i) { return i / 4 * 4 + i % 2 * 2 + i % 4 / 2 * float_lanes; });
}
/// The lanes that paired<0>() takes, and then those of paired<1>().
inline Words in_order_of_pairs(Words x) {
  return shuffled(x, x,
                  [](int i) { return i % double_lanes / 2 * 4 + i / double_lanes * 2 + i % 2; });
}
/// Undoes that.
inline Words in_order_of_lanes(Words x) {
  return shuffled(x, x, [](int i) { return i / 4 * 2 + i % 4 / 2 * double_lanes + i % 2; });
}

/// For where nothing rounds, so that it need not be fused if that would be slow.
template <class Vector>
inline Vector exact_fused(Vector x, Vector y, Vector z) {
  return vector_bytes > 16 ? fused(x, y, z) : x * y + z;
}

/// Keeps GCC from loading x again for each of its uses.
template <class Vector>
inline Vector in_register(Vector x) {
#if GUARDBIT_VECTOR_BYTES > 16
  asm("" : "+v"(x));
#endif
  return x;
}

/// A prefetch into the second cache. GCC would drop a loop that holds only prefetches.
inline void fetch_soon(const void* address) {
  __builtin_prefetch(address, 0, 2);
  asm volatile("");
}

/// Calls body(0), ..., body(count − 1), unrolled.
template <int count, class Body>
inline void unrolled(Body body) {
  [&]<int... i>(std::integer_sequence<int, i...>) {
    (body(i), ...);
  }(std::make_integer_sequence<int, count>());
}

template <int count>
struct Masks {
  Longs v[count] = {};

  template <class Make>
  static Masks each(Make make) {
    Masks x;
    unrolled<count>([&](int i) { x.v[i] = make(i); });
    return x;
  }

  friend Masks operator&&(const Masks& x, const Masks& y) {
    return each([&](int i) { return x.v[i] & y.v[i]; });
  }
  friend Masks operator||(const Masks& x, const Masks& y) {
    return each([&](int i) { return x.v[i] | y.v[i]; });
  }
  friend Masks operator!=(const Masks& x, const Masks& y) {
    return each([&](int i) { return x.v[i] ^ y.v[i]; });
  }
  friend Masks operator!(const Masks& x) {
    return each([&](int i) { return ~x.v[i]; });
  }
  friend bool any(const Masks& x) {
    Longs all{};
    unrolled<count>([&](int i) { all |= x.v[i]; });
    return any_lane(all);
  }
};

/// Sets the bytes of the lanes that are true.
template <int count>
inline void mark_doubts(const Masks<count>& mask, std::uint8_t* doubts) {
  if (!any(mask)) return;
  for (const Longs& vector : mask.v) {
    for (int i = 0; i < double_lanes; ++i) *doubts++ |= vector[i] & 1;
  }
}

/// `count` vectors that act as one double does in plan/scalar.hpp.
template <int count>
struct Reals {
  using Mask = Masks<count>;
  static constexpr int size = count * double_lanes;

  Doubles v[count];

  Reals() = default;
  Reals(double x) {
    unrolled<count>([&](int i) { v[i] = spread<Doubles>(x); });
  }

  template <class Make>
  static Reals each(Make make) {
    Reals x;
    unrolled<count>([&](int i) { x.v[i] = Doubles(make(i)); });
    return x;
  }
  static Reals read(const double* from) {
    return each([&](int i) { return load<Doubles>(from + i * double_lanes); });
  }
  void write(double* to) const {
    unrolled<count>([&](int i) { store(to + i * double_lanes, v[i]); });
  }

  template <class Scalar>
  static Reals widen(const void* from) {
    return each(
        [&](int i) { return widened(static_cast<const Scalar*>(from) + i * double_lanes); });
  }
  void narrow(float* to) const {
    using Half = float __attribute__((vector_size(vector_bytes / 2)));
    unrolled<count>(
        [&](int i) { store(to + i * double_lanes, __builtin_convertvector(v[i], Half)); });
  }

  friend Reals operator+(const Reals& x, const Reals& y) {
    return each([&](int i) { return x.v[i] + y.v[i]; });
  }
  friend Reals operator-(const Reals& x, const Reals& y) {
    return each([&](int i) { return x.v[i] - y.v[i]; });
  }
  friend Reals operator*(const Reals& x, const Reals& y) {
    return each([&](int i) { return x.v[i] * y.v[i]; });
  }
  friend Mask operator<(const Reals& x, const Reals& y) {
    return Mask::each([&](int i) { return Longs(x.v[i] < y.v[i]); });
  }
  friend Mask operator>(const Reals& x, const Reals& y) { return y < x; }
  friend Mask operator>=(const Reals& x, const Reals& y) {
    return Mask::each([&](int i) { return Longs(x.v[i] >= y.v[i]); });
  }
  friend Mask operator==(const Reals& x, const Reals& y) {
    return Mask::each([&](int i) { return Longs(x.v[i] == y.v[i]); });
  }
  friend Mask is_positive_zero(const Reals& x) {
    return Mask::each([&](int i) { return Longs(Longs(x.v[i]) == 0); });
  }
  friend Reals choose(const Mask& which, const Reals& x, const Reals& y) {
    return each(
        [&](int i) { return (which.v[i] & Longs(x.v[i])) | (~which.v[i] & Longs(y.v[i])); });
  }
  friend Reals lesser(const Reals& x, const Reals& y) {
    return each([&](int i) { return minimum(x.v[i], y.v[i]); });
  }
  friend Reals greater(const Reals& x, const Reals& y) {
    return each([&](int i) { return maximum(x.v[i], y.v[i]); });
  }
  friend Reals magnitude(const Reals& x) {
    return each([&](int i) { return Longs(x.v[i]) & INT64_MAX; });
  }
  friend Reals with_sign_of(const Reals& x, const Reals& sign) {
    return each(
        [&](int i) { return (Longs(x.v[i]) & INT64_MAX) | (Longs(sign.v[i]) & INT64_MIN); });
  }
  friend Reals power_of(const Reals& x) {
    return each([&](int i) { return Longs(x.v[i]) & lanes::exponent_mask; });
  }
  friend Reals reciprocal(const Reals& x) {
    return each([&](int i) { return lanes::twice_one - Longs(x.v[i]); });
  }
  /// 2^exponent / x, for a power of two.
  friend Reals over(int exponent, const Reals& x) {
    const std::uint64_t top = lanes::twice_one + (static_cast<std::uint64_t>(exponent) << 52);
    return each([&](int i) { return top - UnsignedLongs(x.v[i]); });
  }
  friend Reals exact_multiply_add(const Reals& x, const Reals& y, const Reals& z) {
    return each([&](int i) { return exact_fused(x.v[i], y.v[i], z.v[i]); });
  }
  friend Reals multiply_add(const Reals& x, const Reals& y, const Reals& z) {
    return each([&](int i) { return fused(x.v[i], y.v[i], z.v[i]); });
  }
  friend Reals round_toward_zero(const Reals& x) { return x.round<toward_zero>(); }
  friend Reals round_down(const Reals& x) { return x.round<down>(); }
  friend Reals round_up(const Reals& x) { return x.round<up>(); }
  friend Reals round_to_even(const Reals& x) { return x.round<to_even>(); }

 private:
  template <int direction>
  Reals round() const {
    return each([&](int i) { return round_lanes<direction>(v[i]); });
  }
};

}  // namespace
}  // namespace guardbit::engine::cpu
