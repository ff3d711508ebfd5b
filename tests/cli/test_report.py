"""Opens the HTML reports in headless Chromium."""

import json
import re
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

SCRIPT = "<script>window.broken = 1</script>"
LAYOUT_FAULTS = (Path(__file__).parent / "layout_faults.js").read_text()
SIZE = "return [innerWidth, innerHeight]"
OF_A_WORKLOAD = ["growth", "sources", "ulps", "cycles", "stages", "watts", "roofline"]
GEMM = {"distribution": "normal", "type": "e4m3", "m": 8, "n": 8, "k": 64}


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver", reason="needs python3-selenium")
    if not shutil.which("chromedriver"):
        pytest.skip("needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "window-size=1300,1500", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    # The browser's own services must not look for a network either.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    """Opens tmp_path/report.html. Afterwards the page must have been silent and self-contained."""

    def open_report():
        browser.get_log("performance")
        browser.get((tmp_path / "report.html").as_uri())
        return browser

    yield open_report
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [
        e["params"]["request"]["url"] for e in events if e["method"].endswith("requestWillBeSent")
    ]
    assert [url for url in sent if not url.startswith("data:")] == [browser.current_url]


def run_sweep(guardbit, folder, spec):
    (folder / "spec.yaml").write_text(json.dumps(spec))
    return guardbit.json("sweep", "spec.yaml", "-o", ".", "--report", "report.html", cwd=folder)


def plots(browser):
    return [each.get_attribute("id") for each in browser.find_elements("tag name", "figure")]


def column(browser, heading):
    return browser.execute_script(
        "const rows = [...document.getElementById('designs').rows];"
        "const at = [...rows.shift().cells].findIndex((cell) => cell.textContent === arguments[0]);"
        "return rows.map((row) => row.cells[at].textContent)",
        heading,
    )


def marked(browser):
    """The design that each plot, and the table, marks as the answer."""
    return browser.execute_script(
        "return [...document.querySelectorAll('.answer')].map((it) =>"
        "  [it.closest('figure, table').id, it.children[0].textContent.split('\\n')[0]])"
    )


def views(browser, results):
    """Shows each view in turn."""
    several = len(results["workloads"]) > 1
    for index, view in enumerate([results["together"]] * several + results["workloads"]):
        if several:
            browser.find_elements("tag name", "option")[index].click()
        yield view


def check_answer(browser, view):
    banner = browser.find_element("id", "answer").text
    assert banner == view["answer"]["text"]
    if view["answer"]["design"] is None:
        assert marked(browser) == []
        return
    label = view["rows"][view["answer"]["design"]]["label"]
    assert f" is {label}: " in banner
    places = [name for name in plots(browser) if name in ("energy", "heat")]
    assert marked(browser) == [[at, label] for at in ["pareto", "throughput", *places, "designs"]]


def value_at_answer(browser, plot, axis):
    """Reads the answer's place off a linear axis, by its first and last ticks."""
    at, ticks = browser.execute_script(
        "const [svg, axis] = [document.querySelector(`#${arguments[0]} svg`), arguments[1]];"
        "const place = (it) => it.transform.baseVal[0].matrix['ef'[axis]];"
        "const ticks = [...svg.querySelectorAll('g:has(> .tick)')[axis].children];"
        "return [place(svg.querySelector('.answer')),"
        "        ticks.map((it) => [place(it), it.textContent])]",
        plot,
        "xy".index(axis),
    )
    (p0, v0), (p1, v1) = [(p, float(text.replace(",", ""))) for p, text in (ticks[0], ticks[-1])]
    return v0 + (v1 - v0) * (at - p0) / (p1 - p0)


def await_size(browser, size):
    """The page learns of a new size later, and redraws its plots in the frame after that."""
    wait_for(lambda: browser.execute_script(SIZE) == size)
    browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")


def check_layout(browser):
    own_size = browser.execute_script(SIZE)
    for width in (1280, 1024, 360):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        await_size(browser, [width, 900])
        assert browser.execute_script(LAYOUT_FAULTS) == [], width
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    await_size(browser, own_size)


def test_a_sweeps_page(guardbit, page, tmp_path):
    vary = {"fraction_bits": [12, 16, 20, 24], "result_bits": [13, 18, 23, 24]}
    workloads = [GEMM | {"k": [64, 512]}]
    spec = {"vary": vary, "workloads": workloads, "limit": {"relative_error": 1e-4}}
    results = run_sweep(guardbit, tmp_path, spec)
    browser = page()
    assert browser.find_element("id", "answer").text == results["answer"]["text"]
    assert plots(browser) == ["pareto", "throughput", "energy", "heat"]
    for view in views(browser, results):
        check_answer(browser, view)
        row = view["rows"][view["answer"]["design"]]
        for plot, axis, key in [
            ("pareto", "x", "area_ratio"),
            ("throughput", "x", "area_ratio"),
            ("throughput", "y", "sustained_tflops"),
            ("energy", "y", "pj_per_multiply_add"),
        ]:
            assert value_at_answer(browser, plot, axis) == pytest.approx(row[key], rel=1e-4)
    assert plots(browser)[4:] == OF_A_WORKLOAD
    check_layout(browser)

    for descending in (False, True):
        browser.find_element("xpath", "//table[@id='designs']//th[.='relative error']").click()
        errors = [float(text) for text in column(browser, "relative error") if text]
        assert len(errors) == 12
        assert errors == sorted(errors, reverse=descending)

    browser.execute_cdp_cmd(
        "Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    for button in browser.find_elements("css selector", "#heat button"):
        button.click()
    wait_for((tmp_path / "heat.png").exists)
    assert (tmp_path / "heat.png").read_bytes().startswith(b"\x89PNG")

    wait_for((tmp_path / "heat.svg").exists)
    labels = [node.text for node in ElementTree.parse(tmp_path / "heat.svg").iterfind(".//{*}text")]
    assert "fraction_bits (F)" in labels
    assert sum(bool(re.fullmatch(r"\d\.\de[-+]\d\d", label)) for label in labels) == 12


def test_each_view_marks_its_own_answer_or_none(guardbit, page, tmp_path):
    vary = {"fraction_bits": [13, 22], "result_bits": {"with": "fraction_bits"}}
    bounds = {"loose": 1e-2, "tight": 1e-5, "impossible": 1e-30}
    workloads = [
        GEMM | {"name": name, "k": 512, "limit": {"relative_error": bound}}
        for name, bound in bounds.items()
    ]
    results = run_sweep(guardbit, tmp_path, {"vary": vary, "workloads": workloads})
    browser = page()
    answers = []
    for view in views(browser, results):
        check_answer(browser, view)
        answers.append(view["answer"]["design"])
    assert answers == [None, 0, 1, None]


def test_an_answer_without_error_is_plotted(guardbit, page, tmp_path):
    vary = {"fraction_bits": [10, 40], "result_bits": [23]}
    spec = {"vary": vary, "workloads": [GEMM | {"k": 32}], "limit": {"relative_error": 0}}
    view = run_sweep(guardbit, tmp_path, spec)["workloads"][0]
    assert view["rows"][view["answer"]["design"]]["relative_error"] == 0
    check_answer(page(), view)


def test_designs_that_fail_timing_are_shown_as_left_out(guardbit, page, tmp_path):
    spec = {"vary": {"clock_mhz": [1500, 4000]}, "workloads": [GEMM], "limit": {"bias": 1}}
    results = run_sweep(guardbit, tmp_path, spec)
    browser = page()
    check_answer(browser, results["workloads"][0])
    assert column(browser, "verdict") == ["answer", "fails timing"]
    for plot in ("pareto", "throughput"):
        text = browser.find_element("css selector", f"#{plot} svg").text
        assert "fails timing" in text
    names = browser.find_elements("css selector", "#throughput .name")
    assert [name.text for name in names] == ["clock_mhz=1500", "clock_mhz=4000"]


def test_designs_whose_figures_are_withheld_are_never_marked(guardbit, page, tmp_path):
    workloads = [GEMM | {"scale": 1e-9}, GEMM]
    spec = {"vary": {"fraction_bits": [13, 22]}, "workloads": workloads, "limit": {"bias": 1}}
    results = run_sweep(guardbit, tmp_path, spec)
    browser = page()
    verdicts = []
    for view in views(browser, results):
        check_answer(browser, view)
        verdicts.append(column(browser, "verdict"))
    assert verdicts == [["figures withheld"] * 2] * 2 + [["answer", "within the limit"]]


def test_long_names_are_neither_clipped_nor_broken_inside_a_number(guardbit, page, tmp_path):
    name = "proposal_" + "_".join(f"rev{i}_1.25e-07_1,048,576" for i in range(4))
    (tmp_path / "long.yaml").write_text(json.dumps({"extends": "hopper", "name": name}))
    (tmp_path / f"{name}.yaml").symlink_to("long.yaml")
    spec = {
        "title": name,
        "vary": {"unit": [f"{name}.yaml", "blackwell"], "fraction_bits": [13, 20, 25]},
        "workloads": [GEMM | {"name": name + " of a long study", "k": 4096}, GEMM],
        "limit": {"relative_error": 1e-2, "tflops": 1e-3},
    }
    results = run_sweep(guardbit, tmp_path, spec)
    browser = page()
    for view in views(browser, results):
        check_answer(browser, view)
        check_layout(browser)
    legend = "".join(browser.find_element("css selector", "#ulps svg").text.split())
    assert all("".join(row["label"].split()) in legend for row in view["rows"])

    browser.execute_script(
        "document.querySelector('#pareto svg > text').setAttribute('x', -5);"
        "document.querySelector('h1').innerHTML = '1.25e-07'.replace('-', '-<br>')"
    )
    faults = browser.execute_script(LAYOUT_FAULTS)
    assert faults == ["clipped: relative error", "broken: 1.25e-07"]


def wait_for(look):
    for _ in range(300):
        if found := look():
            return found
        time.sleep(0.1)
    pytest.fail("it never happened")


def test_replays_page_keeps_a_name_as_text(guardbit, page, samples, tmp_path):
    (tmp_path / "my.yaml").write_text(json.dumps({"extends": "hopper", "name": SCRIPT}))
    options = ["--unit", "my.yaml", "--compare", "blackwell", "--report", "report.html"]
    guardbit.run("replay", samples / "gemm-e4m3.gbt", *options, cwd=tmp_path)
    browser = page()
    assert column(browser, "design") == [SCRIPT, "blackwell"]
    assert SCRIPT in browser.find_element("id", "risks").text
    assert browser.execute_script("return window.broken") is None


def test_gemms_page(guardbit, page, data, tmp_path):
    inputs = data / "gemms" / "a-f16.npy", data / "gemms" / "b-f16.npy"
    guardbit.run("gemm", *inputs, "--type", "f16", "--report", tmp_path / "report.html")
    browser = page()
    assert plots(browser) == ["pareto", "throughput", "energy", *OF_A_WORKLOAD]
    check_layout(browser)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_results_of_each_version_open(guardbit, page, data, tmp_path, version):
    folder = data / "sweeps" / f"version-{version}"
    guardbit.run("report", folder, "-o", tmp_path / "report.html")
    browser = page()
    kept = json.loads((folder / "results.json").read_text())
    assert kept["version"] == version
    assert browser.find_element("id", "answer").text == kept["answer"]["text"]
    labels = sorted(row["label"] for row in kept["together"]["rows"])
    for view in views(browser, kept):
        check_answer(browser, view)
        assert sorted(column(browser, "design")) == labels
    check_layout(browser)


def test_a_page_may_not_replace_the_results_in_its_folder(guardbit, data, tmp_path):
    results = shutil.copy(data / "sweeps" / "version-1" / "results.json", tmp_path)
    guardbit.rejects("report", tmp_path, "-o", results, saying=["would overwrite"])
    assert json.loads((tmp_path / "results.json").read_text())["version"] == 1


@pytest.mark.full
def test_five_thousand_designs(guardbit, page, tmp_path):
    vary = {"fraction_bits": "10..34", "result_bits": "14..23", "fused_terms": [4, 8, 16, 32]}
    vary["multipliers"] = [512, 1024, 2048, 4096, 8192]
    run_sweep(guardbit, tmp_path, {"vary": vary, "workloads": [GEMM | {"type": "f16"}]})
    rows = json.loads((tmp_path / "results.json").read_text())["workloads"][0]["rows"]
    browser = page()
    assert len(column(browser, "design")) == 200
    points = "return document.querySelectorAll('#pareto .point').length"
    assert browser.execute_script(points) == len(rows) == 5000
    browser.find_element("id", "more").click()
    assert len(column(browser, "design")) == 1000


def test_a_models_page(guardbit, page, data, tmp_path):
    stored = data / "sweeps" / "model"
    guardbit.run("report", stored, "-o", tmp_path / "report.html")
    browser = page()
    assert plots(browser)[:2] == ["quality", "layers"]
    assert len(browser.find_elements("css selector", "#quality .interval")) == 4
    assert sorted(column(browser, "verdict"))[-1] == "undecided"
    assert all("±" in cell for cell in column(browser, "kl multiple"))
    check_layout(browser)
