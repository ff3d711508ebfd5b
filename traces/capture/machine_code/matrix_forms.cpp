#include "traces/capture/machine_code/matrix_forms.hpp"

#include <utility>

#include "isa/layout/fragment.hpp"
#include "isa/support/error.hpp"

namespace guardbit::capture::sass {
namespace {

/// What is left of an instruction once its operands and modifiers are taken out.
struct MatrixForm {
  std::uint32_t operation;
  std::uint64_t low;
  std::uint64_t high;
  /// {0} is N, and {1} and {2} are the types of A and B, where a bit chooses each.
  std::string_view name;
};

constexpr std::uint64_t bit_58 = 1ULL << 58;
constexpr std::uint64_t bit_59 = 1ULL << 59;

constexpr MatrixForm matrix_forms[] = {
    {op::hgmma, 0, 0x0000, "wgmma.m64n{0}k16.f16.f16.f16"},
    {op::hgmma, 0, 0x0800, "wgmma.m64n{0}k16.f32.f16.f16"},
    {op::hgmma, 0, 0x1800, "wgmma.m64n{0}k16.f32.bf16.bf16"},
    {op::hgmma, bit_58, 0x2800, "wgmma.m64n{0}k8.f32.tf32.tf32"},
    {op::hgmma, bit_59, 0x0200, "wgmma.sp.m64n{0}k32.f16.f16.f16"},
    {op::hgmma, bit_59, 0x0a00, "wgmma.sp.m64n{0}k32.f32.f16.f16"},
    {op::hgmma, bit_59, 0x1a00, "wgmma.sp.m64n{0}k32.f32.bf16.bf16"},
    {op::hgmma, 0, 0x2a00, "wgmma.sp.m64n{0}k16.f32.tf32.tf32"},
    {op::qgmma, 0, 0x0000, "wgmma.m64n{0}k32.f16.{1}.{2}"},
    {op::qgmma, 0, 0x0800, "wgmma.m64n{0}k32.f32.{1}.{2}"},
    {op::qgmma, bit_58, 0x0200, "wgmma.sp.m64n{0}k64.f16.{1}.{2}"},
    {op::qgmma, bit_58, 0x0a00, "wgmma.sp.m64n{0}k64.f32.{1}.{2}"},
    {op::igmma, 0, 0x0000, "wgmma.m64n{0}k32.s32.{1}.{2}"},
    {op::igmma, 1ULL << 53, 0x0200, "wgmma.sp.m64n{0}k64.s32.{1}.{2}"},
    {op::bgmma, 0, 0x14000, "wgmma.m64n{0}k256.s32.b1.b1.and.popc"},

    {op::hmma, 0, 0x00000, "mma.m16n8k8.f16.f16.f16.f16"},
    {op::hmma, 0, 0x00800, "mma.m16n8k16.f16.f16.f16.f16"},
    {op::hmma, 0, 0x01000, "mma.m16n8k8.f32.f16.f16.f32"},
    {op::hmma, 0, 0x01800, "mma.m16n8k16.f32.f16.f16.f32"},
    {op::hmma, 0, 0x41000, "mma.m16n8k8.f32.bf16.bf16.f32"},
    {op::hmma, 0, 0x41800, "mma.m16n8k16.f32.bf16.bf16.f32"},
    {op::hmma, 0, 0x85000, "mma.m16n8k4.f32.tf32.tf32.f32"},
    {op::hmma, 0, 0x81000, "mma.m16n8k8.f32.tf32.tf32.f32"},
    {op::hmma, 0, 0x00a00, "mma.sp.m16n8k16.f16.f16.f16.f16"},
    {op::hmma, 0, 0x04a00, "mma.sp.m16n8k32.f16.f16.f16.f16"},
    {op::hmma, 0, 0x01a00, "mma.sp.m16n8k16.f32.f16.f16.f32"},
    {op::hmma, 0, 0x05a00, "mma.sp.m16n8k32.f32.f16.f16.f32"},
    {op::hmma, 0, 0x41a00, "mma.sp.m16n8k16.f32.bf16.bf16.f32"},
    {op::hmma, 0, 0x45a00, "mma.sp.m16n8k32.f32.bf16.bf16.f32"},
    {op::hmma, 0, 0x81200, "mma.sp.m16n8k8.f32.tf32.tf32.f32"},
    {op::hmma, 0, 0x81a00, "mma.sp.m16n8k16.f32.tf32.tf32.f32"},
    {op::imma, 0, 0x000400, "mma.m8n8k16.s32.{1}.{2}.s32"},
    {op::imma, 0, 0x400400, "mma.m16n8k16.s32.{1}.{2}.s32"},
    {op::imma, 0, 0x400c00, "mma.m16n8k32.s32.{1}.{2}.s32"},
    {op::imma, 0, 0x400d00, "mma.sp.m16n8k32.s32.{1}.{2}.s32"},
    {op::imma, 0, 0x600500, "mma.sp.m16n8k64.s32.{1}.{2}.s32"},
    {op::bmma, 0, 0x14400, "mma.m8n8k128.s32.b1.b1.s32.and.popc"},
    {op::bmma, 0, 0x14c00, "mma.m16n8k128.s32.b1.b1.s32.and.popc"},
    {op::bmma, 0, 0x15400, "mma.m16n8k256.s32.b1.b1.s32.and.popc"},
    {op::dmma, 0, 0x0000, "mma.m8n8k4.f64.f64.f64.f64"},
    {op::dmma, 0, 0x1000, "mma.m16n8k4.f64.f64.f64.f64"},
    {op::dmma, 0, 0x2000, "mma.m16n8k8.f64.f64.f64.f64"},
    {op::dmma, 0, 0x3000, "mma.m16n8k16.f64.f64.f64.f64"},
};

/// The bits that choose the types of A and B, and that clamp an integer sum.
struct TypeBits {
  std::uint32_t operation;
  int a;
  int b;
  std::string_view types[2];
  int satfinite = 0;
};

constexpr TypeBits type_bits[] = {
    {op::qgmma, 76, 77, {"e4m3", "e5m2"}},
    {op::igmma, 76, 82, {"u8", "s8"}, 75},
    {op::imma, 76, 78, {"u8", "s8"}, 82},
};

constexpr Field group_scoreboard{84, 3};
constexpr Field metadata_register{40, 8};
constexpr Field sparsity_selector{48, 2};
constexpr Field negated_a{72, 1};
constexpr Field negated_b{63, 1};

/// Takes an instruction apart, and clears each field that it has read.
class MatrixDecoder {
 public:
  explicit MatrixDecoder(const Word& word)
      : word_(word), rest_(word), operation_(take(field::operation)) {
    rest_.high &= (1ULL << (field::stall.first - 64)) - 1;
    take(field::guard);
    matrix_.d.first = take(field::d);
    matrix_.c.first = take(field::c);
  }

  MatrixWord decode() {
    if (operation_ >= op::hgmma) {
      take_warp_group_operands();
    } else {
      take_warp_operands();
    }
    trace::Site& site = matrix_.site;
    const Register metadata = take(metadata_register);
    site.modifiers.sparsity_selector = static_cast<int>(take(sparsity_selector));
    find_instruction();
    check_modifiers(site.instruction, site.modifiers);
    expect(!matrix_.metadata_follows_a ||
           (site.instruction.sparse && site.modifiers.sparsity_selector == 0));
    if (site.instruction.sparse) matrix_.metadata = {metadata, 1};
    for (const auto& [operand, range] : {std::pair{Operand::a, &matrix_.a},
                                         {Operand::b, &matrix_.b},
                                         {Operand::c, &matrix_.c},
                                         {Operand::d, &matrix_.d}}) {
      if (space_of(site.instruction, site.modifiers, operand) == Space::shared) continue;
      range->count = fragment(site.instruction, site.modifiers, operand).registers();
      expect(range->first == rz || range->first + range->count <= rz);
    }
    return matrix_;
  }

 private:
  std::uint32_t take(Field which) {
    const std::uint32_t value = rest_[which];
    rest_.set(which, 0);
    return value;
  }

  void expect(bool known) const {
    if (known) return;
    reject("it has a form of {} that capture does not know ({:016x}{:016x})",
           operation_of(word_)->name, word_.high, word_.low);
  }

  void take_warp_operands() {
    expect(take(field::form) == 1);
    matrix_.a.first = take(field::a);
    matrix_.b.first = take(field::b);
    if (operation_ != op::dmma) return;
    matrix_.negates_a = take(negated_a) != 0;
    matrix_.negates_b = take(negated_b) != 0;
    constexpr Rounding roundings[] = {Rounding::rne, Rounding::rd, Rounding::ru, Rounding::rz};
    rounding_ = roundings[take({78, 2})];
  }

  void take_warp_group_operands() {
    Modifiers& modifiers = matrix_.site.modifiers;
    const std::uint32_t form = take(field::form);
    expect((form == 4 || form == 6) && take({91, 1}) == 1 && word_.guard() == pt);
    modifiers.a_space = form == 4 ? Space::shared : Space::registers;
    if (form == 6) matrix_.a.first = take(field::a);
    matrix_.descriptors = take({form == 4 ? 24 : 32, 6});
    modifiers.transpose_a = take({61, 1}) != 0;
    modifiers.transpose_b = take({62, 1}) != 0;
    modifiers.negate_a = take(negated_a) != 0;
    modifiers.negate_b = take(negated_b) != 0;
    matrix_.metadata_follows_a = take({74, 1}) != 0;
    matrix_.scale_d = {pt.number - take({87, 3}), take({90, 1}) != 0};
    const std::uint32_t scoreboard = take(group_scoreboard);
    matrix_.commits = scoreboard == 0;
    expect(scoreboard == 0 || scoreboard == no_scoreboard);
    expect(matrix_.descriptors + 3 < urz || matrix_.is_empty());

    // Integer shapes go up in steps of 16 after N = 32, and IGMMA has three codes for each.
    std::uint32_t step = take({53, operation_ == op::igmma ? 6 : 5});
    if (operation_ == op::igmma) {
      rest_.set({53, 2}, step % 3);
      step /= 3;
    }
    const bool is_integer = operation_ == op::igmma || operation_ == op::bgmma;
    n_ = is_integer && step > 3 ? 16 * (step - 1) : 8 * (step + 1);
  }

  void find_instruction() {
    std::string_view a;
    std::string_view b;
    bool satfinite = false;
    for (const TypeBits& bits : type_bits) {
      if (bits.operation != operation_) continue;
      a = bits.types[take({bits.a})];
      b = bits.types[take({bits.b})];
      satfinite = bits.satfinite != 0 && take({bits.satfinite}) != 0;
    }
    for (const MatrixForm& form : matrix_forms) {
      if (form.operation != operation_ || Word{form.low, form.high} != rest_) continue;
      Instruction& instruction = matrix_.site.instruction;
      instruction = parse_instruction(fmt::format(fmt::runtime(form.name), n_, a, b));
      instruction.satfinite = satfinite;
      instruction.rounding = rounding_;
      return;
    }
    expect(false);
  }

  Word word_;
  Word rest_;
  std::uint32_t operation_;
  std::uint32_t n_ = 0;
  Rounding rounding_ = Rounding::rne;
  MatrixWord matrix_;
};

}  // namespace

RegisterUse MatrixWord::use() const {
  RegisterUse use;
  for (const RegisterRange& range : {a, b, c, metadata}) {
    add_registers(use.reads, range.first, range.count);
  }
  add_registers(use.writes, d.first, d.count);
  use.overwrites = use.writes;
  return use;
}

bool is_matrix(const Word& word) {
  const Operation* row = operation_of(word);
  return row != nullptr && row->kind == Operation::Kind::matrix;
}

MatrixWord decode_matrix(const Word& word) { return MatrixDecoder(word).decode(); }

Word committing(Word word) { return word.set(group_scoreboard, 0); }
Word leaving_open(Word word) { return word.set(group_scoreboard, no_scoreboard); }

}  // namespace guardbit::capture::sass
