#pragma once

// Written-out trees whose zero sums have IEEE 754's signs, though their terms are cut or cancel.

#include <vector>

#include "units/arithmetic/hard_rows.hpp"

namespace guardbit::arithmetic {

inline std::vector<Arithmetic> trees_with_signed_zeros() {
  using Source = Term::Source;
  std::vector<Arithmetic> all;
  for (const Rounding rounding : {Rounding::rne, Rounding::rd}) {
    for (const std::optional<Cut> cut : {std::optional<Cut>(), {Cut{4}}}) {
      Parameters p = default_parameters(Rule::tree, formats::f32);
      p.fused_terms = 16;
      Node products{.name = "products", .floor = cut ? std::optional(-2) : std::nullopt};
      for (int k = 0; k < p.fused_terms; ++k) products.terms.push_back({Source::product, k, cut});
      p.nodes = {products,
                 {.name = "sum",
                  .terms = {{Source::node, 0, cut}, {Source::c, 0, cut, 3}},
                  .normaliser = Normaliser{.rounding = rounding}}};
      all.emplace_back(parse_instruction("wgmma.m64n8k16.f32.f16.f16"), p, formats::f32);
    }
  }
  return all;
}

/// One f16 instruction. Most terms are zeros of one sign, and the others are tiny or cancel.
inline Problem product_of_zeros(const Arithmetic& arithmetic, std::size_t m, std::size_t n,
                                Random& random) {
  Problem problem{zero_operands(arithmetic.instruction, m, n, 16), Matrix(formats::f32, m, n)};
  const auto sign = [&] { return Bits{random() % 2} << 15; };
  for (Matrix* lines : {&problem.operands.a, &problem.operands.b}) {
    for (std::size_t line = 0; line < lines->rows(); ++line) {
      const Bits usual = sign();
      const Bits size = std::array<Bits, 3>{0, 0x0400, 0x3C00}[random() % 3];
      for (std::size_t k = 0; k < 16; ++k) lines->set(line, k, usual | (k < 2 ? size : 0));
      if (random() % 3 == 0) lines->set(line, 0, sign() | size);
    }
  }
  for (std::size_t i = 0; i < problem.c.size(); ++i)
    problem.c.set(0, i, sign() << 16 | (random() % 4 == 0 ? 0x0080'0000 : 0));
  return problem;
}

}  // namespace guardbit::arithmetic
