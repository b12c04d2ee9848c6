# SPDX-License-Identifier: MIT
"""The pages that html.sh made, as a person would use them. Prints TAP."""

import json
import sys
import traceback
from pathlib import Path

from browser import Browser

GUTTER, AXIS, ROW = 170, 20, 18


def span(browser):
    return browser.value("view.to - view.from")


def picture(browser):
    return browser.value("document.querySelector('#lanes').toDataURL()")


def test_it_opens_with_the_verdict_and_needs_no_other_file(browser):
    browser.open("sample.html")
    assert browser.value("document.body.innerText").lower().startswith("complete")
    assert len(browser.seen("Network.requestWillBeSent")) == 1


def test_every_section_has_its_content(browser):
    browser.open("sample.html")
    for section, text in [("findings", "first NaN is after gemm, task 30"),
                          ("findings", "Exhausted: task window"),
                          ("path", "waiting for a core"),
                          ("functions", "gemm\t20"), ("scopes", "cholesky"),
                          ("stages", "wakeup"), ("losses", "complete")]:
        assert text in browser.text(f"#{section}"), (section, text)
    assert browser.box("#levels")["height"] > 50
    assert browser.value("document.querySelectorAll('.bars > div').length")


def test_the_lanes_hold_each_task_with_its_time(browser):
    browser.open("sample.html")
    run = json.loads(Path("sample.json").read_text())["runs"][0]
    tasks = browser.value("""view.panes[0].tracks.filter(t => t.type === 'tasks')
        .flatMap(t => [...t.low].map((id, i) => [id, t.length[i], t.label[i] & 1]))""")
    assert sorted(task[0] for task in tasks) == list(range(56))
    assert (sum(task[1] for task in tasks) ==
            sum(core["busy_ns"] for core in run["timeline"]["cores"]))
    assert ({task[0] for task in tasks if task[2]} ==
            {step["task"] for step in run["deps"]["critical_path"]["steps"]})


def test_a_queues_depth_is_drawn_where_its_phase_ends(browser):
    browser.open("sample.html")
    ends = browser.value("""view.panes[0].tracks.filter(t => t.type === 'phases')
        .map(t => [...t.start].map((start, i) => start + t.length[i]))""")
    times = browser.value("""view.panes[1].tracks
        .filter(t => t.name === 'ready tasks').map(t => [...t.time])""")
    assert ends and times == ends


def test_the_wheel_zooms_and_a_drag_moves(browser):
    browser.open("sample.html")
    whole, before = span(browser), picture(browser)
    x, y = 700, browser.box("#lanes")["y"] + 30
    browser.wheel(x, y, -400)
    assert abs(span(browser) * 4 / whole - 1) < 0.01
    assert picture(browser) != before
    start = browser.value("view.from")
    browser.mouse("Pressed", x, y, button="left", clickCount=1)
    browser.mouse("Moved", x - 100, y, button="left", buttons=1)
    browser.mouse("Released", x - 100, y, button="left", clickCount=1)
    assert browser.value("view.from") > start
    browser.click("#zoom-reset")
    assert picture(browser) == before


def test_a_slow_task_leads_to_its_slice(browser):
    browser.open("sample.html")
    run = json.loads(Path("sample.json").read_text())["runs"][0]
    task = run["timeline"]["slow_tasks"][0]
    browser.click("#findings a")
    box = browser.box("#lanes")
    x = browser.value(f"view.x(offset + {task['start_ns'] + task['execution_ns'] / 2})")
    browser.mouse("Moved", box["x"] + x, box["y"] + AXIS + ROW * task["core"] + 8)
    assert f"{task['function']}, task {task['task']}\n" in browser.text("#tip")


def test_another_run_can_be_picked(browser):
    browser.open("sample.html")
    before = picture(browser)
    browser.value("document.querySelector('#pick').focus()")
    browser.call("Input.dispatchKeyEvent", type="keyDown", key="ArrowDown",
                 windowsVirtualKeyCode=40)
    browser.mouse("Moved", 0, 0)
    assert browser.value("document.querySelector('#pick').value") == "1"
    assert picture(browser) != before


def test_names_stay_text(browser):
    browser.open("unusual.html")
    assert browser.value("window.ran ?? document.images.length") == 0
    assert "</script><script>window.ran=1</script>" in browser.text("#functions")
    assert "<img src=x onerror=window.ran=1><!--" in browser.text("#scopes")
    assert "times cannot be trusted: 1" in browser.text("#findings")


def test_long_names_are_brief_and_apart_and_whole_under_the_pointer(browser):
    for page, section in [("names", "functions"), ("scopes", "scopes")]:
        browser.open(f"{page}.html")
        names = browser.value(f"""[...document.querySelectorAll('#{section} [title]')]
            .map(node => [node.textContent, node.title])""")
        assert len({brief for brief, _ in names}) == 2
        assert all("…" in brief and len(brief) < 120 for brief, _ in names)
        assert {whole for _, whole in names} == {
            "n" * 2000 + middle + "n" * 2000 for middle in "ab"}


def test_cores_show_their_type(browser):
    browser.open("types.html")
    names = browser.value("view.panes[0].tracks.map(track => track.name)")
    assert names[0] == "core 0 (cube), 100.0% busy"
    assert "core 2 (<b>\ufffd) scopes" in names
    assert "vector\t1\t1\t30.0%" in browser.text("#core-types")


def test_a_depth_that_is_not_known_is_not_drawn(browser):
    browser.open("counts.html")
    assert browser.value("view.panes[1].tracks.map(t => [...t.level])") == [[5]]


def test_tensors_of_metadata_are_told_apart(browser):
    browser.open("tensors.html")
    assert "1 as metadata only" in browser.text("#findings")


def test_loss_comes_with_advice(browser):
    browser.open("lossy.html")
    advice = json.loads(Path("lossy.json").read_text())["losses"][0]["advice"]
    assert browser.text("#verdict").lower().startswith("lossy")
    assert advice in browser.text("#losses")


def test_a_capture_cut_short_is_unknown(browser):
    browser.open("torn.html")
    assert browser.text("#verdict").lower().startswith("unknown")
    assert "torn.profcap" in browser.text("#losses")
    assert "Partial" in browser.text("#functions")
    assert "ready: unknown" in browser.text("#findings")


def test_a_dump_opens_on_its_unfinished_run(browser):
    browser.open("hung.html")
    assert browser.value("document.querySelector('#pick').selectedOptions[0].text") == "6: unknown"
    assert "core 0" in browser.text("#unfinished")
    assert "step" in browser.text("#unfinished")


def test_a_capture_with_no_collectors_shows_its_ledger(browser):
    browser.open("empty.html")
    assert browser.box("#timeline")["height"] == 0
    assert "complete" in browser.text("#losses")


def main():
    tests = {k[5:]: v for k, v in globals().items() if k.startswith("test_")}
    failed = False
    print(f"1..{len(tests)}")
    with Browser() as browser:
        for number, (name, test) in enumerate(tests.items(), 1):
            try:
                test(browser)
                assert not browser.errors()
                print(f"ok {number} - {name}")
            except AssertionError:
                for line in f"{traceback.format_exc()}{browser.errors()}".split("\n"):
                    print("#", line)
                print(f"not ok {number} - {name}")
                failed = True
    return failed


sys.exit(main())
