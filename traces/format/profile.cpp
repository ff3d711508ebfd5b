#include "traces/format/profile.hpp"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "isa/support/atomic_file.hpp"
#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "traces/format/json_limits.hpp"

namespace guardbit::trace {
namespace {

using ProfileJson = nlohmann::json;

constexpr char profile_format[] = "guardbit-profile";
constexpr int profile_version = 1;
constexpr std::size_t most_profile_bytes = 256U << 20;

/// One object a line, so that the file can be read and searched as text.
std::string lines_of(const std::vector<ProfileJson>& values) {
  std::string text;
  for (const ProfileJson& value : values) {
    text += text.empty() ? "\n" : ",\n";
    text += value.dump(-1, ' ', false, ProfileJson::error_handler_t::replace);
  }
  return "[" + text + "]";
}

const ProfileJson& list_in(const ProfileJson& object, const char* key) {
  if (!object.at(key).is_array()) reject("`{}` is not a list", key);
  return object.at(key);
}

std::uint32_t index_in(const ProfileJson& launch, const char* key, std::size_t count) {
  const ProfileJson& index = launch.at(key);
  if (!index.is_number_unsigned() || index.get<std::uint64_t>() >= count) {
    reject("a launch's `{}` is not an index into the {} that are listed", key, count);
  }
  return index.get<std::uint32_t>();
}

std::array<std::uint32_t, 3> extent_in(const ProfileJson& launch, const char* key) {
  std::array<std::uint32_t, 3> extent{};
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    const ProfileJson& size = list_in(launch, key).at(axis);
    if (!size.is_number_unsigned() || size.get<std::uint64_t>() > UINT32_MAX) {
      reject("a launch's `{}` is not three whole numbers", key);
    }
    extent[axis] = size.get<std::uint32_t>();
  }
  return extent;
}

Profile::Launch launch_from(const ProfileJson& json, const Profile& profile) {
  if (!json.at("number").is_number_unsigned()) reject("a launch's `number` is not a whole number");
  Profile::Launch launch{.number = json.at("number"),
                         .kernel = index_in(json, "kernel", profile.kernels.size()),
                         .grid = extent_in(json, "grid"),
                         .threads = extent_in(json, "threads"),
                         .cluster = extent_in(json, "cluster"),
                         .in_graph = json.at("in_graph")};
  if (!json.at("trace").is_null()) launch.trace = index_in(json, "trace", profile.traces.size());
  if (!json.at("microseconds").is_null()) {
    launch.microseconds = json.at("microseconds").get<double>();
    if (*launch.microseconds < 0 || *launch.microseconds > 1e15) {
      reject("a launch's `microseconds` is not a time");
    }
  }
  return launch;
}

Profile profile_from(const ProfileJson& json) {
  if (!json.is_object() || json.value("format", "") != profile_format) {
    reject("it is not a profile that `guardbit capture` wrote");
  }
  if (json.at("version") != profile_version) {
    reject("it has version {}, and this Guardbit reads version {}; use a newer one",
           json.at("version").dump(), profile_version);
  }
  Profile profile{.gpu = json.at("gpu"), .is_cut = json.at("cut")};
  for (const ProfileJson& kernel : list_in(json, "kernels")) {
    const ProfileJson& reason = kernel.at("reason");
    profile.kernels.push_back({kernel.at("name"), kernel.at("multiplies"),
                               reason.is_null() ? "" : reason.get<std::string>()});
  }
  for (const ProfileJson& trace : list_in(json, "traces")) {
    const std::string& name = profile.traces.emplace_back(trace.get<std::string>());
    if (name.empty() || name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      reject("its trace '{}' is not a file in the same folder", name);
    }
  }
  for (const ProfileJson& launch : list_in(json, "launches")) {
    profile.launches.push_back(launch_from(launch, profile));
  }
  profile.shares = json.value("shares", profile.shares);
  for (const auto& [name, share] : profile.shares) {
    if (std::ranges::count(profile.traces, name) == 0) reject("`shares` names no trace '{}'", name);
    if (!(share >= 1e-9 && share <= 1)) reject("the share of '{}' is not between 0 and 1", name);
  }
  return profile;
}

}  // namespace

std::vector<std::optional<double>> Profile::durations() const {
  const auto key_of = [](const Launch& it) { return std::tuple(it.kernel, it.grid, it.trace); };
  std::map<decltype(key_of({})), std::pair<double, double>> totals;
  for (const Launch& launch : launches) {
    if (!launch.microseconds) continue;
    auto& [sum, count] = totals[key_of(launch)];
    sum += *launch.microseconds;
    ++count;
  }
  std::vector<std::optional<double>> all;
  for (const Launch& launch : launches) {
    const auto total = totals.find(key_of(launch));
    const bool takes_mean = !launch.microseconds && total != totals.end();
    all.push_back(takes_mean ? total->second.first / total->second.second : launch.microseconds);
  }
  return all;
}

void write_profile(const std::filesystem::path& folder, const Profile& profile) {
  std::vector<ProfileJson> kernels;
  for (const Profile::Kernel& it : profile.kernels) {
    kernels.push_back({{"name", it.name},
                       {"multiplies", it.multiplies},
                       {"reason", it.reason.empty() ? ProfileJson() : ProfileJson(it.reason)}});
  }
  std::vector<ProfileJson> launches;
  for (const Profile::Launch& it : profile.launches) {
    const double nanoseconds = std::round(1000 * it.microseconds.value_or(0));
    launches.push_back(
        {{"number", it.number},
         {"kernel", it.kernel},
         {"grid", it.grid},
         {"threads", it.threads},
         {"cluster", it.cluster},
         {"in_graph", it.in_graph},
         {"microseconds", it.microseconds ? ProfileJson(nanoseconds / 1000) : ProfileJson()},
         {"trace", it.trace ? ProfileJson(*it.trace) : ProfileJson()}});
  }
  const std::string gpu =
      ProfileJson(profile.gpu).dump(-1, ' ', false, ProfileJson::error_handler_t::replace);
  write_whole(folder / Profile::file_name,
              fmt::format("{{\"format\":\"{}\",\"version\":{},\"gpu\":{},\"cut\":{},\n"
                          "\"kernels\":{},\n\"traces\":{},\n\"shares\":{},\n\"launches\":{}}}\n",
                          profile_format, profile_version, gpu, profile.is_cut, lines_of(kernels),
                          lines_of({profile.traces.begin(), profile.traces.end()}),
                          ProfileJson(profile.shares).dump(), lines_of(launches)));
}

Profile parse_profile(std::string_view text) {
  check_json_limits(text, {.values = 32 * Profile::most_launches});
  try {
    return profile_from(ProfileJson::parse(text));
  } catch (const ProfileJson::exception& error) {
    const std::string_view what = error.what();
    reject("it is not a profile that `guardbit capture` wrote: {}",
           what.substr(what.find(' ') + 1));
  }
}

Profile read_profile(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / Profile::file_name;
  const std::string text = read_text(path, most_profile_bytes);
  return at_place(path.string(), [&] { return parse_profile(text); });
}

}  // namespace guardbit::trace
