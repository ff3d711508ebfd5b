#include "isa/support/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/lists.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/text.hpp"

namespace guardbit::inline support {
namespace {

constexpr std::size_t max_cells = 1 << 20;
constexpr std::string_view minus_sign = "\u2212";

void add_cell(void* text, std::size_t size, void* into) {
  CsvLine& line = *static_cast<CsvLine*>(into);
  if ((size == 0 && line.separator == ' ') || ++line.written > max_cells) return;
  const std::string_view cell = trim({static_cast<const char*>(text), size});
  if (cell.empty()) return;
  if (line.cells.empty()) line.margin = line.written - 1;
  line.cells.resize(line.written - 1);
  line.cells.emplace_back(cell);
}

/// One to three digits that do not begin with 0, the mark, and three more digits.
bool could_be_thousands(std::string_view cell, std::size_t mark) {
  const std::size_t first = cell.find_first_of("0123456789");
  return first < mark && mark - first <= 3 && cell[first] != '0' && cell.size() == mark + 4 &&
         parse_integer(cell.substr(mark + 1));
}

/// Whether `text`, which starts with a `#`, starts with a cell that a spreadsheet could not show.
bool stands_for_value(std::string_view text) {
  const std::string_view word = text.substr(0, text.substr(0, 256).find_first_of(" \t,;|\""));
  if (word.size() < 2 || word.size() > 255) return false;
  const std::string_view next = trim(text.substr(word.size())).substr(0, 1);
  if (word == "##") return next == "," || next == ";";
  if (word.find_first_not_of('#') == word.npos)
    return next.find_first_not_of("0123456789+-.#,;|") == next.npos;
  return std::ranges::none_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; }) &&
         (word.find_first_of("!?", 2) == word.size() - 1 || word.starts_with("#N/") ||
          word == "#NV");
}

}  // namespace

CsvLine::CsvLine(std::string_view text, char given_separator) : separator(given_separator) {
  if (separator == 0) {
    // A tab at either end, or beside a comma, only lines the columns up.
    const bool tabs = trim(text).find('\t') != text.npos && text.find(",\t") == text.npos &&
                      text.find("\t,") == text.npos;
    for (const char each : std::string_view(tabs ? ";\t|, " : ";|, ")) {
      if (each != ' ' && text.find(each) == text.npos) continue;
      if ((*this = CsvLine(text, each)).written > 1 || is_open) break;
    }
    return;
  }
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, separator);
  csv_set_blk_size(&parser, text.size() + 1);
  const bool parsed =
      csv_parse(&parser, text.data(), text.size(), add_cell, nullptr, this) == text.size();
  is_open = parsed && csv_fini(&parser, add_cell, nullptr, this) != 0;
  if (!parsed || is_open) {
    cells = {std::string(trim(text))};
    written = 1;
    margin = 0;
  }
  csv_free(&parser);
  if (written > max_cells)
    reject("has more than the limit of {} cells in a row", with_commas(max_cells));
}

void for_each_csv_line(const std::string& path, const TextLimits& limits, const LineVisitor& visit,
                       FileReader* opened) {
  std::string joined;
  std::size_t first = 0;  // Of the lines in `joined`; 0 while no quote is open.
  const auto has_odd_quotes = [](std::string_view text) {
    return std::ranges::count(text, '"') % 2;
  };
  const auto take = [&](std::string_view line, std::size_t number) {
    if (first == 0) {
      const std::string_view text = without_csv_comment(line);
      if (!has_odd_quotes(text) || !CsvLine(text).is_open) return visit(line, number);
      joined = line;
      first = number;
    } else if (joined.append(" ").append(line).size() > limits.line_bytes) {
      reject("the quote that opens in line {} is not closed within {} bytes", first,
             with_commas(limits.line_bytes));
    } else if (has_odd_quotes(line)) {
      visit(joined, std::exchange(first, 0));
    }
  };
  for_each_line(path, limits, take, opened);
  if (first != 0) reject("{}:{}: a quote opens here, and is never closed", path, first);
}

std::string_view without_csv_comment(std::string_view line) {
  if (line.find('#') == line.npos) return line;
  if (trim(line).find_first_not_of('#') == line.npos) return "";
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    quoted ^= line[at] == '"';
    const bool begins_word = at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t';
    if (line[at] == '#' && begins_word && !quoted && !stands_for_value(line.substr(at)))
      return line.substr(0, at);
  }
  return line;
}

std::optional<double> csv_number(std::string_view cell) {
  if (const auto plain = parse_real(cell)) return plain;
  std::string text = lower_case(cell);
  if (text.starts_with(minus_sign)) text.replace(0, minus_sign.size(), "-");
  std::ranges::replace(text, ',', '.');
  // Without its exponent, hex could as well be a bit pattern.
  const std::size_t prefix = text.starts_with('-');
  if (text.find("0x") != prefix || text.find('p') == text.npos) return parse_real(text);
  text.erase(prefix, 2);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value, std::chars_format::hex);
  return result.ec == std::errc{} && result.ptr == end ? std::optional(value) : std::nullopt;
}

void DecimalMarks::add(std::string_view cell) {
  const std::size_t at = cell.find_first_of(".,");
  if (at == cell.npos) return;
  if (mark_ == 0) first_ = cell.substr(0, 40);
  if (const char earlier = std::exchange(mark_, cell[at]); earlier != 0 && earlier != mark_) {
    reject(
        "'{}' and the earlier '{}' differ in their decimal marks; write every number with the "
        "same one, and without thousands separators",
        cell.substr(0, 40), first_);
  }
  certain_ = certain_ || !could_be_thousands(cell, at);
}

void DecimalMarks::check(char separator) const {
  if (mark_ == 0 || certain_ || mark_ == (separator == ';' ? ',' : '.')) return;
  reject(
      "'{0}' is ambiguous, since its '{1}' may be a decimal mark or a thousands separator; write "
      "{0}0 for the first, or leave the '{1}' out for the second",
      first_, mark_);
}

void read_csv_table(const std::string& path, const TextLimits& limits, const CsvColumns& columns,
                    const std::function<void(std::vector<std::string>, DecimalMarks&)>& visit) {
  const std::vector<std::string>& names = columns.names;
  CsvLine heading("");
  std::vector<std::size_t> places;
  std::vector<std::string> titles;
  const auto refuse_titles = [&] {
    reject("no line is a heading with the columns {}; the first is '{}'{}", join(names), titles[0],
           columns.other_kinds.empty() ? "" : ". " + columns.other_kinds);
  };
  const auto read_heading = [&](std::string_view text) {
    std::vector<std::string>& cells = (heading = CsvLine(text)).cells;
    for (std::string& cell : cells) std::ranges::replace(cell = lower_case(cell), ' ', '_');
    const auto times_in = [&](const std::string& name) { return std::ranges::count(cells, name); };
    if (std::ranges::count_if(names, times_in) < 2) {
      titles.emplace_back(trim(text).substr(0, 80));
      return titles.size() > max_csv_titles ? refuse_titles() : void();
    }
    for (const std::string& name : names) {
      if (times_in(name) != 1) {
        reject("the heading has {} column '{}'; it needs {}",
               times_in(name) == 0 ? "no" : "more than one", name, join(names));
      }
      places.push_back(std::ranges::find(cells, name) - cells.begin());
    }
    if (cells.size() > names.size() && !columns.why_no_others.empty())
      reject("{}", columns.why_no_others);
    for (const std::string& title : titles) warn(fmt::format("'{}' is skipped as a title", title));
  };
  DecimalMarks marks;
  for_each_csv_line(path, limits, [&](std::string_view text, std::size_t) {
    if (!has_csv_cells(text = without_csv_comment(text))) return;
    if (places.empty()) return read_heading(text);
    CsvLine line(text, heading.separator);
    const std::size_t width = heading.cells.size();
    const std::size_t count = std::max(line.cells.size(), std::min(line.written, width));
    if (count != width && count != columns.short_row)
      reject("has {} cells, but the heading has {}; is one missing, or a quote open?", count,
             width);
    line.cells.resize(width);
    visit(transformed(places, [&](std::size_t place) { return line.cells[place]; }), marks);
  });
  if (places.empty() && !titles.empty()) at_place(path, refuse_titles);
  at_place(path, [&] { marks.check(heading.separator); });
}

std::string csv_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0 && !parse_real(text)) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

std::string csv_line(const std::vector<std::string>& texts) {
  return join(transformed(texts, csv_cell), ",") + "\n";
}

}  // namespace guardbit::inline support
