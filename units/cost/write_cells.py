#!/usr/bin/env python3
"""Prints cells.lib, given the five RVT, TT, NLDM Liberty files of ASAP7, compressed by gzip."""

import gzip
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import mean

import numpy as np

# The smallest for each function of up to six inputs, which is all that synthesis takes from ASAP7.
CELLS = """
    DFFHQNx1 INVxp67 BUFx2 XOR2xp5 XNOR2xp5 MAJx2 MAJIxp5 A2O1A1Ixp33 O2A1O1Ixp33 A2O1A1O1Ixp25
    NAND2xp5 NAND3xp33 NAND4xp25 NAND5xp2 NOR2xp33 NOR3xp33 NOR4xp25 NOR5xp2
    AND2x2 AND3x1 AND4x1 AND5x1 OR2x2 OR3x1 OR4x1 OR5x1
    AO21x1 AO22x1 AO31x2 AO32x1 AO33x2 AO211x2 AO221x1 AO222x2
    OA21x2 OA22x2 OA31x2 OA33x2 OA211x2 OA221x2 OA222x2
    AOI21xp5 AOI22xp5 AOI31xp33 AOI32xp33 AOI33xp33
    AOI211xp5 AOI221xp5 AOI222xp33 AOI311xp33 AOI321xp33
    OAI21xp5 OAI22xp5 OAI31xp33 OAI32xp33 OAI33xp33
    OAI211xp5 OAI221xp5 OAI222xp33 OAI311xp33 OAI321xp33
"""
# ASAP7's own points, on both sides of a typical net. A coarser table misjudges the cells' relative
# delays by 3%, which makes the mapper choose other structures and moves a path by 6%.
SLEWS = (10, 20, 40, 80)
LOADS = (0.72, 1.44, 5.76)

HEADING = """\
/* Guardbit's default library, written by write_cells.py. Its areas, capacitances, delays, energies
   and leakage are those of ASAP7 (regular threshold, typical corner), a predictive 7 nm library:
   copyright Lawrence T. Clark, Vinay Vashishtha and Arizona State University, BSD 3-clause licence.
   Delays are the worst over the other inputs' states, and energies the mean. */
library (guardbit_7nm) {{
  delay_model : table_lookup; time_unit : "1ps"; capacitive_load_unit (1, ff);
  voltage_unit : "1V"; current_unit : "1mA"; leakage_power_unit : "1pW"; nom_voltage : 0.7;
  operating_conditions (typical) {{ process : 1; temperature : 25; voltage : 0.7; }}
  default_operating_conditions : typical;
  slew_lower_threshold_pct_rise : 10; slew_upper_threshold_pct_rise : 90;
  slew_lower_threshold_pct_fall : 10; slew_upper_threshold_pct_fall : 90;
  input_threshold_pct_rise : 50; output_threshold_pct_rise : 50;
  input_threshold_pct_fall : 50; output_threshold_pct_fall : 50;
  lu_table_template (arc) {{ index_1 ({slews}); index_2 ({loads});
    variable_1 : input_net_transition; variable_2 : total_output_net_capacitance; }}
  lu_table_template (setup) {{ index_1 ({slews}); index_2 ({slews});
    variable_1 : constrained_pin_transition; variable_2 : related_pin_transition; }}
  power_lut_template (output) {{ index_1 ({slews}); index_2 ({loads});
    variable_1 : input_transition_time; variable_2 : total_output_net_capacitance; }}
  power_lut_template (input) {{ index_1 ({slews}); variable_1 : input_transition_time; }}"""


@dataclass
class Group:
    kind: str
    name: str
    values: dict[str, str] = field(default_factory=dict)
    groups: list["Group"] = field(default_factory=list)

    def each(self, kind: str) -> list["Group"]:
        return [group for group in self.groups if group.kind == kind]

    def at(self, first: float, second: float) -> float:
        """A table's value, between its entries."""
        values = numbers(self.values["values"])
        if "index_1" not in self.values:
            return values[0]
        if "index_2" in self.values:
            across = numbers(self.values["index_2"])
            rows = np.reshape(values, (-1, len(across)))
            values = [linear(across, list(row), second) for row in rows]
        return linear(numbers(self.values["index_1"]), values, first)


def numbers(text: str) -> list[float]:
    return [float(word) for word in re.findall(r"[-+.e\d]+", text)]


def linear(axis: list[float], values: list[float], x: float) -> float:
    i = min(max(int(np.searchsorted(axis, x)), 1), len(axis) - 1)
    return values[i - 1] + (values[i] - values[i - 1]) * (x - axis[i - 1]) / (axis[i] - axis[i - 1])


def parse(text: str) -> Group:
    """One cell. ASAP7 gives each statement a line."""
    stack = [Group("", "")]
    for line in map(str.strip, text.replace("\\\n", "").splitlines()):
        if opening := re.fullmatch(r"(\w+) \((.*)\) \{", line):
            stack[-1].groups.append(Group(opening[1], opening[2]))
            stack.append(stack[-1].groups[-1])
        elif line == "}":
            stack.pop()
            if len(stack) == 1:
                break
        elif pair := re.fullmatch(r"(\w+) (?:: )?(.*?);?", line):
            stack[-1].values[pair[1]] = pair[2].strip('"')
    return stack[0].groups[0]


def rows(table: list[list[float]]) -> str:
    return ", ".join('"' + ", ".join(f"{x:.3g}" for x in row) + '"' for row in table)


def worst(arcs: list[Group], kind: str, template: str) -> str:
    tables = [table for arc in arcs for table in arc.each(kind)]
    across = SLEWS if template == "setup" else LOADS
    values = [[max(table.at(y, x) for table in tables) for x in across] for y in SLEWS]
    return f"{kind} ({template}) {{ values ({rows(values)}); }}"


def energy(pin: Group) -> Iterator[str]:
    """The sum over both supplies."""
    groups = pin.each("internal_power")

    def at(kind: str, slew: float, load: float) -> float:
        return 2 * sum(t.at(slew, load) for it in groups for t in it.each(kind)) / len(groups)

    direction = pin.values["direction"]
    yield "      internal_power () {"
    for kind in ("rise_power", "fall_power"):
        values = [[at(kind, slew, load) for load in LOADS] for slew in SLEWS]
        values = values if direction == "output" else [[row[0] for row in values]]
        yield f"        {kind} ({direction}) {{ values ({rows(values)}); }}"
    yield "      }"


def timing(pin: Group) -> Iterator[str]:
    by_cause: dict[str, list[Group]] = {}
    for arc in pin.each("timing"):
        if not arc.values["timing_type"].startswith(("hold", "min_pulse")):
            by_cause.setdefault(arc.values["related_pin"], []).append(arc)
    for cause, arcs in by_cause.items():
        kind = arcs[0].values["timing_type"]
        senses = {arc.values.get("timing_sense") for arc in arcs}
        how = f"timing_sense : {senses.pop() if len(senses) == 1 else 'non_unate'}"
        how = how if kind.startswith("combinational") else f"timing_type : {kind}"
        yield f'      timing () {{ related_pin : "{cause}"; {how};'
        if kind == "setup_rising":
            yield from (
                f"        {worst(arcs, f'{e}_constraint', 'setup')}" for e in ("rise", "fall")
            )
        else:
            for table in ("cell_rise", "cell_fall", "rise_transition", "fall_transition"):
                yield f"        {worst(arcs, table, 'arc')}"
        yield "      }"


def cell_lines(name: str, cell: Group) -> Iterator[str]:
    states = [it.values for it in cell.each("leakage_power")]
    leakage = mean(float(it["value"]) for it in states if it["related_pg_pin"] == "VDD")
    area = cell.values["area"]
    yield f"  cell ({name.split('x')[0]}) {{ area : {area}; cell_leakage_power : {leakage:.3g};"
    for state in cell.each("ff"):
        clock, data = state.values["clocked_on"], state.values["next_state"]
        yield f'    ff ({state.name}) {{ clocked_on : "{clock}"; next_state : "{data}"; }}'
    for pin in sorted(cell.each("pin"), key=lambda it: it.values["direction"]):
        if pin.values["direction"] == "output":
            start = f'direction : output; function : "{pin.values["function"]}";'
        else:
            start = f"direction : input; capacitance : {float(pin.values['capacitance']):.3g};"
            start += " clock : true;" if "clock" in pin.values else ""
        if "function" in pin.values or cell.each("ff"):
            yield from (f"    pin ({pin.name}) {{ {start}", *timing(pin), *energy(pin), "    }")
        else:
            yield f"    pin ({pin.name}) {{ {start} }}"
    yield "  }"


def main() -> None:
    text = ""
    for path in sys.argv[1:]:
        with gzip.open(path, "rt") as file:
            text += file.read()
    print(HEADING.format(slews=rows([list(SLEWS)]), loads=rows([list(LOADS)])))
    for name in CELLS.split():
        start = text.index(f"cell ({name}_")
        print(*cell_lines(name, parse(text[start : text.find(" cell (", start)])), sep="\n")
    print("}")


if __name__ == "__main__":
    main()
