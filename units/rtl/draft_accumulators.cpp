// The accumulator's way into the sums, and a fixed-point register's way out.
#include <cmath>

#include "units/rtl/drafter.hpp"

namespace guardbit::rtl {
namespace {

/// The bits of one port in the steps that promote, or in the others; otherwise zeros. So the
/// promotion's logic lies still between promotions.
Slice gated(Drafter& d, const std::string& name, int port, bool when_promoting) {
  const Signal whole = d.whole(port);
  const int bits = whole.front().bits;
  std::vector<Signal> options{whole, constant(bits, 0)};
  if (when_promoting) std::swap(options[0], options[1]);
  return d.select(name, d.whole(d.promote_port), options, bits).front();
}

/// Floating-point codes, each at the bottom of its own wire.
class Floats {
 public:
  void add(std::size_t mode, const Type& type, int wire) {
    types_.add(mode, type);
    wires_[mode] = wire;
  }

  void draft(Drafter& d, const std::string& name, LaneSource::Kind kind, Sources& sources) const {
    if (types_.count() == 0) return;
    int bits = 0;
    for (const auto& [mode, wire] : wires_) bits = std::max(bits, d.whole(wire).front().bits);
    Variants<Signal> codes;
    for (const auto& [mode, wire] : wires_) codes.add(mode, resized(d.whole(wire).front(), bits));
    const int code = d.select(name + "_code", codes, bits).front().wire;
    sources[{kind, 0}] =
        draft_addend(d, name, StageKind::multiplier_array, types_, constant(head_bits, 0), code);
  }

 private:
  Variants<Type> types_;
  std::map<std::size_t, int> wires_;
};

PartUse negation(int bits) {
  return {Part::absolute, 1, {1.0 * bits, bits * std::log2(bits)}, std::log2(bits)};
}

/// Each mode's register, whose code is on `wire`, as a number of the width that the mode gives it.
Lane draft_fixed_term(Drafter& d, const std::string& name, int wire,
                      const std::map<std::size_t, arithmetic::Width>& widths) {
  arithmetic::Width shared;
  int bits = 0;
  for (const auto& [mode, width] : widths) {
    shared = widest(shared, width);
    bits = std::max(bits, width.bits());
  }
  Variants<Signal> codes;
  std::map<std::size_t, int> exponents;
  for (const auto& [mode, width] : widths) {
    Signal code = Drafter::slice(wire, 0, width.bits());
    code.insert(code.end(), bits - width.bits(), {wire, width.bits() - 1, 1});
    append(code, Drafter::slice(wire, width.bits(), 2));
    codes.add(mode, code);
    exponents[mode] = width.max_exponent;
  }
  const Signal code = d.select(name + "_code", codes, bits + 2);
  d.begin("fixed_unpack", name, StageKind::multiplier_array);
  d.set("BITS", bits);
  d.input("code", code);
  d.phase({negation(bits)});
  const int head = d.output("head", head_bits, head_bits);
  const int magnitude = d.output("magnitude", bits, bits);

  Variants<Signal> placed;
  for (const auto& [mode, width] : widths) {
    const int below = shared.fraction_bits - width.fraction_bits;
    Signal signal = below > 0 ? constant(below, 0) : Signal{};
    append(signal, resized({magnitude, 0, width.bits()}, shared.bits() - below));
    placed.add(mode, signal);
  }
  Lane lane{d.by_mode(exponents, d.tag_bits - head_bits),
            d.select(name + "_placed", placed, shared.bits()), shared};
  append(lane.tag, d.whole(head));
  return lane;
}

struct RegisterUse {
  arithmetic::FixedPoint fixed;
  int spare_bits = 0;  ///< Of the sum, below the register's last place.

  bool operator==(const RegisterUse&) const = default;
};

}  // namespace

Sources draft_accumulators(Drafter& d) {
  using Kind = LaneSource::Kind;
  int kept = -1, promoted = -1, total = -1;
  if (d.ports.partial != 0) {
    kept = gated(d, "partial_kept", d.partial_port, false).wire;
    promoted = gated(d, "partial_promoted", d.partial_port, true).wire;
    total = gated(d, "c_promoted", d.c_port, true).wire;
  }
  Floats addends, totals, floats;
  std::map<std::size_t, arithmetic::Width> held, read;
  for (std::size_t mode = 0; mode < d.modes.size(); ++mode) {
    const Arithmetic& it = d.modes[mode];
    const arithmetic::Parameters& p = it.parameters;
    const Type input{
        p.first_level.value_or(it.accumulator), {}, p.flush_inputs, p.flush_keeps_sign};
    if (p.fixed) {
      const arithmetic::TreeWidths widths = arithmetic::derive_widths(it);
      held[mode] = widths.partial;
      read[mode] = widths.promoted;
      totals.add(mode, input, total);
    } else if (p.first_level) {
      addends.add(mode, input, kept);
      floats.add(mode, {*p.first_level}, promoted);
      totals.add(mode, {it.accumulator}, total);
    } else {
      addends.add(mode, input, d.c_port);
    }
  }
  Sources sources;
  addends.draft(d, "addend", Kind::c, sources);
  totals.draft(d, "total", Kind::total, sources);
  floats.draft(d, "promoted", Kind::promoted, sources);
  if (!held.empty()) {
    sources[{Kind::held, 0}] = draft_fixed_term(d, "held", kept, held);
    sources[{Kind::promoted_fixed, 0}] = draft_fixed_term(d, "promoted_fixed", promoted, read);
  }
  return sources;
}

int draft_register(Drafter& d, const SharedNode& node, const Sum& sum) {
  Variants<RegisterUse> uses;
  int code_bits = 0;
  for (std::size_t mode = 0; mode < node.by_mode.size(); ++mode) {
    const auto& use = node.by_mode[mode];
    if (!use || !use->fixed) continue;
    uses.add(mode,
             {*use->fixed, sum.width.fraction_bits - use->fixed->fraction_bits - *use->floor});
    code_bits = std::max(code_bits, partial_bits(d.modes[mode]));
  }
  const Signal variant = d.index_of(uses);
  d.begin("fixed_pack", "register" + node.suffix, StageKind::normaliser);
  d.set("BITS", sum.width.bits());
  d.set("CODE_BITS", code_bits);
  d.set("VARIANTS", uses.count());
  d.set("SPARE_BITS", uses.table(&RegisterUse::spare_bits));
  d.set("FIXED_BITS", uses.table([](const RegisterUse& it) { return it.fixed.bits; }));
  d.set("OVERFLOW_RULES",
        uses.table([](const RegisterUse& it) { return constant_name(it.fixed.overflow); }));
  d.input("variant", variant);
  d.input("head", d.whole(sum.head));
  d.input("magnitude", d.whole(sum.magnitude));
  // Its limit is a gate or two for each bit, behind the negation. All wait for the test of the
  // sum's top bits, unless they wrap.
  const bool wraps = std::ranges::all_of(uses.values, [](const RegisterUse& it) {
    return it.fixed.overflow == arithmetic::Overflow::wrap;
  });
  PartUse negated = negation(sum.width.bits());
  negated.levels += std::log2(code_bits) / (wraps ? 4 : 2);
  d.phase({negated, {Part::complement, uses.count(), {1.0 * code_bits}}});
  return d.output("code", code_bits, code_bits);
}

}  // namespace guardbit::rtl
