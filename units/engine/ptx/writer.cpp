#include "units/engine/ptx/writer.hpp"

#include "isa/support/error.hpp"

namespace guardbit::engine::ptx {
namespace {

thread_local Writer* current_writer = nullptr;

std::string list_of(Registers operands) {
  std::string text;
  for (const Register& each : operands) text += (text.empty() ? "" : ", ") + each.name();
  return text;
}

std::string typed(std::string_view opcode, int bits) {
  return std::string(opcode) + ".b" + std::to_string(bits);
}

std::string address_of(Register address, int offset) {
  return "[" + address.name() + "+" + std::to_string(offset) + "]";
}

void copy(Register to, Register from) {
  Writer::current().statement(typed("mov", to.bits) + " " + list_of({to, from}));
}

}  // namespace

std::string Register::name() const {
  return (bits == 1 ? "%p" : bits == 16 ? "%h" : bits == 32 ? "%r" : "%d") + std::to_string(number);
}

Writer::Writer() {
  ensure(current_writer == nullptr, "a thread writes one text at a time");
  current_writer = this;
}

Writer::~Writer() { current_writer = nullptr; }

Writer& Writer::current() { return *current_writer; }

Register Writer::fresh(int bits) { return {bits, counts_.at(bits)++}; }

Register Writer::value(int bits, std::string_view opcode, const std::string& operands) {
  return values(bits, 1, std::string(opcode), operands)[0];
}

std::vector<Register> Writer::values(int bits, int count, const std::string& opcode,
                                     const std::string& operands) {
  const auto [found, is_new] = written_.try_emplace(opcode + operands);
  if (is_new) {
    found->second = {bits, counts_.at(bits)};
    counts_.at(bits) += count;
  }
  std::vector<Register> all;
  std::string names;
  for (int i = 0; i < count; ++i) {
    names +=
        (i == 0 ? "" : ", ") + all.emplace_back(Register{bits, found->second.number + i}).name();
  }
  if (count > 1) names = "{" + names + "}";
  lines_.push_back(is_new ? opcode + " " + names + ", " + operands + ";\n" : "");
  return all;
}

void Writer::statement(const std::string& text) {
  lines_.push_back(text + (text.ends_with(':') ? "\n" : ";\n"));
}

std::string Writer::label() { return "L" + std::to_string(labels_++); }

void Writer::apart(const std::function<void()>& body) {
  std::map<std::string, Register> before = written_;
  body();
  written_ = std::move(before);
}

void Writer::side_by_side(int count, const std::function<void(int)>& body) {
  std::vector<std::string> before = std::exchange(lines_, {});
  std::vector<std::vector<std::string>> each;
  for (int i = 0; i < count; ++i) {
    body(i);
    each.push_back(std::exchange(lines_, {}));
    ensure(each.back().size() == each.front().size(), "the bodies do the same operations");
  }
  lines_ = std::move(before);
  for (std::size_t line = 0; line < each.front().size(); ++line) {
    for (std::vector<std::string>& own : each) lines_.push_back(std::move(own[line]));
  }
}

std::string Writer::text() const {
  std::string text =
      fmt::format(".reg .pred %p<{}>;\n.reg .b16 %h<{}>;\n.reg .b32 %r<{}>;\n.reg .b64 %d<{}>;\n",
                  counts_.at(1) + 1, counts_.at(16) + 1, counts_.at(32) + 1, counts_.at(64) + 1);
  for (const std::string& line : lines_) text += line;
  return text;
}

Register emit(int bits, std::string_view opcode, Registers operands) {
  return Writer::current().value(bits, opcode, list_of(operands));
}

Register constant(int bits, std::uint64_t value) {
  return Writer::current().value(bits, typed("mov", bits),
                                 fmt::format("{:#x}", value & ~0ULL >> (64 - bits)));
}

Flag operator!(Flag x) {
  return x.state == Flag::State::held ? Flag::of("not.pred", {x.held}) : Flag::known(x.is_never());
}

Flag operator&&(Flag x, Flag y) {
  if (x.state != Flag::State::held) return x.is_never() ? x : y;
  return y.state != Flag::State::held ? y && x : Flag::of("and.pred", {x.held, y.held});
}

Flag operator||(Flag x, Flag y) {
  if (x.state != Flag::State::held) return x.is_never() ? y : x;
  return y.state != Flag::State::held ? y || x : Flag::of("or.pred", {x.held, y.held});
}

Flag operator!=(Flag x, Flag y) {
  if (x.state != Flag::State::held) return x.is_never() ? y : !y;
  return y.state != Flag::State::held ? y != x : Flag::of("xor.pred", {x.held, y.held});
}

B32 operator+(B32 x, B32 y) { return B32::of("add.s32", {x, y}); }
B32 operator-(B32 x, B32 y) { return B32::of("sub.s32", {x, y}); }
B32 operator*(B32 x, B32 y) { return B32::of("mul.lo.s32", {x, y}); }
B32 operator&(B32 x, B32 y) { return B32::of("and.b32", {x, y}); }
B32 operator|(B32 x, B32 y) { return B32::of("or.b32", {x, y}); }
B32 operator^(B32 x, B32 y) { return B32::of("xor.b32", {x, y}); }
B32 operator<<(B32 x, B32 y) { return B32::of("shl.b32", {x, y}); }
B32 operator>>(B32 x, B32 y) { return B32::of("shr.u32", {x, y}); }
Flag operator<(B32 x, B32 y) { return Flag::of("setp.lt.s32", {x, y}); }
Flag is_zero(B32 x) { return Flag::of("setp.eq.s32", {x, B32(0)}); }
B32 maximum(B32 x, B32 y) { return B32::of("max.s32", {x, y}); }
B32 permute(B32 x, B32 y, B32 selector) { return B32::of("prmt.b32", {x, y, selector}); }

Register select(Flag which, Register x, Register y) {
  if (which.state != Flag::State::held) return which.is_never() ? y : x;
  return emit(x.bits, typed("selp", x.bits), {x, y, which.held});
}

Register join(Register low, Register high) {
  return Writer::current().value(2 * low.bits, typed("mov", 2 * low.bits),
                                 "{" + list_of({low, high}) + "}");
}

std::pair<Register, Register> halves_of(B64 x) {
  Writer& writer = Writer::current();
  const Register low = writer.fresh(32);
  const Register high = writer.fresh(32);
  writer.statement("mov.b64 {" + list_of({low, high}) + "}, " + x.name());
  return {low, high};
}

B16 half_of(B32 x, int half) {
  // Not a shift or a mov: ptxas 13.0 folds those into the reader's operand, and if it then computes
  // x again to save a register, it reads the register after x's.
  return B16::of("cvt.u16.u32", {half == 0 ? x : permute(x, 0, 0x3232)});
}

B32 special(std::string_view name) {
  return Writer::current().value(32, "mov.u32", std::string(name));
}

std::vector<B32> load_shared(B32 address, int words) {
  Writer& writer = Writer::current();
  if (words == 1) return {writer.value(32, "ld.shared.b32", address_of(address, 0))};
  const Registers loaded = {writer.fresh(32), writer.fresh(32), writer.fresh(32), writer.fresh(32)};
  writer.statement("ld.shared.v4.b32 {" + list_of(loaded) + "}, " + address_of(address, 0));
  return {loaded.begin(), loaded.end()};
}

Register load_parameter(int bits, std::size_t offset) {
  return Writer::current().value(bits, typed("ld.param", bits), fmt::format("[job+{}]", offset));
}

std::vector<Register> load_global(int bits, B64 address, int offset, int count, bool constant) {
  const std::string opcode = fmt::format("ld.global{}{}", constant ? ".nc" : "",
                                         count > 1 ? fmt::format(".v{}", count) : "");
  return Writer::current().values(bits, count, typed(opcode, bits), address_of(address, offset));
}

void prefetch_global(B64 address) {
  Writer::current().statement("prefetch.global.L1 " + address_of(address, 0));
}

void store_global(B64 address, Register x) {
  Writer::current().statement(typed("st.global", x.bits) + " " + address_of(address, 0) + ", " +
                              x.name());
}

Register load_local(int bits, B32 address, int offset) {
  const Register loaded = Writer::current().fresh(bits);
  Writer::current().statement(typed("ld.local", bits) + " " + loaded.name() + ", " +
                              address_of(address, offset));
  return loaded;
}

void store_local(B32 address, int offset, Register x) {
  Writer::current().statement(typed("st.local", x.bits) + " " + address_of(address, offset) + ", " +
                              x.name());
}

B32 from_lane(B32 x, B32 lane) {
  return Writer::current().value(32, "shfl.sync.idx.b32",
                                 list_of({x, lane}) + ", 0x1f, 0xffffffff");
}

Flag in_any_lane(Flag x) {
  if (x.state != Flag::State::held) return x;
  return {x.state,
          Writer::current().value(1, "vote.sync.any.pred", x.held.name() + ", 0xffffffff")};
}

void when(Flag condition, const std::function<void()>& body) {
  if (condition.is_never()) return;
  Writer& writer = Writer::current();
  const std::string end = writer.label();
  if (condition.state == Flag::State::held) {
    writer.statement("@" + (!condition).held.name() + " bra.uni " + end);
  }
  writer.apart(body);
  writer.statement(end + ":");
}

void repeat(const std::function<Flag()>& body) {
  Writer& writer = Writer::current();
  const std::string again = writer.label();
  writer.statement(again + ":");
  writer.statement(".pragma \"nounroll\"");
  writer.apart([&] { writer.statement("@" + body().held.name() + " bra.uni " + again); });
}

Variable::Variable(Register first) : held_(Writer::current().fresh(first.bits)) { set(first); }

Register Variable::get() const {
  const Register now = Writer::current().fresh(held_.bits);
  copy(now, held_);
  return now;
}

void Variable::set(Register x) const { copy(held_, x); }

}  // namespace guardbit::engine::ptx
