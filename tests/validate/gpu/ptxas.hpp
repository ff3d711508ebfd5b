#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <string>

#include "isa/support/atomic_file.hpp"
#include "isa/support/text.hpp"

namespace guardbit::validate {

inline bool has_ptxas() { return std::system("ptxas --version >/dev/null 2>&1") == 0; }

struct Assembled {
  std::string cubin;  ///< Empty if ptxas failed.
  std::string log;
};

inline Assembled assemble(const std::string& ptx, const std::string& target) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "kernel";
  AtomicFile file(path + ".ptx");
  file.write(ptx);
  file.commit();
  const std::string command = fmt::format(
      "ptxas -warn-spills -arch={1} '{0}.ptx' -o '{0}.cubin' >'{0}.log' 2>&1", path, target);
  const bool failed = std::system(command.c_str()) != 0;
  std::ifstream cubin(path + ".cubin", std::ios::binary);
  return {failed ? "" : std::string(std::istreambuf_iterator<char>(cubin), {}),
          read_text(path + ".log", 1 << 20)};
}

/// ptxas's errors, and its warnings that the code is not as it was written: spilled or serialised.
inline std::string ptxas_warnings(const std::string& ptx, const std::string& target) {
  const auto [cubin, log] = assemble(ptx, target);
  const bool changed =
      log.find("spill") != std::string::npos || log.find("wgmma") != std::string::npos;
  return cubin.empty() || changed ? "ptxas: " + log : "";
}

}  // namespace guardbit::validate
