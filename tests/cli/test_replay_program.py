"""`replay` and `sweep` on the folder of a captured program."""

import json
import math
import shutil

import pytest


@pytest.fixture
def step(samples):
    return samples / "gpt2-step"


@pytest.fixture
def pair(samples, data, tmp_path):
    """A program of two sample kernels, whose profile is of version 1."""
    for name in ("gemm-f16.gbt", "gemm-e4m3.gbt"):
        shutil.copy(samples / name, tmp_path)
    shutil.copy(data / "traces/profile-version-1.json", tmp_path / "profile.json")
    return tmp_path


def test_a_training_step_replays_exactly_in_about_its_measured_time(guardbit, step):
    report = guardbit.json("replay", step)
    assert (report["mismatches"], report["missed_launches"]) == (0, 0)
    assert {kernel["name"][:5] for kernel in report["kernels"]} == {"nvjet", "cudnn"}
    assert report["microseconds"] == pytest.approx(report["captured_microseconds"], rel=0.05)
    assert 0 < report["simulated_microseconds"] < report["microseconds"]


def test_a_kernel_is_predicted_and_not_copied(guardbit, pair):
    before = guardbit.json("replay", pair)
    path = pair / "profile.json"
    profile = json.loads(path.read_text())
    for launch in profile["launches"]:
        launch["microseconds"] = launch["microseconds"] and 10 * launch["microseconds"]
    path.write_text(json.dumps(profile))
    after = guardbit.json("replay", pair)
    assert after["simulated_microseconds"] == before["simulated_microseconds"]
    matrix = after["microseconds"] - after["other_microseconds"]
    assert matrix == pytest.approx(after["simulated_microseconds"], rel=1e-12)
    assert after["other_microseconds"] == pytest.approx(10 * (3 + 5))


def test_a_trace_that_holds_most_of_its_blocks_needs_no_measured_time(guardbit, step, tmp_path):
    shutil.copytree(step, folder := tmp_path / "step")
    profile = json.loads((folder / "profile.json").read_text())
    capped = [it for it in profile["traces"] if guardbit.json("replay", folder / it)["capped"]]

    def simulated(share, slower):
        launches = [
            it | {"microseconds": it["microseconds"] and slower * it["microseconds"]}
            for it in profile["launches"]
        ]
        changed = profile | {"shares": dict.fromkeys(capped, share), "launches": launches}
        (folder / "profile.json").write_text(json.dumps(changed))
        report = guardbit.json("replay", folder)
        assert report["sustained_microseconds"] == pytest.approx(report["microseconds"], rel=0.03)
        return report["microseconds"] - report["other_microseconds"]

    assert simulated(0.5, 1) == pytest.approx(simulated(0.5, 3))
    assert simulated(0.5, 1) > simulated(0.9, 1)
    assert simulated(0.1, 3) > 1.2 * simulated(0.01, 1)


def test_other_kernels_change_only_with_what_bounds_them(guardbit, step):
    designs = ["--compare", "multipliers=1024", "--compare", "dram_gb_per_s=200"]
    report = guardbit.json("replay", step, *designs)
    measured = report["captured_other_microseconds"]
    fewer, starved = report["compared"]
    assert fewer["other_microseconds"] == pytest.approx(measured)
    assert starved["other_microseconds"] > 1.1 * measured
    assert starved["microseconds_by_bottleneck"]["DRAM"] > 0


def test_errors_are_weighted_by_each_kernels_multiply_adds(guardbit, pair):
    report = guardbit.json("replay", pair)
    f16, e4m3 = report["kernels"]
    assert (f16["launches"], e4m3["launches"], report["launches"]) == (2, 1, 5)
    work = [2 * 1024 * 1024 * 1536, 1024 * 1024 * 4096]
    assert [f16["multiply_adds"], e4m3["multiply_adds"]] == work
    errors = [
        guardbit.json("replay", pair / it["traces"][0])["relative_error"] for it in (f16, e4m3)
    ]
    assert [f16["relative_error"], e4m3["relative_error"]] == errors
    mean_square = sum(w * e * e for w, e in zip(work, errors, strict=True)) / sum(work)
    assert report["relative_error"] == pytest.approx(math.sqrt(mean_square))
    # The launch that was not timed takes as long as its twin.
    assert report["captured_microseconds"] == 14 + 14 + 16 + 3 + 5
    assert (report["missed_launches"], report["missed_microseconds"]) == (1, 5)


def test_a_design_changes_only_the_kernels_that_it_touches(guardbit, pair):
    wider = "e4m3.fraction_bits=22,e4m3.result_bits=22"
    report = guardbit.json("replay", pair, "--compare", wider, "--compare", "multipliers=1024")
    (f16, e4m3), (wide, slow) = report["kernels"], report["compared"]
    assert wide["kernels"][0]["relative_error"] == f16["relative_error"]
    assert wide["kernels"][1]["relative_error"] < e4m3["relative_error"] / 100
    assert "multipliers=1024" in slow["unit"]
    assert slow["microseconds"] > 1.2 * report["microseconds"]
    assert (
        "1 launches of matrix kernels, of 5.0 us, have no trace"
        in guardbit.run("replay", pair).stdout
    )


@pytest.mark.parametrize(("margin", "meets"), [(1.01, True), (0.99, False)])
def test_a_sweep_gives_each_kernel_and_limits_their_weighted_error(
    guardbit, pair, tmp_path_factory, margin, meets
):
    replay = guardbit.json("replay", pair)
    spec = tmp_path_factory.mktemp("sweep") / "spec.yaml"
    limit = {"relative_error": margin * replay["relative_error"]}
    spec.write_text(json.dumps({"workloads": [{"name": "p", "trace": str(pair)}], "limit": limit}))
    results = guardbit.json("sweep", spec, "-o", spec.parent / "out")
    f16, e4m3 = results["workloads"]
    assert (f16["name"], e4m3["name"]) == ("p: gemm-f16.gbt", "p: gemm-e4m3.gbt")
    assert [it["rows"][0]["meets_limit"] for it in (f16, e4m3)] == [True, False]
    assert "traces weighted by their work" in results["answer"]["text"]
    (whole,) = results["together"]["rows"]
    assert whole["relative_error"] == pytest.approx(replay["relative_error"])
    assert (whole["multiply_adds"], whole["meets_limit"]) == (replay["multiply_adds"], meets)


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        ({"version": 2}, "version 2"),
        ({"traces": ["../gemm-f16.gbt", "gemm-e4m3.gbt"]}, "same folder"),
        ({"traces": ["gemm-f16.gbt"]}, "`trace` is not an index"),
        ({"shares": {"gemm-f16.gbt": 0}}, "share of 'gemm-f16.gbt'"),
        ({"shares": {"other.gbt": 1}}, "names no trace 'other.gbt'"),
        ({"kernels": 3}, "`kernels` is not a list"),
        ({"launches": []}, "names no trace"),
    ],
)
def test_a_bad_profile_is_refused(guardbit, pair, change, saying):
    path = pair / "profile.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    guardbit.rejects("replay", pair, saying=[saying])


def test_a_folder_needs_a_profile_and_takes_no_analysis(guardbit, pair, samples):
    guardbit.rejects("replay", samples, saying=["profile.json", "name one trace"])
    guardbit.rejects("replay", pair, "--analyse", saying=["one trace"])
