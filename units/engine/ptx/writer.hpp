#pragma once

// Writes PTX as ordinary C++ runs: each operation on these types adds an instruction to the text
// of the thread's Writer. The assembler folds constants, and drops what is never used.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace guardbit::engine::ptx {

/// A register that is written once. A predicate has 1 bit.
struct Register {
  int bits = 0;
  int number = 0;

  std::string name() const;
};

using Registers = std::initializer_list<Register>;

class Writer {
 public:
  Writer();
  ~Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  static Writer& current();

  Register fresh(int bits);
  /// `opcode result, operands;`. If that was written before, this gives the same register again.
  Register value(int bits, std::string_view opcode, const std::string& operands);
  /// The same for an instruction that gives `count` registers.
  std::vector<Register> values(int bits, int count, const std::string& opcode,
                               const std::string& operands);
  void statement(const std::string& text);
  std::string label();
  /// Runs `body`, whose values later code cannot count on.
  void apart(const std::function<void()>& body);
  /// Runs body(0) and so on, and has their instructions take turns, so that a value that they share
  /// holds its register briefly. Each must do the same operations, with no branch.
  void side_by_side(int count, const std::function<void(int)>& body);

  /// The declarations and the instructions.
  std::string text() const;

 private:
  /// An empty one stands for an instruction that was written before.
  std::vector<std::string> lines_;
  std::map<std::string, Register> written_;
  std::map<int, int> counts_{{1, 0}, {16, 0}, {32, 0}, {64, 0}};
  int labels_ = 0;
};

Register emit(int bits, std::string_view opcode, Registers operands);
Register constant(int bits, std::uint64_t value);

template <int Width>
struct Value : Register {
  Value(Register held) : Register(held) {}
  Value(std::uint64_t value) : Register(constant(Width, value)) {}

  static Value of(std::string_view opcode, Registers operands) {
    return emit(Width, opcode, operands);
  }
};

using B16 = Value<16>;
using B32 = Value<32>;
using B64 = Value<64>;

/// A predicate, which may be known already.
struct Flag {
  enum class State : std::uint8_t { no, yes, held };

  State state = State::no;
  Register held;

  static Flag of(std::string_view opcode, Registers operands) {
    return {State::held, emit(1, opcode, operands)};
  }
  static Flag known(bool value) { return {value ? State::yes : State::no}; }
  bool is_never() const { return state == State::no; }
};

Flag operator!(Flag x);
Flag operator&&(Flag x, Flag y);
Flag operator||(Flag x, Flag y);
Flag operator!=(Flag x, Flag y);

// Shifts bring in zeros, and comparisons are signed.
B32 operator+(B32 x, B32 y);
B32 operator-(B32 x, B32 y);
B32 operator*(B32 x, B32 y);
B32 operator&(B32 x, B32 y);
B32 operator|(B32 x, B32 y);
B32 operator^(B32 x, B32 y);
B32 operator<<(B32 x, B32 y);
B32 operator>>(B32 x, B32 y);
Flag operator<(B32 x, B32 y);
Flag is_zero(B32 x);
B32 maximum(B32 x, B32 y);
/// Each nibble of `selector` picks one of the eight bytes of x and y.
B32 permute(B32 x, B32 y, B32 selector);

Register select(Flag which, Register x, Register y);
Register join(Register low, Register high);
/// The low half and the high one.
std::pair<Register, Register> halves_of(B64 x);
/// Half 0 is the low one.
B16 half_of(B32 x, int half);

B32 special(std::string_view name);
/// Shared memory does not change while the code runs, so a load of it is written only once.
std::vector<B32> load_shared(B32 address, int words);
/// Of the kernel's one parameter, which is named `job`.
Register load_parameter(int bits, std::size_t offset);
/// 1, 2 or 4 neighbours. Unless they are `constant`, the kernel may write them later.
std::vector<Register> load_global(int bits, B64 address, int offset, int count,
                                  bool constant = true);
/// Into the first cache.
void prefetch_global(B64 address);
void store_global(B64 address, Register x);
Register load_local(int bits, B32 address, int offset = 0);
void store_local(B32 address, int offset, Register x);

// The whole warp runs these together.
B32 from_lane(B32 x, B32 lane);
Flag in_any_lane(Flag x);
/// All lanes must agree on the condition, here and in the next.
void when(Flag condition, const std::function<void()>& body);
/// Runs `body`, and again for as long as it says.
void repeat(const std::function<Flag()>& body);

/// A register that a loop or a branch may change.
class Variable {
 public:
  explicit Variable(Register first);

  Register get() const;
  void set(Register x) const;

 private:
  Register held_;
};

}  // namespace guardbit::engine::ptx
