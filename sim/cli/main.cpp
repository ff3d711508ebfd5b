#include <cxxabi.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <map>
#include <system_error>

#include "isa/support/atomic_file.hpp"
#include "isa/support/error.hpp"
#include "isa/support/printable.hpp"
#include "isa/support/run_files.hpp"
#include "isa/support/text.hpp"
#include "sim/cli/command.hpp"
#include "sim/cli/output.hpp"

// The SystemC library needs this symbol, though nothing calls it.
extern "C" [[gnu::visibility("default")]] int sc_main(int, char**) { return 1; }

namespace guardbit::cli {
namespace {

/// A bug of ours, told apart from a failed check and from bad input.
constexpr int internal_error = 3;

constexpr const char* out_of_memory =
    "guardbit: out of memory; try a smaller problem or fewer --threads\n";

/// Memory can run out where nothing may throw, as when a tree of JSON is taken apart.
void report_refused_memory_on_terminate() {
  static const std::terminate_handler usual = std::set_terminate([] {
    remove_partial_files();
    const std::type_info* thrown = abi::__cxa_current_exception_type();
    if (thrown == nullptr || *thrown != typeid(std::bad_alloc)) usual();
    std::fputs(out_of_memory, stderr);
    std::_Exit(bad_input);
  });
}

CLI::Option* needed(CLI::Option* option, Arguments::Need need) {
  return option->required(need == Arguments::required);
}

/// Names the nearest subcommand or option to the first word that nothing took.
[[noreturn]] void reject_extra(const CLI::App& app, const std::string& word) {
  std::vector<std::string> known;
  for (const CLI::App* each : app.get_subcommands({})) known.push_back(each->get_name());
  if (!known.empty() && !word.starts_with('-')) reject_unknown("command", word, known);
  if (!word.starts_with('-'))
    reject("{} takes no more arguments, but got '{}'", app.get_name(), word);
  known.clear();
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  reject_unknown("option", word.substr(0, word.find('=')), known);
}

const CLI::App& innermost(const CLI::App& app) {
  const auto chosen = app.get_subcommands();
  return chosen.empty() ? app : innermost(*chosen.front());
}

int run(int argc, char** argv) {
  CLI::App app("A cycle- and bit-level simulator of GPU matrix units", "guardbit");
  app.set_version_flag("--version", "guardbit " GUARDBIT_VERSION);
  app.require_subcommand(1);

  std::ranges::sort(commands(), {}, &CommandEntry::name);
  std::map<std::string, CLI::App*> groups;
  std::map<const CLI::App*, std::unique_ptr<Command>> handlers;
  for (const CommandEntry& entry : commands()) {
    CLI::App* parent = &app;
    const std::size_t space = entry.name.find(' ');
    if (space != std::string::npos) {
      const std::string name = entry.name.substr(0, space);
      CLI::App*& group = groups[name];
      if (group == nullptr) group = app.add_subcommand(name, "Works on a " + name + " file");
      parent = group->require_subcommand(1);
    }
    const std::string word = entry.name.substr(space + 1);
    CLI::App* command = parent->add_subcommand(word, entry.summary);
    // Declaring every command's options would be half of the time to start.
    if (std::find(argv, argv + argc, word) == argv + argc) continue;
    Arguments arguments(*command);
    (handlers[command] = entry.make())->declare(arguments);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const CLI::App& last = innermost(app);
    if (last.remaining_size() > 0) reject_extra(last, last.remaining().front());
    reject("{}\n\n{}", error.what(), last.help());
  }
  std::vector<GivenValue> given;
  for (const CLI::Option* option : innermost(app).get_options()) {
    for (const std::string& value : option->results()) given.push_back({option->get_name(), value});
  }
  const CLI::App& top = *app.get_subcommands().front();
  const std::string last = innermost(app).get_name();
  declare_output_files(&top == &innermost(app) ? last : top.get_name() + " " + last, given);
  const Status status = handlers.at(&innermost(app))->run();
  if (std::fflush(stdout) != 0)
    reject("standard output cannot be written: {}", std::strerror(errno));
  return status;
}

}  // namespace

std::vector<CommandEntry>& commands() {
  static std::vector<CommandEntry> all;
  return all;
}

void Arguments::text(const std::string& name, std::string& value, const std::string& help,
                     Need need) {
  // An empty value is most likely a shell variable that was not set.
  const auto not_empty = [](const std::string& text) {
    return text.empty() ? "its value is empty" : "";
  };
  needed(app_.add_option(name, value, help), need)->capture_default_str()->check(not_empty);
}

void Arguments::texts(const std::string& name, std::vector<std::string>& values,
                      const std::string& help, Need need) {
  // Taken as they are: CLI11 would split a value in square brackets at its commas.
  const auto store = [&values](const CLI::results_t& words) {
    values = words;
    return true;
  };
  CLI::Option* option = needed(app_.add_option(name, CLI::callback_t(store), help), need);
  option->type_name("TEXT")->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (!name.starts_with('-')) option->expected(1, -1)->allow_extra_args();
}

void Arguments::several(const std::string& name, std::vector<std::string>& values,
                        const std::string& help) {
  texts(name, values, help);
  app_.get_option(name)->expected(1, -1)->allow_extra_args();
}

void Arguments::choice(const std::string& name, std::string& value,
                       const std::vector<std::string>& choices, const std::string& help) {
  app_.add_option(name, value, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->capture_default_str();
}

void Arguments::whole(const std::string& name, std::int64_t value,
                      std::function<void(std::int64_t)> set, std::int64_t least, std::int64_t most,
                      const std::string& help, Need need) {
  const auto store = [set = std::move(set), name, least, most](const std::string& text) {
    const auto number = parse_integer(text);
    if (!number || *number < least || *number > most) {
      reject("{}: '{}' is out of range; it may be a whole number from {} to {}", name, text, least,
             most);
    }
    set(*number);
  };
  CLI::Option* option = needed(app_.add_option_function<std::string>(name, store, help), need);
  option->type_name("N");
  if (need == optional && value >= least && value > 0) option->default_str(std::to_string(value));
}

void Arguments::real(const std::string& name, double& value, double least, double most,
                     const std::string& help) {
  const auto store = [&value, name, least, most](const std::string& text) {
    const auto number = parse_real(text);
    if (!number || !(*number >= least && *number <= most)) {
      reject("{}: '{}' is out of range; it may be a number from {} to {}", name, text, least, most);
    }
    value = *number;
  };
  app_.add_option_function<std::string>(name, store, help)->type_name("X");
}

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  app_.add_flag_callback(name, [&value] { value = true; }, help);
}

}  // namespace guardbit::cli

int main(int argc, char** argv) {
  using namespace guardbit;
  print_only_text();
  watch_run_files();
  remove_partial_files_on_signals();
  cli::report_refused_memory_on_terminate();
  try {
    return cli::run(argc, argv);
  } catch (const InputError& error) {
    fmt::print(stderr, "guardbit: {}\n", error.what());
    return cli::bad_input;
  } catch (const std::system_error& error) {
    // The machine refused something: a full disk, a closed pipe, one thread too many.
    fmt::print(stderr, "guardbit: {}\n", error.what());
    return cli::bad_input;
  } catch (const std::bad_alloc&) {
    std::fputs(cli::out_of_memory, stderr);
    return cli::bad_input;
  } catch (const std::exception& error) {
    fmt::print(stderr, "guardbit: internal error, please report it: {}\n", error.what());
    return cli::internal_error;
  }
}
