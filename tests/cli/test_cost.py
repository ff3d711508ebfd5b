"""The cost model: what it is fitted to, its errors, and its place in reports."""

import subprocess
import sys

import numpy as np
import pytest

# Up to F = 22, the wider adders still fit the time that their cycle has to spare.
WIDE = ["--set", "fraction_bits=29", "--set", "result_bits=22"]


@pytest.fixture(scope="module")
def refit(guardbit, root, tmp_path_factory):
    model = tmp_path_factory.mktemp("refit") / "model.txt"
    outputs = ["-o", model, "--energy", model.with_name("energy.txt")]
    report = guardbit.json("refit", root / "units/cost/runs.csv", *outputs, env={"PATH": ""})
    return report, model.read_text() + model.with_name("energy.txt").read_text()


@pytest.fixture
def gemm(guardbit, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((64, 64), np.float32))
    command = ["gemm", "--type", "e4m3", tmp_path / "a.npy", tmp_path / "a.npy"]
    return lambda *more: guardbit.json(*command, *more, env={"PATH": ""})


def test_the_built_in_model_is_the_fit_of_the_shipped_runs(refit, root):
    built_in = "".join((root / f"units/{it}/model.txt").read_text() for it in ("cost", "energy"))
    for fitted, stored in zip(refit[1].split(), built_in.split(), strict=True):
        assert fitted == stored or float(fitted) == pytest.approx(float(stored), 1e-3, 1e-3)


def test_errors_on_designs_left_out_of_the_fit(refit):
    designs = refit[0]["held_out"]
    assert len(designs) >= 10
    assert max(abs(design["area_error"]) for design in designs) < 0.10
    assert max(abs(design["delay_error"]) for design in designs) < 0.15


def test_ratios_of_energy_between_designs_left_out_of_the_fit(refit):
    errors = [it["energy_error"] for it in refit[0]["held_out"] if it["energy_error"] is not None]
    assert len(errors) >= 40
    assert (1 + max(errors)) / (1 + min(errors)) < 1.08


def test_differences_in_area_between_widths(refit):
    pairs = refit[0]["width_pairs"]
    assert 10 <= sum(pair["only_result_bits"] for pair in pairs) <= len(pairs) - 10
    assert max(abs(pair["error"]) for pair in pairs) < 0.25


def test_the_plot_is_of_the_shipped_runs(root):
    script = [sys.executable, root / "units/cost/plot_widths.py"]
    plot = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    assert plot == (root / "docs/cost-widths.svg").read_text()


@pytest.mark.full
@pytest.mark.parametrize(
    "settings",
    [
        "accumulator=fixed fixed_bits=49 fixed_fraction_bits=18 fixed_overflow=saturate",
        "fraction_bits=23 result_bits=10 result_rounding=sr",
    ],
)
def test_the_delay_of_a_limit_or_a_draw_is_within_the_stated_error(gemm, synth, settings):
    options = [f"--set={it}" for it in ["fused_terms=8", *settings.split()]]
    estimate, real = gemm(*options), synth("synth", "--type=e4m3", *options)
    error = estimate["cost"]["delay_error"]
    assert estimate["delay_ratio"] == pytest.approx(real["delay_ratio"], rel=error)


def test_the_base_unit_keeps_its_clock(gemm):
    base = gemm()
    assert (base["area_ratio"], base["delay_ratio"], base["clock_mhz"]) == (1, 1, 1830)
    assert base["cost"]["backing"] == "estimate"
    assert base["cost"]["covers"] == ["fp8: 128 dot units for e4m3 into f32"]
    assert base["cost"]["outside_fit"] == []
    assert base["area"] > 128 * base["cost"]["dot_unit_area"]


def test_width_costs_area_and_clock(gemm):
    wide = gemm(*WIDE)
    assert wide["area_ratio"] > 1.1
    assert wide["delay_ratio"] > 1
    assert wide["clock_mhz"] == pytest.approx(1830 / wide["delay_ratio"])
    # The launch and DRAM keep their own speeds.
    assert gemm()["tflops"] / wide["delay_ratio"] < wide["tflops"] < gemm()["tflops"]
    assert wide["tflops"] == pytest.approx(
        gemm("--set", f"clock_mhz={wide['clock_mhz']}")["tflops"]
    )
    for clock in (1830, 1500):
        assert gemm(*WIDE, "--set", f"clock_mhz={clock}")["clock_mhz"] == clock


def test_depth_and_multipliers_are_not_free(gemm):
    deep = gemm("--set", "pipeline_depth=12")
    assert deep["area_ratio"] > 1
    double = gemm("--set", "multipliers=4096")
    assert double["cost"]["datapath_area_ratio"] == pytest.approx(2)
    assert 1.5 < double["area_ratio"] < 2


@pytest.mark.parametrize(
    ("setting", "part"),
    [
        ("smem_bytes_per_cycle=1024", "ports"),
        ("register_bytes_per_cycle=4096", "ports"),
        ("feed_bytes_per_cycle=192", "ports"),
        ("store_bytes_per_cycle=64", "ports"),
        ("operand_buffers=4", "operand_buffers"),
        ("array_rows=32", "operand_buffers"),
        ("accumulator_bytes=524288", "accumulators"),
        ("smem_bytes=464896", "shared_memory"),
    ],
)
def test_ports_and_storage_are_not_free(gemm, setting, part):
    base, more = gemm(), gemm("--set", setting)
    before, after = base["cost"]["area_parts"], more["cost"]["area_parts"]
    assert [name for name in before if after[name] != pytest.approx(before[name])] == [part]
    assert sum(after.values()) == pytest.approx(more["area"])
    assert more["area_ratio"] == pytest.approx(more["area"] / base["area"])
    assert 1 < more["unit_area_ratio"] < more["area_ratio"]


def test_a_wider_fp8_as_a_share_of_the_whole_unit(gemm):
    base, wide = gemm(), gemm("--set", "fraction_bits=19", "--set", "result_bits=19")
    assert base["unit_area"] > 2 * base["area"]
    assert base["unit_area_ratio"] == base["unit_area_ratio_shared"] == 1
    # Hopper's file has FP8 apart. On f16's datapath, most of the wider adders are there already.
    assert wide["unit_area_ratio"] == pytest.approx(wide["unit_area_ratio_apart"])
    assert wide["unit_area_ratio"] == pytest.approx(wide["unit_area"] / base["unit_area"])
    assert 1 < wide["unit_area_ratio_shared"] < wide["unit_area_ratio"] < wide["area_ratio"]
    assert wide["area_ratio"] < wide["cost"]["datapath_area_ratio"]
    named = gemm("--set", "fp8.fraction_bits=19", "--set", "fp8.result_bits=19")
    assert named["unit_area"] == wide["unit_area"]


def test_the_whole_unit_is_laid_out_as_its_file_says(gemm, tmp_path):
    unit = tmp_path / "shares.yaml"
    unit.write_text("version: 1\nextends: hopper\nmodes: {fp8: {datapath: f16}}\n")
    shares = gemm("--unit", unit)
    assert shares["unit_area_ratio"] < 0.95
    assert shares["unit_area_ratio_shared"] == pytest.approx(1)


@pytest.mark.parametrize(
    "setting",
    ["promote_every=64", "accumulator=fixed", "result_rounding=sr", "alignment_rounding=sr"],
)
def test_second_accumulators_and_random_bits_are_not_free(gemm, setting):
    report = gemm("--set", setting)
    assert report["area_ratio"] > report["unit_area_ratio"] > 1
    assert report["cost"]["datapath_area_ratio"] > 1.02


def test_a_unit_file_is_priced_against_the_unit_that_it_extends(gemm, tmp_path):
    unit = tmp_path / "wide.yaml"
    unit.write_text("version: 1\nextends: hopper\nset: {fraction_bits: 29, result_bits: 22}\n")
    report = gemm("--unit", unit)
    assert report["cost"]["base"] == "hopper"
    assert report["area_ratio"] == gemm(*WIDE)["area_ratio"]


def test_a_unit_that_extends_none_is_priced_against_its_own_file(gemm, root, tmp_path):
    lines = (root / "units/presets/hopper.yaml").read_text().splitlines(keepends=True)
    unit = tmp_path / "own.yaml"
    unit.write_text("".join(line for line in lines if not line.startswith(("target:", "name:"))))
    for setting in ("multipliers=4096", "pipeline_depth=12"):
        own, preset = gemm("--unit", unit, "--set", setting), gemm("--set", setting)
        assert own["cost"]["base"] == "own"
        assert (own["area_ratio"], own["clock_mhz"]) == (preset["area_ratio"], preset["clock_mhz"])


def test_a_record_has_its_keys_whatever_is_known(gemm):
    whole, bare = gemm(), gemm("--no-errors")
    assert whole.keys() == bare.keys()
    assert bare["relative_error"] is bare["non_finite"] is None


def test_a_design_outside_the_fit_is_flagged(gemm):
    assert "fraction_bits = 60" in gemm("--set", "fraction_bits=60")["cost"]["outside_fit"][0]


def test_integers_narrower_than_the_fitted_ones_are_flagged(guardbit):
    report = guardbit.json("time", "--unit", "ampere", "--instr", "mma.m16n8k64.s32.s4.s4.s32")
    assert "integer_bits = 4" in report["cost"]["outside_fit"][0]


def test_replay_prices_each_design(guardbit, samples):
    command = ["replay", samples / "gemm-e4m3.gbt", "--compare", "fraction_bits=29,result_bits=22"]
    report = guardbit.json(*command)
    assert report["area_ratio"] == 1
    assert report["compared"][0]["area_ratio"] > 1.1
    assert report["compared"][0]["clock_mhz"] < report["clock_mhz"]
    assert "one SM's area (estimate)" in guardbit.run(*command).stdout


@pytest.mark.parametrize(
    ("row", "saying"),
    [
        ("test,hopper,fma.f32,", "fit or held-out"),
        ("fit,hopper,fma.f32,,1,2", "cells"),
        ("fit,volta,wgmma.m64n8k16.f32.f16.f16,", "volta has no"),
        ("fit,hopper,fma.f32," + ",nan" * 31, "not an area"),
    ],
)
def test_refit_rejects_a_bad_row(guardbit, root, tmp_path, row, saying):
    heading = (root / "units/cost/runs.csv").read_text().splitlines()[0]
    runs = tmp_path / "runs.csv"
    runs.write_text(f"{heading}\n{row}\n")
    guardbit.rejects("refit", runs, "-o", tmp_path / "model", saying=["runs.csv:2", saying])
    assert not (tmp_path / "model").exists()
