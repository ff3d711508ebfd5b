// What the commands that check other hardware print: text, or with `json` one object.
#pragma once

#include "validate/checks/checks.hpp"
#include "validate/checks/power.hpp"
#include "validate/export/export.hpp"
#include "validate/gpu/gpu_check.hpp"
#include "validate/probe/probe.hpp"

namespace guardbit::validate {

// Each of these returns whether all outputs agreed.
bool print_checks(const std::vector<values::Check>& checks, bool json);
bool print_checks(const std::vector<BoxCheck>& checks, bool json);
/// `path` holds any disagreements.
bool print_checks(const std::vector<GroupCheck>& checks, const Gpu& gpu, const Unit& unit,
                  std::uint64_t seed, const std::string& path, bool json);

/// A vector file of the shrunk rows, with all else as comments; empty if there are none.
std::string disagreements_text(const std::vector<BoxCheck>& checks);

void print_kernels(const KernelCheck& check, bool json);
void print_power(const PowerCheck& check, bool json);
void print_timing(const Measurements& all, const workloads::TimingCheck& check, bool json);
/// Tries each optional part.
void print_machine(bool json);
void print_export(const ExportDesign& design, const ExportOptions& options,
                  const std::vector<ExportedRows>& rows, const std::string& folder, bool json);

struct ProbeReport {
  probing::ProbeResult result;
  Arithmetic types;
  std::string box;   ///< "the NVIDIA H100", or "a program".
  std::string file;  ///< Where the model was written; empty if nowhere.
  std::string base;  ///< Empty if timing is unknown.
};

void print_probe(const ProbeReport& report, bool json);

}  // namespace guardbit::validate
