#pragma once

// Runs the PTX of a Routine or a ChainKernel on the CPU, as one warp would. It knows only the
// instructions that units/engine/ptx/ writes, each as the PTX manual defines it.

#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <functional>
#include <map>
#include <stdexcept>

#include "isa/number.hpp"
#include "isa/support/text.hpp"
#include "units/engine/ptx/routine.hpp"

namespace guardbit::validate {

class PtxWarp {
 public:
  static constexpr int lanes = 32;
  static constexpr std::uint32_t frame_address = 0xfff000;
  static constexpr std::uint32_t block_in_cluster = 3;
  /// Warp 0's number in the grid that special() describes.
  static constexpr std::size_t first_warp = (2 + 5 * (1 + 3 * 1)) * 8 + 4;

  struct Memory {
    std::array<std::vector<std::uint8_t>, lanes> frames;
    std::span<const std::uint8_t> shared;
    std::array<double, engine::ptx::Counters::totals> totals{};
    std::vector<std::uint32_t> products = std::vector(engine::ptx::Counters::warps, 0U);
    int warp = 0;
    // Of a ChainKernel, whose global memory is the host's.
    const void* parameter = nullptr;
    std::array<std::uint32_t, 2> block{};
  };

  explicit PtxWarp(const std::string& ptx) {
    std::map<std::string, std::size_t> labels;
    for (std::string_view line : split(ptx, '\n')) {
      if (line.ends_with(':')) labels[std::string(line.substr(0, line.size() - 1))] = steps_.size();
      if (line.ends_with(';') && line[0] != '.' && line != "ret;" && !line.starts_with("prefetch"))
        parse(line);
    }
    for (Step& step : steps_) {
      if (step.kind == Kind::branch) step.number = labels.at(step.name);
    }
  }

  /// Returns how many instructions it ran.
  std::size_t run(Memory& memory) {
    std::size_t count = 0;
    for (std::size_t at = 0; at < steps_.size(); ++count) {
      const Step& step = steps_[at++];
      std::uint64_t* x[5]{};
      for (std::size_t i = 0; i < step.operands.size(); ++i)
        x[i] = values_[step.operands[i]].data();
      if (step.kind == Kind::branch) {
        if (std::count(x[0], x[0] + lanes, x[0][0]) != lanes) throw std::logic_error("it diverges");
        if (x[0][0] != 0) at = step.number;
      } else if (step.kind == Kind::plain) {
        std::fesetround(step.rounding);
        for (int i = 0; i < lanes; ++i) {
          x[0][i] = step.compute(x[1][i], x[2] ? x[2][i] : 0, x[3] ? x[3][i] : 0) & step.mask;
        }
        std::fesetround(FE_TONEAREST);
      } else {
        for (int i = 0; i < lanes; ++i) move(step, x, i, memory);
      }
    }
    return count;
  }

 private:
  using U = std::uint64_t;
  using Compute = U (*)(U, U, U);
  enum class Kind {
    plain,
    branch,
    special,
    split,
    join,
    shuffle,
    vote,
    shared,
    load,
    parameter,
    global,
    read_count,
    store,
    store_global,
    write_count,
    add
  };

  struct Step {
    Kind kind = Kind::plain;
    std::vector<std::size_t> operands;
    Compute compute = nullptr;
    int rounding = FE_TONEAREST;
    int bits = 0;  ///< Of its first operand.
    U mask = 0;
    std::size_t number = 0;  ///< A branch's target, or an address's offset.
    std::string name;
  };

  static float f(U x) { return std::bit_cast<float>(static_cast<std::uint32_t>(x)); }
  static double d(U x) { return std::bit_cast<double>(x); }
  static std::int32_t s(U x) { return static_cast<std::int32_t>(x); }
  static U of(float x) { return x != x ? 0x7fff'ffff : std::bit_cast<std::uint32_t>(x); }
  static U of(double x) { return x != x ? 0xfff8ULL << 48 : std::bit_cast<U>(x); }

  static U to_integer(double x, int bits) {
    const double limit = std::ldexp(1.0, bits - 1);
    if (x != x) return 0;
    return x >= limit ? low_mask(bits - 1) : std::llrint(std::max(x, -limit));
  }

  static U by_halves(U x, U y, int (*each)(U, U)) {
    return (each(x & 0xffff, y & 0xffff) & 0xffff) | U(each(x >> 16, y >> 16) & 0xffff) << 16;
  }

  static U two_f16(const Format& from, U x) {
    return convert(from, x & 0xff, formats::f16) | convert(from, x >> 8, formats::f16) << 16;
  }

  /// By opcode, with any rounding taken out.
  static Compute operation(const std::string& opcode) {
#define OP(result) \
  +[]([[maybe_unused]] U x, [[maybe_unused]] U y, [[maybe_unused]] U z) -> U { return result; }
    static const std::map<std::string, Compute> all{
        {"mov", OP(x)},
        {"selp", OP(z != 0 ? x : y)},
        {"not", OP(~x)},
        {"and", OP(x & y)},
        {"or", OP(x | y)},
        {"xor", OP(x ^ y)},
        {"shl", OP(y < 32 ? x << y : 0)},
        {"shr.u32", OP(y < 32 ? x >> y : 0)},
        {"shr.u64", OP(x >> y)},
        {"shr.s32", OP(s(x) >> std::min<U>(y, 31))},
        {"add.s32", OP(x + y)},
        {"add.s64", OP(x + y)},
        {"sub.s32", OP(x - y)},
        {"sub.s64", OP(x - y)},
        {"mul.lo.s32", OP(x * y)},
        {"mul.lo.s64", OP(x * y)},
        {"mad.wide.u32", OP(x * y + z)},
        {"min.s32", OP(std::min(s(x), s(y)))},
        {"max.s32", OP(std::max(s(x), s(y)))},
        {"add.s16x2", OP(by_halves(x, y, [](U a, U b) { return int(a + b); }))},
        {"min.u16x2", OP(by_halves(x, y, [](U a, U b) { return int(std::min(a, b)); }))},
        {"max.s16x2",
         OP(by_halves(x, y, [](U a, U b) { return std::max<int>(short(a), short(b)); }))},
        {"prmt", OP(permuted(y << 32 | x, z))},
        {"setp.ne", OP(x != y)},
        {"setp.eq.s32", OP(x == y)},
        {"setp.eq.s64", OP(x == y)},
        {"setp.lt.s32", OP(s(x) < s(y))},
        {"setp.ge.s32", OP(s(x) >= s(y))},
        {"setp.eq.f32", OP(f(x) == f(y))},
        {"setp.lt.f32", OP(f(x) < f(y))},
        {"setp.eq.f64", OP(d(x) == d(y))},
        {"setp.lt.f64", OP(d(x) < d(y))},
        {"setp.ge.f64", OP(d(x) >= d(y))},
        {"abs.f32", OP(of(std::fabs(f(x))))},
        {"add.f32", OP(of(f(x) + f(y)))},
        {"sub.f32", OP(of(f(x) - f(y)))},
        {"mul.f32", OP(of(f(x) * f(y)))},
        {"fma.f32", OP(of(std::fma(f(x), f(y), f(z))))},
        {"abs.f64", OP(of(std::fabs(d(x))))},
        {"add.f64", OP(of(d(x) + d(y)))},
        {"sub.f64", OP(of(d(x) - d(y)))},
        {"mul.f64", OP(of(d(x) * d(y)))},
        {"fma.f64", OP(of(std::fma(d(x), d(y), d(z))))},
        {"cvt.u16.u32", OP(x)},
        {"cvt.s64.s32", OP(s(x))},
        {"cvt.f32.s32", OP(of(static_cast<float>(s(x))))},
        {"cvt.f64.u32", OP(of(static_cast<double>(x)))},
        {"cvt.f64.s32", OP(of(static_cast<double>(s(x))))},
        {"cvt.f32.s64", OP(of(static_cast<float>(static_cast<std::int64_t>(x))))},
        {"cvt.f64.s64", OP(of(static_cast<double>(static_cast<std::int64_t>(x))))},
        {"cvt.s32.f32", OP(to_integer(f(x), 32))},
        {"cvt.s64.f32", OP(to_integer(f(x), 64))},
        {"cvt.s32.f64", OP(to_integer(d(x), 32))},
        {"cvt.f64.f64", OP(of(std::nearbyint(d(x))))},
        {"cvt.f64.f32", OP(of(static_cast<double>(f(x))))},
        {"cvt.f32.f64", OP(of(static_cast<float>(d(x))))},
        {"cvt.f32.f16", OP(of(static_cast<float>(to_double(formats::f16, x))))},
        {"cvt.f16.f32", OP(from_double(formats::f16, f(x)).bits)},
        {"cvt.f16x2.e4m3x2", OP(two_f16(formats::e4m3, x))},
        {"cvt.f16x2.e5m2x2", OP(two_f16(formats::e5m2, x))}};
#undef OP
    const auto found = all.find(opcode);
    return found != all.end() ? found->second : all.at(opcode.substr(0, opcode.rfind('.')));
  }

  static U permuted(U bytes, U selector) {
    if ((selector & 0x8888) != 0) throw std::logic_error("prmt would copy a sign");
    U word = 0;
    for (int i = 0; i < 4; ++i) word |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return word;
  }

  std::size_t slot_of(const std::string& name) {
    const auto [found, is_new] = slots_.try_emplace(name, values_.size());
    // What is read before it is written must not pass for a zero.
    if (is_new)
      values_.emplace_back().fill(name[0] == '%' ? 0xdead'beef : std::stoull(name, nullptr, 0));
    return found->second;
  }

  void parse(std::string_view line) {
    std::vector<std::string> words(1);
    for (const char c : line) {
      if (!std::strchr(" ,;{}[]+@", c)) {
        words.back() += c;
      } else if (!words.back().empty()) {
        words.emplace_back();
      }
    }
    words.pop_back();
    Step& step = steps_.emplace_back();
    if (line[0] == '@') {
      step = {.kind = Kind::branch, .operands = {slot_of(words[0])}, .name = words[2]};
      return;
    }
    const std::pair<std::string_view, Kind> kinds[] = {{"mov.u32", Kind::special},
                                                       {"shfl", Kind::shuffle},
                                                       {"vote", Kind::vote},
                                                       {"ld.shared", Kind::shared},
                                                       {"ld.local", Kind::load},
                                                       {"st.local", Kind::store},
                                                       {"ld.param", Kind::parameter},
                                                       {"ld.global", Kind::global},
                                                       {"st.global", Kind::store_global},
                                                       {"ld.volatile", Kind::read_count},
                                                       {"st.volatile", Kind::write_count},
                                                       {"red", Kind::add}};
    if (line.find('{') != line.npos) step.kind = line.ends_with("};") ? Kind::join : Kind::split;
    for (const auto& [start, kind] : kinds) {
      if (line.starts_with(start)) step.kind = kind;
    }
    if (line.find('[') != line.npos) {
      const auto offset = step.kind >= Kind::store ? words.begin() + 2 : words.end() - 1;
      step.number = std::stoull(*offset);
      words.erase(offset);
    }
    if (step.kind == Kind::parameter) words.pop_back();
    if (step.kind >= Kind::store && step.kind != Kind::add) std::swap(words[1], words[2]);
    step.bits = words[1][1] == 'p' ? 1 : words[1][1] == 'h' ? 16 : words[1][1] == 'r' ? 32 : 64;
    step.mask = low_mask(step.bits);
    step.name = words.back();
    for (std::size_t i = 1; i < words.size(); ++i) step.operands.push_back(slot_of(words[i]));
    if (step.kind != Kind::plain) return;

    const std::map<std::string_view, int> modes{
        {"rn", FE_TONEAREST}, {"rz", FE_TOWARDZERO}, {"rm", FE_DOWNWARD}, {"rp", FE_UPWARD}};
    std::vector<std::string> parts;
    for (const std::string_view part : split(words[0], '.')) {
      if (modes.contains(part.substr(0, 2))) {
        step.rounding = modes.at(part.substr(0, 2));
      } else {
        parts.emplace_back(part);
      }
    }
    step.compute = operation(join(parts, "."));
  }

  static U special(const std::string& name, int lane, const Memory& memory) {
    const int warp = memory.warp;
    if (memory.parameter != nullptr)
      return name == "%tid.x" ? lanes * warp + lane : memory.block.at(name.back() - 'x');
    // The second warp group of a block of 64 × 2 × 2 threads.
    const U thread = 128 + lanes * warp + lane;
    const std::map<std::string, U> all{{engine::ptx::Routine::frame_register, frame_address},
                                       {"%laneid", lane},
                                       {"%smid", 131},
                                       {"%cluster_ctarank", block_in_cluster},
                                       {"%ntid.x", 64},
                                       {"%ntid.y", 2},
                                       {"%ntid.z", 2},
                                       {"%nctaid.x", 5},
                                       {"%nctaid.y", 3},
                                       {"%ctaid.x", 2},
                                       {"%ctaid.y", 1},
                                       {"%ctaid.z", 1},
                                       {"%tid.x", thread % 64},
                                       {"%tid.y", thread / 64 % 2},
                                       {"%tid.z", thread / 128}};
    return all.at(name);
  }

  template <class Byte>
  static Byte* inside(std::span<Byte> memory, U address, std::size_t bytes) {
    if (address % bytes != 0 || address > memory.size() - bytes)
      throw std::logic_error("it faults");
    return &memory[address];
  }

  static char* on_host(U address, std::size_t bytes) {
    if (address % bytes != 0) throw std::logic_error("it faults");
    return std::bit_cast<char*>(address);
  }

  static void move(const Step& step, U* const* x, int i, Memory& memory) {
    const std::size_t count = step.operands.size() - 1;
    const auto local = [&] {
      return inside(std::span(memory.frames[i]), x[1][i] + step.number - frame_address,
                    step.bits / 8);
    };
    const auto products = [&]() -> std::uint32_t& {
      return memory.products.at((x[1][i] + step.number - sizeof(engine::ptx::Counters::parts)) / 4);
    };
    switch (step.kind) {
      case Kind::read_count: x[0][i] = products(); break;
      case Kind::write_count: products() = x[0][i]; break;
      case Kind::special: x[0][i] = special(step.name, i, memory); break;
      case Kind::split:
        x[0][i] = x[2][i] & step.mask;
        x[1][i] = x[2][i] >> step.bits;
        break;
      case Kind::join: x[0][i] = x[1][i] | x[2][i] << step.bits / 2; break;
      case Kind::shuffle: x[0][i] = x[1][x[2][i] % lanes]; break;
      case Kind::vote: x[0][i] = std::count(x[1], x[1] + lanes, 1) != 0; break;
      case Kind::shared: {
        const U address = x[count][i] + step.number - (block_in_cluster << 24);
        const std::uint8_t* bytes = inside(memory.shared, address, 4 * count);
        for (std::size_t k = 0; k < count; ++k) std::memcpy(&(x[k][i] = 0), bytes + 4 * k, 4);
        break;
      }
      case Kind::parameter:
        std::memcpy(&(x[0][i] = 0), static_cast<const char*>(memory.parameter) + step.number,
                    step.bits / 8);
        break;
      case Kind::global: {
        const std::size_t bytes = step.bits / 8;
        const char* from = on_host(x[count][i] + step.number, count * bytes);
        for (std::size_t k = 0; k < count; ++k)
          std::memcpy(&(x[k][i] = 0), from + bytes * k, bytes);
        break;
      }
      case Kind::store_global:
        std::memcpy(on_host(x[1][i] + step.number, step.bits / 8), &x[0][i], step.bits / 8);
        break;
      case Kind::load: std::memcpy(&(x[0][i] = 0), local(), step.bits / 8); break;
      case Kind::store: std::memcpy(local(), &x[0][i], step.bits / 8); break;
      default:
        memory.totals.at((x[0][i] + step.number) / sizeof(double) /
                         engine::ptx::Counters::spread) += d(x[1][i]);
    }
  }

  std::vector<Step> steps_;
  std::map<std::string, std::size_t> slots_;
  std::vector<std::array<U, lanes>> values_;
};

}  // namespace guardbit::validate
