#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/support/yaml_file.hpp"
#include "units/design/arithmetic_keys.hpp"
#include "units/design/parts.hpp"
#include "units/design/unit.hpp"

namespace guardbit::design {

/// The keys that a mode, a result, `set:` and --set share: those of the arithmetic, `rate` and
/// `energy_scale`.
std::vector<std::string> mode_keys();

/// The part of a design that a known key of `set:` and --set belongs to.
RunPart part_of(std::string_view key);

/// Rejects a value that no rule and no type could take.
void check_setting(const Unit& unit, const Setting& setting);

/// Applies one `[selector.]key` of `set:` or --set: at once if it is about timing, and otherwise to
/// each arithmetic that is later asked for.
void add_setting(Unit& unit, std::string_view name, std::string_view value, std::string where,
                 int layer);

/// The same for a setting that is given for one run, and so shows in the unit's title.
void add_change(Unit& unit, std::string_view name, std::string_view value, std::string where,
                int layer);

/// The arithmetic of one of the mode's instructions, under the mode's own settings and `changes`.
Arithmetic resolve(const Unit& unit, const Mode& mode, const Instruction& instruction,
                   const std::vector<Setting>& changes);

/// Its products a cycle for each of the SM's f16 multipliers. Sparse zeros are not counted.
double rate_of(const Mode& mode, const Instruction& instruction,
               const std::vector<Setting>& changes = {});
/// The energy of the vendor's dot units for this instruction, over that of ours in the same
/// silicon.
double energy_scale_of(const Unit& unit, const Instruction& instruction);

/// False too if the instruction's arithmetic cannot be resolved.
bool rounds_stochastically(const Unit& unit, const Instruction& instruction);

/// The format of c and d, which a design may have changed.
Format accumulator_of(const Unit& unit, const Instruction& instruction);

/// Whether the setting's type or mode is this instruction's.
bool selects(const Setting& setting, const Mode& mode, const Instruction& instruction);

/// The later setting that replaces or resets this one for an instruction, if any does.
std::optional<Setting> overriding(const Unit& unit, const Instruction& instruction,
                                  const Setting& setting);

/// The text of the last setting of `key` for an instruction, whether or not it can be resolved.
std::optional<std::string> last_value(const Unit& unit, const Instruction& instruction,
                                      std::string_view key);

/// A sentence that names the inherited width, F or R, which holds back a wider other one; or empty.
std::string narrower_width(const Unit& unit, const Instruction& instruction);

}  // namespace guardbit::design
