import numpy as np
import pytest

# What the GPU computed: its inputs, and the options that describe its kernel.
PRODUCTS = {
    "cublas-f16": ("f16", "--type f16"),
    "triton-f16": ("f16", "--type f16"),
    "cublas-bf16": ("bf16", "--type bf16"),
    "triton-bf16": ("bf16", "--type bf16"),
    "cublas-f16-narrow-out": ("f16", "--type f16 --out-type f16"),
    "cublas-bf16-narrow-out": ("bf16", "--type bf16 --out-type bf16"),
    "triton-tf32": ("tf32", "--type tf32"),
    "counting-triton-tf32": ("counting", "--type tf32"),
    "cublas-tf32": ("tf32", "--type tf32 --convert rne"),
    "triton-tf32x3": ("tf32", "--type tf32x3 --promote 32"),
    "cublas-e4m3-fast": ("e4m3", "--type e4m3"),
    "triton-e4m3": ("e4m3", "--type e4m3"),
    "cublas-e4m3-default": ("e4m3", "--type e4m3 --promote 128"),
    "triton-e4m3-promote128": ("e4m3", "--type e4m3 --promote 128"),
    "cublas-f16-skinny": ("skinny", "--type f16 --promote 1408"),
    "counting-triton-ieee": ("counting", "--type f32"),
    "counting-torch-f32": ("counting", "--type f32"),
}
UNITS = "volta turing ampere ada hopper blackwell rtx-blackwell cdna1 cdna2 cdna3".split()


def small_integers(*shape, top=4):
    return np.random.default_rng(shape).integers(-top, top + 1, shape).astype(np.float32)


def inputs(data, name):
    return data / "gemms" / f"a-{name}.npy", data / "gemms" / f"b-{name}.npy"


@pytest.mark.parametrize("name", PRODUCTS)
def test_real_products_match_bit_for_bit(gemm, data, name):
    source, options = PRODUCTS[name]
    d, _ = gemm(*inputs(data, source), *options.split())
    expected = np.load(data / "gemms" / f"d-{name}.npy")
    assert (d.dtype, d.shape, d.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


def test_the_bit_level_gives_the_same_product(gemm, data):
    d, _ = gemm(*inputs(data, "e4m3"), "--type", "e4m3", "--promote", 128, "--level", "bit")
    assert d.tobytes() == np.load(data / "gemms" / "d-cublas-e4m3-default.npy").tobytes()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("", "7.2e-04"),
        ("--set fraction_bits=22", "1.6e-03"),
        ("--set fraction_bits=16 --set result_bits=16", "5.7e-05"),
        ("--set fraction_bits=22 --set result_bits=22", "8.1e-08"),
        ("--promote 128", "1.3e-04"),
    ],
)
def test_width_is_not_one_number(gemm, data, options, error):
    _, report = gemm(*inputs(data, "e4m3"), "--type", "e4m3", *options.split())
    assert f"{report['relative_error']:.1e}" == error


def test_error_figures_follow_their_definitions(gemm):
    a, b = np.random.default_rng(1).standard_normal((2, 40, 40)).astype(np.float32)
    d, report = gemm(a, b, "--type", "f16", "--acc", "f16")
    exact = a.astype(np.float16).astype(float) @ b.astype(np.float16).astype(float)
    given, norm = a.astype(float) @ b.astype(float), np.linalg.norm
    ulps = abs(d - exact) / 2.0 ** (np.maximum(np.floor(np.log2(abs(exact))), -14) - 10)
    assert report["relative_error"] == pytest.approx(norm(d - exact) / norm(exact))
    assert report["mean_signed_error"] == pytest.approx((d - exact).mean())
    assert report["worst_ulps"] == pytest.approx(ulps.max())
    assert report["input_floor"] == pytest.approx(norm(exact - given) / norm(given))
    floor = norm(exact.astype(np.float16) - exact) / norm(exact)
    assert report["rounding_floor"] == pytest.approx(floor)


def test_cdna3_leans_negative_until_it_rounds_toward_zero(gemm):
    normal = np.random.default_rng(1).standard_normal
    a, b, c = 1000 * normal((256, 8)), 1000 * normal((8, 256)), normal((256, 256))
    options = [a, b, "-c", c, "--unit", "cdna3", "--instr", "v_mfma_f32_32x32x8_f16"]
    leaning = gemm(*options)[1]["mean_signed_error"]
    centred = gemm(*options, "--set", "alignment_rounding=rz")[1]["mean_signed_error"]
    assert leaning < 0
    assert abs(centred) < -leaning / 10


@pytest.mark.parametrize("unit", UNITS)
def test_ragged_edges_on_every_unit(gemm, unit):
    a, b, c = small_integers(37, 51), small_integers(51, 19), small_integers(37, 19)
    for kind in ("f16", "f32"):
        d, report = gemm(a, np.asfortranarray(b), "-c", c, "--type", kind, "--unit", unit)
        assert np.array_equal(d, a @ b + c)
        assert report["relative_error"] == 0
        assert report["cycles"] > 0


def test_a_product_of_many_tiles_is_the_same_on_any_threads(gemm):
    a, b = small_integers(2100, 5) / 3, small_integers(5, 2060) / 7
    d, report = gemm(a, b, "--type", "f16", "--threads", 1)
    assert np.allclose(d, a @ b, atol=0.01)
    assert report["conversions"]["a"]["changed"] == (a != a.astype(np.float16)).sum()
    again, same = gemm(a, b, "--type", "f16", "--threads", 3)
    assert (again.tobytes(), same) == (d.tobytes(), report)


@pytest.mark.parametrize(
    "options",
    [
        "--type e4m3 --convert sr",
        "--type e4m3 --scaling block",
        "--unit blackwell --type mxfp8 --convert sr --scale-rounding up",
        "--unit blackwell --type nvfp4",
    ],
)
def test_long_rows_are_converted_in_strips(gemm, options):
    """Each row has a size of its own, so a scale or a strip in the wrong place would show."""
    random = np.random.default_rng(1)
    a = (1 + random.random((50, 4096))) * np.arange(1, 51)[:, None]
    b = (1 + random.random((4096, 21))) * np.arange(21, 0, -1)
    d, report = gemm(a, b, *options.split(), "--promote", 128, "--threads", 1)
    assert np.allclose(d, a @ b, rtol=0.04)
    assert report["conversions"]["a"]["values"] == a.size
    again, same = gemm(a, b, *options.split(), "--promote", 128, "--threads", 6)
    assert (again.tobytes(), same) == (d.tobytes(), report)


@pytest.mark.parametrize("shape", [(0, 3, 4), (2, 0, 4), (2, 3, 0), (1, 1, 1)])
def test_empty_and_single_products(gemm, shape):
    m, n, k = shape
    a, b, c = small_integers(m, k), small_integers(k, n), small_integers(m, n)
    assert np.array_equal(gemm(a, b, "-c", c, "--type", "bf16")[0], a @ b + c)


@pytest.mark.parametrize("dtype", [">f4", "<f8", "f2", "i1", ">i2", "i4", "i8"])
def test_any_number_type_gives_the_same_product(gemm, dtype):
    a, b = small_integers(5, 7), small_integers(7, 3)
    assert np.array_equal(gemm(a.astype(dtype), b.astype(dtype), "--type", "FP16")[0], a @ b)


@pytest.mark.parametrize("options", ["--type s8", "--type f64", "--type e4m3,e5m2 --acc e8m31"])
def test_wide_accumulators_are_saved_as_float64(gemm, options):
    a, b = small_integers(5, 70), small_integers(70, 3)
    d, _ = gemm(a, b, *options.split())
    assert d.dtype == np.float64
    assert np.array_equal(d, a @ b)


@pytest.mark.parametrize(("kind", "chunk"), [("f16", 4), ("tf32", 2), ("e4m3", 4), ("s4", 8)])
def test_a_sparse_product_skips_what_its_zeros_meet(gemm, kind, chunk):
    a, b = small_integers(9, 67), small_integers(67, 5)
    skipped = np.arange(67) % chunk < chunk // 2
    a[a == 0] = 1
    a[:, skipped] = 0
    expected = a @ b
    b[:64][skipped[:64]] = np.nan
    assert np.array_equal(gemm(a, b, "--type", kind, "--sparse")[0], expected)


def test_given_block_scales_multiply_their_blocks(gemm):
    a, b = small_integers(6, 80), small_integers(80, 4)
    scale_a, scale_b = 2 ** small_integers(6, 5, top=2), 1.5 * 2 ** small_integers(5, 4, top=2)
    scales = ["--scale-a", scale_a, "--scale-b", scale_b]
    d, report = gemm(a, b, "--unit", "blackwell", "--type", "nvfp4", *scales)
    assert np.array_equal(d, (a * scale_a.repeat(16, 1)) @ (b * scale_b.repeat(16, 0)))
    assert report["input_floor"] == 0


@pytest.mark.parametrize(("kind", "floor"), [("mxfp8", 0.06), ("mxfp4", 0.25)])
def test_computed_scales_keep_what_the_type_alone_would_lose(gemm, kind, floor):
    a, b = 1e6 * np.random.default_rng(1).standard_normal((2, 64, 64))
    d, report = gemm(a, b, "--unit", "rtx-blackwell", "--type", kind)
    assert report["input_floor"] < floor
    distance = np.linalg.norm(d - a @ b) / np.linalg.norm(a @ b)
    assert distance == pytest.approx(report["input_floor"], rel=1e-3)


def test_a_long_step_lengthens_the_instruction_and_says_so(gemm):
    # One step sees both large products; two steps lose the small one in between.
    a = np.zeros((1, 32))
    a[0, [0, 1, 16]] = 4096, 2**-12, -4096
    options = [a, np.ones((32, 1)), "--type", "f16"]
    assert gemm(*options)[0] == 0
    d, report = gemm(*options, "--set", "fused_terms=32")
    assert d == 2**-12
    assert "lengthened to K = 32" in report["arithmetic"][0]["notes"][0]


def test_overflow_and_flushing_are_counted(guardbit, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1e4, -1e4, 1e-9, 1]]))
    np.save(tmp_path / "b.npy", np.ones((4, 1)))
    result = guardbit.run("gemm", "--type", "e4m3", "a.npy", "b.npy", cwd=tmp_path)
    assert "a.npy: of 4 values, 2 overflow e4m3 (they saturate) and 1 flush" in result.stderr


def test_acc_wins_over_the_designs_accumulator(gemm, data):
    unit = data / "units" / "accumulator-40.yaml"
    ones = np.ones((2, 2))
    assert gemm(ones, ones, "--type", "e4m3", "--unit", unit)[0].dtype == np.float64
    assert gemm(ones, ones, "--type", "e4m3", "--unit", unit, "--acc", "f32")[0].dtype == np.float32


def test_no_legal_design_is_refused_for_its_default_tiling(gemm):
    ones = np.ones((64, 64))
    for unit in ("cdna3", "ada"):
        d, report = gemm(ones, ones, "--type", "tf32", "--unit", unit, "--set", "fused_terms=128")
        assert (d == 64).all()
        assert report["cycles"] > 0


def test_what_overflows_is_warned_of(guardbit, tmp_path):
    np.save(tmp_path / "top.npy", np.array([[np.finfo(np.float32).max]]))
    warnings = guardbit.run("gemm", "top.npy", "top.npy", "--type", "tf32x3", cwd=tmp_path).stderr
    assert "1 overflow tf32" in warnings


def test_bad_input_leaves_no_file(gemm, tmp_path):
    a, b = np.ones((4, 8)), np.ones((8, 2))
    gemm(a, b.T, "--type", "f16", refused=["4 × 8", "2 × 8", "transposed"])
    gemm(a, b, "-c", a, "--type", "f16", refused=["4 × 2"])
    gemm(a[0], b, "--type", "f16", refused=["two dimensions"])
    gemm(a.astype(complex), b, "--type", "f16", refused=["c16", "float32"])
    gemm(a, b, "--type", "f16", "--sparse", refused=["2:4", "row 0, columns 0 to 3"])
    gemm(a, b, "--type", "e4m3", "--unit", "a100", refused=["ada, hopper"])
    gemm(a, b, "--type", "mxfp4", refused=["blackwell"])
    gemm(a, b, "--type", "bf16", "--acc", "f16", refused=["bf16 into f16"])
    gemm(a, b, "--type", "f32", "--set", "fraction_bits=9", refused=["means nothing"])
    gemm(a, b, refused=["--type"])
    gemm(a, b, "--type", "f16", "-c", "", refused=["-c", "empty"])
    scales = ["--scale-a", np.full((4, 1), 3), "--scale-b", np.ones((1, 2))]
    gemm(a, b, "--type", "mxfp4", "--unit", "b200", *scales, refused=["scale 3", "nearest is 4"])
    cut = tmp_path / "in-cut.npy"
    cut.write_bytes((tmp_path / "in0.npy").read_bytes()[:-1])
    gemm(cut, b, "--type", "f16", refused=["in-cut.npy", "256 bytes", "255 follow"])
