#pragma once

#include <vector>

#include "isa/support/text_file.hpp"

namespace guardbit::inline support {

/// The lines that may stand above a table, not counting comments and blank ones.
inline constexpr std::size_t max_csv_titles = 32;

/// A line's cells, without their quotes and outer blanks. One with a stray quote is a single cell.
struct CsvLine {
  /// With no separator given, it is the first of `;`, tab, `|` and `,` that parts the line.
  /// Otherwise it is a space, which means any run of blanks.
  explicit CsvLine(std::string_view text, char given_separator = 0);

  char separator;
  std::vector<std::string> cells;  ///< Up to the last that is not empty.
  std::size_t margin = 0;          ///< The empty ones at its start.
  std::size_t written = 0;         ///< With the empty ones after it.
  bool is_open = false;            ///< It ends inside a quoted cell.
};

/// As for_each_line(), but the lines that a quoted cell spans are joined by spaces.
void for_each_csv_line(const std::string& path, const TextLimits& limits, const LineVisitor& visit,
                       FileReader* opened = nullptr);
/// A line up to its comment, which starts with a `#` at the start or after a blank. What a
/// spreadsheet writes in place of a value (#DIV/0!, #WERT!, #####) starts none.
std::string_view without_csv_comment(std::string_view line);
inline bool has_csv_cells(std::string_view text) {
  return text.find_first_not_of(" \t,;|\"") != text.npos;
}

/// A cell's number, written with a decimal point or a decimal comma; or nothing.
std::optional<double> csv_number(std::string_view cell);

/// 1,234 is one number in Berlin and another in Boston. This follows a file's numbers, to make sure
/// that each point or comma in them is a decimal mark.
class DecimalMarks {
 public:
  /// Takes a cell that is a number. Rejects it if an earlier one had the other mark.
  void add(std::string_view cell);
  /// Rejects a file whose every mark could be a thousands separator, unless it is the decimal mark
  /// that goes with `separator`: a comma with semicolons, and otherwise a point.
  void check(char separator) const;

 private:
  char mark_ = 0;
  std::string first_;
  bool certain_ = false;
};

struct CsvColumns {
  std::vector<std::string> names;
  /// A row of exactly this many cells is taken to go on with empty ones.
  std::size_t short_row = 0;
  /// Why the table may have no other columns; empty if it may.
  std::string why_no_others;
  /// A sentence for a file with no such heading, on what reads the files that it may be.
  std::string other_kinds;
};

/// Reads a table whose heading names its columns, in any order and case. Titles may stand above.
/// `visit` takes each row's cells in the order of the names, and adds its numbers to the marks.
void read_csv_table(const std::string& path, const TextLimits& limits, const CsvColumns& columns,
                    const std::function<void(std::vector<std::string>, DecimalMarks&)>& visit);

/// Text as a cell that a spreadsheet shows and does not run.
std::string csv_cell(std::string text);
std::string csv_line(const std::vector<std::string>& texts);

}  // namespace guardbit::inline support
