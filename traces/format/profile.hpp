#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace guardbit::trace {

/// What a captured program launched, in order, and which trace stands for each launch. It lies in
/// the folder with the traces.
struct Profile {
  static constexpr char file_name[] = "profile.json";
  static constexpr std::size_t most_launches = 100'000;

  /// One compiled variant.
  struct Kernel {
    std::string name;
    bool multiplies = false;  ///< It has matrix instructions, or could not be read.
    std::string reason;       ///< Why some launch of it has no trace.

    bool operator==(const Kernel&) const = default;
  };

  struct Launch {
    std::uint64_t number = 0;  ///< Among all the program's launches.
    std::uint32_t kernel = 0;
    std::array<std::uint32_t, 3> grid{1, 1, 1};
    std::array<std::uint32_t, 3> threads{1, 1, 1};
    std::array<std::uint32_t, 3> cluster{1, 1, 1};
    bool in_graph = false;
    std::optional<double> microseconds;
    std::optional<std::uint32_t> trace;

    bool operator==(const Launch&) const = default;
  };

  std::string gpu;
  bool is_cut = false;  ///< The program went on after `most_launches`.
  std::vector<Kernel> kernels;
  std::vector<std::string> traces;  ///< Names of files in the folder.
  std::vector<Launch> launches;
  /// Of traces that end early, by name: the share of their blocks' matrix instructions.
  std::map<std::string, double> shares;

  /// For each launch, its own time. If that was not measured: the mean of the launches with its
  /// kernel, grid and trace, or nothing if none was.
  std::vector<std::optional<double>> durations() const;

  bool operator==(const Profile&) const = default;
};

void write_profile(const std::filesystem::path& folder, const Profile& profile);
Profile read_profile(const std::filesystem::path& folder);
/// The text of such a file. Rejects anything else, and a version that is too new.
Profile parse_profile(std::string_view text);

}  // namespace guardbit::trace
