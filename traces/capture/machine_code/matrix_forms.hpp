#pragma once

#include <optional>

#include "traces/capture/machine_code/operations.hpp"
#include "traces/format/header.hpp"

namespace guardbit::capture::sass {

struct RegisterRange {
  Register first = rz;  ///< RZ gives zeros throughout.
  int count = 0;
};

/// A matrix instruction, and where its operands are.
struct MatrixWord {
  /// Its sets of registers are not numbered yet.
  trace::Site site;
  RegisterRange a, b, c, d, metadata;  ///< Empty for what is in shared memory.

  // HGMMA, QGMMA, IGMMA and BGMMA
  /// The first of four uniform registers: A's descriptor, and then B's.
  Register descriptors = urz;
  Predicate scale_d;  ///< A uniform predicate.
  bool commits = false;
  /// `.REGOFFSET`, which PTX cannot ask for: each thread has the metadata of its own part of A.
  bool metadata_follows_a = false;

  // DMMA, where PTX has no way to negate.
  bool negates_a = false;
  bool negates_b = false;

  bool is_asynchronous() const { return site.instruction.follows(LayoutRule::warp_group); }
  /// ptxas commits an empty group with an HGMMA that has no result.
  bool is_empty() const { return d.first == rz; }
  RegisterUse use() const;
};

bool is_matrix(const Word& word);

/// Rejects one that has any bit whose meaning is not known.
MatrixWord decode_matrix(const Word& word);

/// The same HGMMA, closing its group.
Word committing(Word word);
Word leaving_open(Word word);

}  // namespace guardbit::capture::sass
