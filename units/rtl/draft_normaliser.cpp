#include <cmath>

#include "isa/support/error.hpp"
#include "units/rtl/drafter.hpp"

namespace guardbit::rtl {
namespace {

/// What one mode asks of a normaliser.
struct Use : arithmetic::Normaliser {
  int random_bits = 0;  ///< Of each cut that draws.

  int drawn_by(Rounding its) const { return its == Rounding::sr ? random_bits : 0; }
  int window_draw() const { return drawn_by(window.value_or(arithmetic::Cut{}).rounding); }
  int result_draw() const { return drawn_by(rounding); }

  bool operator==(const Use&) const = default;
};

/// A sum's normaliser, in the modes where it gives a floating-point number.
class FloatNormaliser {
 public:
  FloatNormaliser(const Drafter& d, const SharedNode& node, const Sum& sum)
      : node_(node), sum_(sum), bits_(sum.width.bits()) {
    int least_room = 0;
    int most_room = 0;
    for (std::size_t mode = 0; mode < node.by_mode.size(); ++mode) {
      const auto& use = node.by_mode[mode];
      if (!use || !use->normaliser || use->normaliser->format.is_integer()) continue;
      Use it{*use->normaliser, d.modes[mode].parameters.random_bits};
      it.window_site = it.site = 0;
      it.random_bits = std::max(it.window_draw(), it.result_draw());
      variants_.add(mode, it);
      window_draw_ = std::max(window_draw_, it.window_draw());
      result_draw_ = std::max(result_draw_, it.result_draw());
      result_bits_ = std::max(result_bits_, it.result_bits);
      kept_bits_ = std::max(kept_bits_, bits_read(it, it.random_bits));
      least_room = std::min(least_room, use->min_exponent + headroom(it));
      most_room = std::max(most_room, use->max_exponent + headroom(it));
    }
    // Beyond the guard bit, a sum that lies lower still is only sticky.
    pad_bits_ = std::min(-least_room, kept_bits_ + 2);
    room_bits_ = std::max({exponent_bits(least_room - bits_, most_room + pad_bits_),
                           index_bits(bits_ + pad_bits_) + 1, sum.exponent_bits});
  }

  const Variants<Use>& variants() const { return variants_; }

  int draft(Drafter& d, const std::string& name, int code_bits,
            const std::optional<Signal>& nan) const {
    const Signal variant = d.index_of(variants_);
    const Signal window_random = draws(d, name + "_window_draw", true);
    const Signal random = draws(d, name + "_draw", false);
    d.begin("normaliser", name, StageKind::normaliser, true);
    d.set("TAG_BITS", d.tag_bits);
    d.set("EXPONENT_BITS", sum_.exponent_bits);
    d.set("BITS", bits_);
    d.set("ROOM_BITS", room_bits_);
    d.set("PAD_BITS", pad_bits_);
    d.set("KEPT_BITS", kept_bits_);
    d.set("RESULT_BITS", result_bits_);
    d.set("CODE_BITS", code_bits);
    d.set("GIVEN_NAN", nan ? "1'b1" : "1'b0");
    const arithmetic::NanResult built_in = shared_nan(d).value_or(arithmetic::NanResult::canonical);
    if (built_in == arithmetic::NanResult::negative) d.set("NAN_SIGN", "1'b1");
    if (built_in != arithmetic::NanResult::canonical) d.set("NAN_PAYLOAD", "1'b0");
    set_tables(d);
    d.input("variant", variant);
    d.input("window_random", window_random);
    d.input("random", random);
    d.input("head", d.whole(sum_.head));
    d.input("positive_zeros", d.whole(sum_.positive_zeros));
    d.input("exponent", sum_.exponent);
    d.input("magnitude", d.whole(sum_.magnitude));
    d.input("nan", nan.value_or(constant(code_bits, 0)));
    add_phases(d, head_bits + 2 + room_bits_ + (nan ? code_bits : 0));
    return d.output("code", code_bits, code_bits);
  }

 private:
  Signal draws(Drafter& d, const std::string& name, bool of_window) const {
    const int bits = std::max(of_window ? window_draw_ : result_draw_, 1);
    Variants<Signal> options;
    for (const auto& [mode, variant] : variants_.by_mode) {
      const Use& use = variants_.values[variant];
      const arithmetic::Normaliser& own = *node_.by_mode[mode]->normaliser;
      if ((of_window ? use.window_draw() : use.result_draw()) != 0)
        options.add(mode, d.draw(mode, of_window ? own.window_site : own.site, bits));
    }
    return d.take_draws(name, options, bits);
  }

  int headroom(const arithmetic::Normaliser& it) const {
    return sum_.width.integer_bits - 1 - it.lowest_exponent();
  }

  void set_tables(Drafter& d) const {
    static constexpr std::array zero_signs{"ZERO_POSITIVE", "ZERO_UNDERFLOW", "ZERO_IEEE"};
    const auto set = [&](const char* name, auto entry) { d.set(name, variants_.table(entry)); };
    using It = const Use&;
    d.set("VARIANTS", variants_.count());
    set("HEADROOMS", [&](It it) { return headroom(it); });
    set("WINDOW_LOST_BITS",
        [&](It it) { return it.window ? kept_bits_ - it.window->fraction_bits + 2 : 0; });
    set("WINDOW_ROUNDINGS",
        [](It it) { return constant_name(it.window.value_or(arithmetic::Cut{}).rounding); });
    set("LOST_BITS", [&](It it) { return kept_bits_ - it.result_bits + 2; });
    set("ROUNDINGS", [](It it) { return constant_name(it.rounding); });
    set("EXPONENT_FIELDS", [](It it) { return it.format.exponent_bits; });
    set("FRACTION_FIELDS", [](It it) { return it.format.fraction_bits; });
    set("ZERO_SIGNS", [](It it) {
      return fmt::format("guardbit_pkg::{}", zero_signs.at(static_cast<std::size_t>(it.zero_sign)));
    });
    set("FLUSHES", [](It it) { return it.flush; });
    set("UNBOUNDED", [](It it) { return it.format.min_exponent() - it.lowest_exponent(); });
    set("FLUSHES_FIRST", [](It it) { return it.flushes_first(); });
    set("WINDOW_RANDOM_BITS", [](It it) { return it.window_draw(); });
    set("RANDOM_BITS", [](It it) { return it.result_draw(); });
    d.set("WINDOW_DRAW_BITS", std::max(window_draw_, 1));
    d.set("DRAW_BITS", std::max(result_draw_, 1));
    set("SATURATES", [](It it) { return it.saturate; });
  }

  /// `bits` are those that the widest variant which rounds keeps. With none, it only masks.
  std::vector<PartUse> rounder(int bits, int draw) const {
    if (bits == 0) return {};
    const double more_variants = variants_.count() - 1;
    // The increment waits for the draw's carry.
    return {{Part::rounder,
             1,
             {1.0 * (bits + draw), more_variants * kept_bits_},
             std::log2(bits) + std::log2(1 + draw)}};
  }

  void add_phases(Drafter& d, int side_bits) const {
    const int steps = index_bits(bits_ + pad_bits_);
    int rounded_bits = 0;
    int window_bits = 0;
    bool sticky = false;
    PartUse packer{Part::packer, 1, {}, 2 * std::log2(variants_.count())};
    for (const arithmetic::Normaliser& it : variants_.values) {
      if (it.rounding != Rounding::rz) rounded_bits = std::max(rounded_bits, it.result_bits);
      if (it.window && it.window->rounding != Rounding::rz) {
        window_bits = std::max(window_bits, it.window->fraction_bits);
      }
      sticky |=
          needs_sticky(it.rounding) || needs_sticky(it.window.value_or(arithmetic::Cut{}).rounding);
      packer.size[0] += it.format.exponent_bits;
      packer.size[1] += std::min(it.format.fraction_bits, result_bits_);
    }
    const bool rounds = rounded_bits + window_bits > 0;
    ShifterSize size{pad_bits_, pad_bits_ + bits_};
    for (int step = steps - 1; step >= 0; --step) {
      // The sticky bit needs even the bits that a step drops.
      size.step(-(1 << step), sticky ? size.end : kept_bits_ + rounds + (1 << step));
      size.end = std::min(size.end, kept_bits_ + 1 + (1 << step));
    }
    const double sticky_bits = sticky ? std::max(0, pad_bits_ + bits_ - kept_bits_ - 2) : 0;
    const PartUse shifter{Part::left_shifter,
                          1,
                          {size.multiplexers, 1.0 * kept_bits_, sticky_bits},
                          steps + (sticky ? 0.5 : 0)};
    const double levels = std::log2(bits_);
    const int waiting_bits = side_bits + window_draw_ + result_draw_;
    d.phase({{Part::leading_zeros, 1, {1.0 * bits_, 1.0 * room_bits_, bits_ * levels}, levels}},
            waiting_bits + steps + bits_);
    d.phase({{Part::result_exponent, 1, {1.0 * room_bits_, 1.0 * steps}, std::log2(room_bits_)}},
            waiting_bits + steps + bits_);
    d.phase({shifter}, waiting_bits + kept_bits_ + 3);
    d.phase(rounder(window_bits, window_draw_), side_bits + result_draw_ + kept_bits_ + 4);
    d.phase(rounder(rounded_bits, result_draw_), side_bits + result_bits_ + 2);
    d.phase({packer});
  }

  const SharedNode& node_;
  const Sum& sum_;
  int bits_;
  Variants<Use> variants_;
  int window_draw_ = 0;  ///< The most random bits that each cut takes.
  int result_draw_ = 0;
  int result_bits_ = 0;
  int kept_bits_ = 0;
  int pad_bits_ = 0;
  int room_bits_ = 0;
};

int draft_saturator(Drafter& d, const std::string& name, const Sum& sum,
                    const std::map<std::size_t, int>& saturates, int code_bits) {
  const Format& format = d.modes[saturates.begin()->first].accumulator;
  const Signal saturate = d.by_mode(saturates, 1);
  d.begin("saturator", name, StageKind::normaliser);
  d.set("INTEGER_BITS", sum.width.integer_bits);
  d.set("FRACTION_BITS", sum.width.fraction_bits);
  d.set("RESULT_BITS", format.bits());
  d.set("CODE_BITS", code_bits);
  d.input("saturate", saturate);
  d.input("negative", Drafter::slice(sum.head, 0, 1));
  d.input("magnitude", d.whole(sum.magnitude));
  d.phase({{Part::saturator, 1, {1.0 * format.bits()}}});
  return d.output("code", code_bits, code_bits);
}

}  // namespace

int code_bits_of(const SharedNode& node) {
  int bits = 0;
  for (const auto& use : node.by_mode) {
    if (use && use->normaliser) bits = std::max(bits, use->normaliser->format.bits());
  }
  return bits;
}

int draft_normaliser(Drafter& d, const SharedNode& node, const Sum& sum,
                     const std::optional<Signal>& nan) {
  const int code_bits = code_bits_of(node);
  std::map<std::size_t, int> saturates;
  for (std::size_t mode = 0; mode < node.by_mode.size(); ++mode) {
    const auto& use = node.by_mode[mode];
    if (!use || !use->normaliser) continue;
    const Format& format = use->normaliser->format;
    if (!format.is_integer()) continue;
    if (format != formats::s32)
      reject("the RTL's only integer result is s32, not {}", format.name());
    saturates[mode] = use->normaliser->saturate;
  }
  Variants<Signal> codes;
  if (const FloatNormaliser floats(d, node, sum); floats.variants().count() > 0) {
    const int code = floats.draft(d, "normaliser" + node.suffix, code_bits, nan);
    for (const auto& [mode, variant] : floats.variants().by_mode) codes.add(mode, d.whole(code));
  }
  if (!saturates.empty()) {
    const int code = draft_saturator(d, "saturator" + node.suffix, sum, saturates, code_bits);
    for (const auto& [mode, saturate] : saturates) codes.add(mode, d.whole(code));
  }
  return d.select("result" + node.suffix, codes, code_bits).front().wire;
}

}  // namespace guardbit::rtl
