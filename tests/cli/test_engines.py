"""--engine and --threads change no result."""

import os

import numpy as np
import pytest


def save_normal(folder, **shapes):
    random = np.random.default_rng(5)
    for name, shape in shapes.items():
        np.save(folder / f"{name}.npy", random.standard_normal(shape, dtype=np.float32))
    return [folder / f"{name}.npy" for name in shapes]


@pytest.fixture(scope="session")
def cuda(guardbit, gpu, tmp_path_factory):
    a, b = save_normal(tmp_path_factory.mktemp("cuda"), a=(1, 1), b=(1, 1))
    try:
        guardbit.run("gemm", "--type", "f16", a, b, "--engine", "cuda")
    except AssertionError as error:
        if "this build has no CUDA engine" not in str(error):
            raise
        pytest.skip("needs a build with nvcc")
    return gpu


def report_and_result(guardbit, folder, *arguments):
    """All that a run gives, but for the name of its engine."""
    writes = arguments[0] != "replay"
    report = guardbit.json(*arguments, *(["-o", folder / "d.npy"] if writes else []))
    for use in report["arithmetic"]:
        del use["engine"]
    return report, (folder / "d.npy").read_bytes() if writes else None


def test_threads_change_nothing(guardbit, tmp_path):
    a, b = save_normal(tmp_path, a=(300, 700), b=(700, 520))
    gemm = ["gemm", "--type", "e4m3", a, b, "--threads"]
    assert report_and_result(guardbit, tmp_path, *gemm, 1) == report_and_result(
        guardbit, tmp_path, *gemm, 5
    )


def test_cuda_without_a_gpu_is_refused_and_writes_nothing(guardbit, samples, tmp_path):
    a, b = save_normal(tmp_path, a=(4, 4), b=(4, 4))
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    for command in (
        ["gemm", "--type", "f16", a, b, "-o", tmp_path / "d.npy"],
        ["attention", "--type", "f16", a, b, b, "-o", tmp_path / "d.npy"],
        ["replay", samples / "gemm-f16.gbt"],
    ):
        guardbit.rejects(
            *command, "--engine", "cuda", saying=["CUDA engine", "--engine cpu"], env=hidden
        )
    assert sorted(tmp_path.iterdir()) == [a, b]


def test_cuda_gives_what_the_cpu_gives(guardbit, cuda, samples, tmp_path):
    a, b, q, k, v = save_normal(
        tmp_path, a=(1100, 1030), b=(1030, 1200), q=(200, 64), k=(700, 64), v=(700, 64)
    )
    for command in (
        ["gemm", a, b, "--type", "f16"],
        ["gemm", a, b, "--type", "e4m3", "--promote", "128"],
        ["gemm", a, b, "--type", "nvfp4", "--unit", "blackwell"],
        ["gemm", a, b, "--type", "bf16", "--unit", "cdna3"],
        ["attention", q, k, v, "--type", "e4m3"],
        ["replay", samples / "gemm-e4m3.gbt"],
        ["replay", samples / "attention-f16.gbt", "--set", "fraction_bits=50"],
    ):
        on_cpu = report_and_result(guardbit, tmp_path, *command)
        assert report_and_result(guardbit, tmp_path, *command, "--engine", "cuda") == on_cpu


def test_cuda_gives_the_same_errors_over_several_tiles(guardbit, cuda, tmp_path):
    a, b = save_normal(tmp_path, a=(2100, 300), b=(300, 4200))
    for options in (["--type", "f16"], ["--type", "f16", "--set", "alignment_rounding=sr"]):
        command = ["gemm", a, b, *options, "--threads", 8]
        on_cpu = report_and_result(guardbit, tmp_path, *command)
        assert report_and_result(guardbit, tmp_path, *command, "--engine", "cuda") == on_cpu


def test_cuda_equals_cublas_on_a_4096_cube(guardbit, cuda, tmp_path):
    torch = pytest.importorskip("torch", reason="needs PyTorch, to call cuBLAS")
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    a, b = save_normal(tmp_path, a=(4096, 4096), b=(4096, 4096))
    output = tmp_path / "d.npy"
    guardbit.run("gemm", "--type", "f16", a, b, "-o", output, "--engine", "cuda", "--no-errors")
    x, y = (torch.from_numpy(np.load(path)).cuda().half() for path in (a, b))
    cublas = torch.mm(x, y, out_dtype=torch.float32).cpu().numpy()
    assert np.count_nonzero(np.load(output).view(np.uint32) == cublas.view(np.uint32)) == 4096**2
