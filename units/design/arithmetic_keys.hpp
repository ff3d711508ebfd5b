#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "units/design/parts.hpp"
#include "units/design/unit.hpp"

namespace guardbit::design {

/// A key of a mode that sets one of the arithmetic's parameters.
struct ArithmeticKey {
  std::string_view name;
  RunPart part;
  bool (*belongs_to)(arithmetic::Rule);
  /// Rejects a value that no rule and no type could take.
  void (*store)(arithmetic::Parameters&, std::string_view value, const Unit&);

  /// `fixed` says that the accumulator is a fixed-point register.
  bool applies(arithmetic::Rule rule, bool fixed) const;
};

std::span<const ArithmeticKey> arithmetic_keys();
/// Null for a key that is not about arithmetic.
const ArithmeticKey* find_arithmetic_key(std::string_view name);

bool names_none(std::string_view value);

/// Whether the value of `accumulator` is `fixed`, and so names no format.
bool names_fixed_point(std::string_view accumulator);

/// Nothing if results are kept.
std::optional<arithmetic::FlushTest> parse_flush_results(std::string_view text);

}  // namespace guardbit::design
