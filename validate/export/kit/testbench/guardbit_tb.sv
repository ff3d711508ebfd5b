// Checks the module that GUARDBIT_DUT names against the golden model, at any latency.
// README.md lists the plusargs, and specification.md the ports.
//
// When both arms of an if assign one variable, Verilator 5.006 calls the functions of both. So no
// function with a side effect stands in such an arm.
`ifndef GUARDBIT_DUT
`define GUARDBIT_DUT guardbit_dot_unit
`endif

module guardbit_tb (
    input  bit clk,
    output bit done,
    output bit failed
);
  import guardbit_ports_pkg::*;
  import guardbit_model_pkg::*;
  import guardbit_rows_pkg::*;

  localparam int Stderr = 32'h8000_0002;
  localparam int FailuresShown = 5;

  logic rst_n = 0, in_valid = 0, out_ready = 0;
  logic in_ready, out_valid;
  logic [AccumulatorBits-1:0] d;
  logic [PartialBits-1:0] partial;

  // One step of a vector row, and what the ports carry for it.
  typedef struct packed {
    int mode, row, step;
    int links;  // Earlier rows whose result it continues; 0 if it has the row's own c.
    bit [63:0] c;
    int lanes_in_use;
    port_t a, b, scale_a, scale_b, c_port, draws;
    port_t partial, partial_port;  // The first level, where the accumulator has two.
    bit promote;
    longint taken_at;
  } step_t;

  step_t offered = '0;

  `GUARDBIT_DUT dut (
      .clk_i(clk),
      .rst_ni(rst_n),
      .in_valid_i(in_valid),
      .in_ready_o(in_ready),
      .mode_i(offered.mode[ModeBits-1:0]),
      .a_i(offered.a[ABits-1:0]),
      .b_i(offered.b[BBits-1:0]),
      .scale_a_i(offered.scale_a[ScaleBits-1:0]),
      .scale_b_i(offered.scale_b[ScaleBits-1:0]),
      .lanes_in_use_i(offered.lanes_in_use[LanesInUseBits-1:0]),
      .c_i(offered.c_port[AccumulatorBits-1:0]),
`ifdef GUARDBIT_RANDOM_PORT
      .random_i(offered.draws[RandomBits-1:0]),
`endif
`ifdef GUARDBIT_PARTIAL_PORTS
      .partial_i(offered.partial_port[PartialBits-1:0]),
      .promote_i(offered.promote),
      .partial_o(partial),
`endif
      .out_valid_o(out_valid),
      .out_ready_i(out_ready),
      .d_o(d)
  );

`ifndef GUARDBIT_PARTIAL_PORTS
  assign partial = '0;
`endif

  // ---- State

  bit answering;  // +dot: print the module's results, and judge only its handshake.
  int patience = 10000;
  bit [63:0] seed = 1;

  step_t waiting[$];  // Steps whose c is known.
  step_t in_flight[$];
  int next_row[Modes];
  int rows_left, rows_unchecked, fresh_mode, last_mode;
  bit offering, was_stalled;
  logic [PartialBits+AccumulatorBits-1:0] stalled_results;
  int reset_cycles = 4, results_to_reset = 100;
  longint cycle, last_progress;

  // The style of traffic, which changes every few hundred cycles.
  int offer_percent = 100, ready_percent = 100;
  bit mix_modes, one_at_a_time, ready_waits_for_valid;

  int failures, results, output_stalls, input_stalls, resets, mode_changes, dependent_steps;
  longint least_latency = -1, most_latency;

  // SplitMix64, so that a seed gives the same run in every simulator.
  function automatic bit [31:0] random_word();
    bit [63:0] z;
    seed += 64'h9e37_79b9_7f4a_7c15;
    z = (seed ^ seed >> 30) * 64'hbf58_476d_1ce4_e5b9;
    z = (z ^ z >> 27) * 64'h94d0_49bb_1331_11eb;
    return z[63:32];
  endfunction

  function automatic int below(int limit);
    bit [31:0] word;
    word = random_word();
    return int'(word >> 1) % limit;
  endfunction

  function automatic bit chance(int percent);
    return below(100) < percent;
  endfunction

  // For the input bits that a module must ignore.
  function automatic port_t noise();
    port_t bits = '0;
    int count = answering ? 0 : WidestPort / 32;
    for (int i = 0; i < count; i++) bits = bits << 32 | port_t'(random_word());
    return bits;
  endfunction

  function automatic port_t partial_mask(int mode);
    return ~({WidestPort{1'b1}} << guardbit_partial_bits(mode));
  endfunction

  // A first level that a short chain would not reach: an end of a fixed-point range, or any value.
  function automatic port_t rare_partial(int mode);
    port_t mask, any;
    int choice, places;
    mask = partial_mask(mode);
    any = noise();
    choice = below(4);
    places = below(PartialBits);
    case (choice)
      0: return mask >> 3;
      1: return (mask >> 3) + 1;
      2: return any & (mask >> 2);
      default: return any & (mask >> 2 >> places);
    endcase
  endfunction

  initial begin
    string folder;
    answering = $test$plusargs("dot") != 0;
    if (!$value$plusargs("vectors=%s", folder)) folder = "vectors";
    if (!$value$plusargs("mode=%d", fresh_mode)) fresh_mode = 0;
    if (!$value$plusargs("seed=%d", seed)) seed = 1;
    if (!$value$plusargs("patience=%d", patience)) patience = 10000;
    if (answering) guardbit_read_input(fresh_mode);
    else guardbit_read_folder(folder);
    if (!answering) fresh_mode = 0;
    for (int mode = 0; mode < Modes; mode++) rows_left += guardbit_rows(mode);
    rows_unchecked = rows_left;
  end

  // ---- Checks

  function automatic void break_protocol(string what);
    $fdisplay(Stderr, "cycle %0d: %s", cycle, what);
    failures = FailuresShown;
  endfunction

  // With two levels, d_o means something only in a step that promotes.
  function automatic bit gives_d(int mode, bit promote);
    return promote || guardbit_partial_bits(mode) == 0;
  endfunction

  function automatic bit [63:0] checked_result(step_t step, bit ends_row);
    bit [63:0] expected;
    port_t first_level = step.partial;
    bit two_levels, wrong_d, wrong_partial;
    string place;
    expected = guardbit_full_step(step.mode, step.a, step.b, step.scale_a, step.scale_b,
                                  step.lanes_in_use, step.c, step.draws, int'(step.promote),
                                  first_level);
    place = guardbit_row_place(step.mode, step.row);
    two_levels = guardbit_partial_bits(step.mode) != 0;
    wrong_d = gives_d(step.mode, step.promote) && 64'(d) !== expected;
    wrong_partial = two_levels && port_t'(partial) !== first_level;
    if (wrong_d) begin
      $display("cycle %0d: d_o is %h, and should be %h, in mode %0d, step %0d of %s", cycle, d,
               expected[AccumulatorBits-1:0], step.mode, step.step, place);
    end
    if (wrong_partial) begin
      $display("cycle %0d: partial_o is %h, and should be %h, in mode %0d, step %0d of %s", cycle,
               partial, first_level[PartialBits-1:0], step.mode, step.step, place);
    end
    if (wrong_d || wrong_partial) begin
      guardbit_print_step(step.mode, step.a, step.b, step.scale_a, step.scale_b, step.lanes_in_use,
                          step.c);
`ifdef GUARDBIT_RANDOM_PORT
      $display("  random_i=%h", step.draws[RandomBits-1:0]);
`endif
      if (two_levels) begin
        $display("  partial_i=%h promote_i=%b", step.partial[PartialBits-1:0], step.promote);
      end
      failures++;
    end
    if (ends_row && step.links == 0 && guardbit_row_allows(step.mode, step.row, expected) == 0) begin
      $display("%s: the golden model gives %h, which is not the row's d=", place,
               expected[AccumulatorBits-1:0]);
      failures++;
    end
    return expected;
  endfunction

  // Checks a result, and passes it on as the c of the row's next step, or at times of another row.
  function automatic void take_result();
    step_t step;
    bit ends_row;
    longint latency;
    step = in_flight.pop_front();
    ends_row = step.step + 1 == guardbit_row_steps(step.mode, step.row);
    latency = cycle - step.taken_at;
    if (least_latency < 0 || latency < least_latency) least_latency = latency;
    if (latency > most_latency) most_latency = latency;
    results++;
    results_to_reset--;
    if (!answering) step.c = checked_result(step, ends_row);
    if (answering && gives_d(step.mode, step.promote)) step.c = 64'(d);
    step.partial = port_t'(partial) & partial_mask(step.mode);
    step.step++;
    if (ends_row) begin
      if (step.links == 0) rows_unchecked--;
      if (answering) guardbit_keep_answer(step.mode, step.row, step.c);
      if (answering || below(100) >= (step.links == 0 ? 10 : 75)) return;
      step.row = (step.row + 1) % guardbit_rows(step.mode);
      step.step = 0;
      step.links++;
    end
    dependent_steps++;
    waiting.push_back(step);
  endfunction

  function automatic void watch_ports();
    step_t taken = offered;
    if ($isunknown({in_ready, out_valid})) break_protocol("in_ready_o or out_valid_o is unknown");
    if (was_stalled && (out_valid !== 1 || {partial, d} !== stalled_results)) begin
      break_protocol("out_valid_o or d_o changed while out_ready_i was low");
    end
    if (in_valid && in_ready) begin
      taken.taken_at = cycle;
      in_flight.push_back(taken);
      if (taken.mode != last_mode) mode_changes++;
      last_mode = taken.mode;
      offering = 0;
    end
    // With no latency, a result may wait while its step is still on offer.
    if (out_valid && in_flight.size() == 0 && (out_ready || !in_valid)) begin
      break_protocol("out_valid_o is high with no step inside; a reset drops every step");
    end else if (out_valid && out_ready) begin
      take_result();
      last_progress = cycle;
    end
    was_stalled = out_valid && !out_ready;
    stalled_results = {partial, d};
    if (was_stalled) output_stalls++;
    if (in_valid && !in_ready) input_stalls++;
  endfunction

  // ---- Stimulus

  function automatic int some_percent();
    int choice;
    choice = below(8);
    return choice < 4 ? 100 : choice < 7 ? 70 : 15;
  endfunction

  function automatic void choose_style();
    offer_percent = some_percent();
    ready_percent = some_percent();
    mix_modes = chance(70);
    one_at_a_time = chance(10);
    ready_waits_for_valid = chance(10);
  endfunction

  function automatic void start_row();
    step_t step = '0;
    if (mix_modes) fresh_mode = below(Modes);
    while (next_row[fresh_mode] == guardbit_rows(fresh_mode)) fresh_mode = (fresh_mode + 1) % Modes;
    step.mode = fresh_mode;
    step.row = next_row[fresh_mode];
    step.c = guardbit_row_c(step.mode, step.row);
    next_row[fresh_mode] = step.row + 1;
    rows_left--;
    waiting.push_back(step);
  endfunction

  // Chooses what the input ports carry next, once the last step has been taken.
  function automatic step_t next_offer();
    step_t step = '0;
    port_t a, b, scale_a, scale_b, c_port, draws;
    int shorten;
    a = noise();
    b = noise();
    scale_a = ~b;
    scale_b = ~a;
    c_port = a ^ b;
    draws = a;
    step.lanes_in_use = 1;
    offering = chance(offer_percent);
    if (one_at_a_time && in_flight.size() != 0) offering = 0;
    if (waiting.size() == 0 && rows_left == 0) offering = 0;
    if (offering) begin
      if (waiting.size() == 0) start_row();
      step = waiting.pop_front();
      shorten = below(1000);
      if (step.links == 0 || shorten >= 400) shorten = 0;
      step.lanes_in_use = guardbit_fill_step(step.mode, step.row, step.step, shorten, step.c, a, b,
                                             scale_a, scale_b, c_port);
      // A row that continues another has no d= to meet, so its draws and promotions are free.
      step.promote = shorten % 3 == 1;
      if (step.links == 0) begin
        step.promote = guardbit_fill_draws(step.mode, step.row, step.step, draws) != 0;
      end
      if (PartialBits > 1 && shorten % 8 == 1) step.partial = rare_partial(step.mode);
    end
    step.draws = draws;
    step.partial_port = step.partial | (b & ~partial_mask(step.mode));
    step.a = a;
    step.b = b;
    step.scale_a = scale_a;
    step.scale_b = scale_b;
    step.c_port = c_port;
    return step;
  endfunction

  // The steps that a reset drops are sent again.
  function automatic void begin_reset();
    step_t step;
    if (offering) waiting.push_back(offered);
    while (in_flight.size() != 0) begin
      step = in_flight.pop_front();
      waiting.push_back(step);
    end
    offering = 0;
    was_stalled = 0;
    reset_cycles = 1 + below(3);
    results_to_reset = 1 + below(400);
    resets++;
  endfunction

  function automatic void report();
    if (answering) begin
      if (failures == 0) guardbit_print_answers(fresh_mode);
      return;
    end
    if (failures == 0) begin
      guardbit_print_coverage();
      $display("Coverage of the handshake");
      $display("  output stalls        %0d", output_stalls);
      $display("  input stalls         %0d", input_stalls);
      $display("  resets               %0d", resets);
      if (Modes == 1) $display("  mode changes         0  (cannot be reached: there is one mode)");
      else $display("  mode changes         %0d", mode_changes);
      $display("  dependent steps      %0d", dependent_steps);
      $display("  latency              %0d to %0d", least_latency, most_latency);
      $display("PASS: %0d steps in %0d cycles", results, cycle);
    end else begin
      $display("FAIL after %0d steps", results);
    end
  endfunction

  always @(posedge clk) begin : each_cycle
    bit busy, ready;
    cycle++;
    if (!done) begin
      if (rst_n) watch_ports();
      if (!answering && cycle % 256 == 0) choose_style();
      if (!answering && results_to_reset <= 0) begin_reset();
      if (reset_cycles == 0 && !offering) offered <= next_offer();
      ready = chance(ready_percent);
      rst_n <= reset_cycles == 0;
      in_valid <= offering;
      out_ready <= ready && (!ready_waits_for_valid || was_stalled);
      if (reset_cycles != 0) reset_cycles--;

      busy = offering || rows_unchecked != 0 || waiting.size() != 0 || in_flight.size() != 0;
      if (busy && cycle - last_progress > longint'(patience)) begin
        break_protocol($sformatf("no result for %0d cycles; +patience=N waits longer", patience));
      end
      // The last cycles are idle, to catch a result too many.
      if (failures >= FailuresShown || (!busy && cycle - last_progress > most_latency + 16)) begin
        report();
        failed <= failures != 0;
        done <= 1;
      end
    end
  end
endmodule
