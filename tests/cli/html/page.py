# SPDX-License-Identifier: MIT
"""The pages that html.sh made, as a person would use them. Prints TAP."""

import html
import json
import os
import re
import subprocess
import sys
import traceback
from pathlib import Path
from urllib.parse import parse_qs

import browser

ENGINE = os.environ.get("ENGINE", "Chromium")
HOSTILE = '"><img src=x onerror=window.ran=1>&run=9#%zz'


def chromium_only(test):
    """It uses what only Chromium's protocol offers, or adds little in a second browser."""
    test.engine = "Chromium"
    return test


def report(name):
    return json.loads(Path(f"{name}.json").read_text())


def shell(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def span(page):
    return page.value("view.span")


def picture(page):
    return page.of("#lanes", ".toDataURL()")


def address(page):
    """Once it has caught up with the view."""
    page.until("location.hash === `#${address.parts}`")
    return {key: value for key, (value,) in parse_qs(page.value("location.hash")[1:]).items()}


def facts(page):
    return dict(zip(page.each("#panel dt"), page.each("#panel dd")))


def captions(page):
    return page.value("view.scene.lanes.map(lane => lane.caption)")


def column(page, section, number):
    return page.each(f"{section} tbody td:nth-child({number})")


def point_of(page, slice):
    """The middle of a slice in the window, once the timeline is in sight."""
    page.of("#scroller", ".scrollIntoView({block: 'nearest'})")
    page.value(browser.PAINTED)
    return page.value(f"""(slice => {{
        const box = view.canvas.getBoundingClientRect();
        return [box.x + view.x((startOf(slice) + endOf(slice)) / 2), box.y + view.y(slice) + ROW / 2];
    }})({slice})""")


def task(id):
    return f"view.scene.find('task:{id}')"


def is_in_sight(page):
    """The selected slice is, in the window and not under the axis."""
    return page.value("""(({selected: slice}) => {
        const y = view.y(slice), top = view.canvas.getBoundingClientRect().y + y;
        return y >= AXIS && y + ROW <= view.height && top >= 0 && top + ROW <= innerHeight &&
               startOf(slice) <= view.to && endOf(slice) >= view.from;
    })(view)""")


def painted(page, lane, share):
    """The colours down a lane, at a share of its width, where no line of the grid is."""
    return min(page.value(f"""(lane => {{
        const pen = new OffscreenCanvas(6, lane.height - 1).getContext('2d', {{willReadFrequently: true}});
        pen.drawImage(view.canvas, 3 - Math.round(view.x(view.from + {share} * view.span)), -lane.top);
        return [0, 1, 2, 3, 4, 5].map(x => [...new Uint32Array(
            pen.getImageData(x, 0, 1, lane.height - 1).data.buffer)].filter(Boolean));
    }})({lane})"""), key=len)


def drawn_texts(page):
    """What one drawing writes: text, left and right."""
    return page.value("""(() => {
        const pen = view.canvas.getContext('2d'), texts = [];
        pen.fillText = (text, x, y) => texts.push([text, x, x + pen.measureText(text).width, y]);
        view.draw();
        delete pen.fillText;
        return texts;
    })()""")


@chromium_only
def test_it_opens_with_the_verdict_and_needs_no_other_file(page):
    page.open("sample.html")
    assert page.text("body").lower().startswith("complete")
    assert len(page.seen("Network.requestWillBeSent")) == 1


def test_every_section_has_its_content(page):
    page.open("sample.html")
    for section, text in [("run", "first NaN is after gemm, task 30"),
                          ("run", "Exhausted: task window"),
                          ("path", "waiting for a core"), ("names", "gemm\t60"),
                          ("functions", "gemm\t20"), ("scopes", "cholesky"),
                          ("stages", "wakeup"), ("losses", "complete"),
                          ("streams", "sample.profcap")]:
        assert text in page.text(f"#{section}"), (section, text)
    assert "task window" in captions(page)


def test_the_lanes_hold_each_task_with_its_time(page):
    page.open("sample.html", "#run=2")
    run = report("sample")["runs"][1]
    tasks = page.value("""view.scene.slices.filter(t => t.about.type === 'tasks').flatMap(t => [...t.node].map(
        (node, i) => [+view.scene.graphs[0].task(node), t.end[i] - t.start[i], t.flags[i] & CRITICAL]))""")
    assert sorted(task[0] for task in tasks) == list(range(56))
    assert sum(task[1] for task in tasks) == sum(core["busy_ns"] for core in run["timeline"]["cores"])
    assert ({task[0] for task in tasks if task[2]} ==
            {step["task"] for step in run["deps"]["critical_path"]["steps"]})


@chromium_only
def test_a_queues_depth_is_drawn_where_its_phase_ends_if_it_is_known(page):
    page.open("sample.html")
    ends = page.value("view.scene.slices.filter(t => t.about.type === 'phases').map(t => [...t.end])")
    depths = "view.scene.lanes.filter(lane => lane.caption === 'ready tasks').map(lane => lane.track.parts[0])"
    assert ends and page.value(f"{depths}.map(part => [...part.time])") == ends
    page.open("counts.html")
    assert page.value(f"{depths}.map(part => [...part.level])") == [[5]]


# What must not mislead.

def test_back_from_another_page_shows_the_run_that_the_picker_says(page):
    page.open("sample.html", "#run=2")
    page.of("#pick", ".focus()")
    page.press("ArrowDown")
    shown = page.text("#functions"), picture(page)
    assert page.text("#run h2").startswith("Run 3")
    page.navigate(Path("empty.html").resolve().as_uri())
    page.back_from_another_page()
    assert page.of("#pick", ".value") == "3" and page.text("#run h2").startswith("Run 3")
    assert (page.text("#functions"), picture(page)) == shown


def test_what_the_profiler_cost_is_beside_the_verdict_and_on_the_timeline(page):
    cost = report("waited")["profiler_cost"]
    assert cost["waited_ns"] == sum(run["waited_ns"] for run in report("waited")["runs"])
    assert shell("profring report waited.profcap").split("\n")[1] == cost["text"]
    page.open("waited.html")
    assert cost["text"].replace(" us", " µs") in page.text("#verdict")
    assert "slowed by the profiler" in page.text("#verdict h1")
    assert page.of("#verdict", ".className") != "complete"
    page.click("#verdict a", "Show it")
    assert facts(page)["track"] == f"{cost['kind']} {cost['lane']} waited"
    assert page.text("#run h2").startswith(f"Run {cost['run']}") and is_in_sight(page)
    lane = page.value("view.scene.lanes.findIndex(lane => lane.track === view.selected.track)")
    page.press("Escape")
    assert len(painted(page, f"view.scene.lanes[{lane}]", 0.5)) > 10


def test_a_sentence_says_what_bounds_the_run(page):
    page.open("busy.html")
    sentence = page.text("#run .lead")
    assert sentence.startswith("Computing bounds this run: the 3 cores are")
    assert sentence in shell("profring report busy.profcap") and sentence in page.text("#path")


def test_a_resource_is_scaled_to_its_capacity_and_ends_with_its_last_sample(page):
    page.open("level.html")
    lane = "view.scene.lanes.find(lane => lane.caption === 'heap')"
    last = page.value(f"({lane}.track.parts[0].time[1] - view.from) / view.span")
    assert len(painted(page, lane, last / 2)) == 2
    assert not painted(page, lane, (1 + last) / 2)


def test_a_partial_paths_bar_has_a_part_that_is_not_known(page):
    page.open("torn.html")
    *parts, rest = page.each(".split > div", ".offsetWidth")
    assert len(parts) == 3 and rest > 0.07 * page.box(".split")["width"]
    assert re.search("not accounted for|steps may be missing", page.text("#path"))
    assert "not known" in page.text("#run .lead")
    page.open("busy.html")
    assert len(page.each(".split > div")) == 3


# Selection.

def test_a_click_selects_a_task_and_tells_what_it_waited_for(page):
    page.open("names.html")
    page.click_at(*point_of(page, task(5)))
    assert page.text("#panel h3") == "kernel4"
    assert facts(page).items() >= {"task": "5", "track": "core 0", "start": "5.000 µs",
                                   "duration": "500 ns"}.items()
    assert page.text("#inputs") == "kernel3, task 4, ended 500 ns before and held it up"
    assert page.each("#waiters a") == ["kernel5, task 6"]
    arrows = picture(page)
    page.value("(view.arrows = {inputs: [], waiters: []}, view.draw())")
    assert picture(page) != arrows
    page.click("#inputs a")
    assert facts(page)["task"] == "4"


@chromium_only
def test_a_tasks_links_are_the_edges_that_were_recorded(page):
    edges = shell("profring export wide.profcap --format dot -o -")
    edges = {tuple(map(int, pair)) for pair in re.findall(r'(\d+)"? -> "?\w*?(\d+)"?[ ;\n]', edges)}
    assert len(edges) == 252
    page.open("wide.html")
    for way, turn in ("inputs", 1), ("waiters", -1):
        links = page.value(f"""[...Array(120).keys()].flatMap(id => view.scene.linked(
            view.scene.find(`task:${{id}}`), '{way}').slices.map(other => [view.scene.title(other), id]))""")
        assert {(int(title.split()[-1]), id)[::turn] for title, id in links} == edges


@chromium_only
def test_a_tasks_id_keeps_all_its_bits(page):
    page.open("ids.html", "#select=task:2089671326611537923")
    assert facts(page)["task"] == "2089671326611537923"
    page.open("ids.html", "#select=task:2089671326611537922")
    assert "task" not in facts(page)


def test_a_tap_and_the_keys_select(page):
    page.open("names.html")
    page.tap(*point_of(page, task(9)))
    assert facts(page)["task"] == "9"
    page.of("#lanes", ".focus()")
    page.press("ArrowRight", "ArrowRight", "ArrowLeft")
    assert facts(page)["task"] == "10"
    whole = span(page)
    page.press("Enter")
    assert span(page) < whole / 4 and is_in_sight(page)
    page.press("Escape", "0")
    assert "Nothing is selected" in page.text("#panel") and span(page) == whole
    page.open("types.html")
    page.of("#lanes", ".focus()")
    page.press("ArrowDown", "ArrowDown")
    assert facts(page)["track"] == "core 1 (vector)"


def test_a_link_scrolls_to_its_lane_and_the_wheel_scrolls(page):
    page.open("wide.html")
    page.click("#names a[href*=submit]")
    assert facts(page)["track"] == "orchestrator 0" and is_in_sight(page)
    assert page.of("#scroller", ".scrollTop") > 500
    assert page.value("document.activeElement.id") == "lanes"
    zoom, scrolled = span(page), page.of("#scroller", ".scrollTop")
    page.wheel(*point_of(page, "view.selected"), -200)
    page.until(f"view.scroller.scrollTop < {scrolled}")
    assert span(page) == zoom
    page.open("sample.html")
    x, y = point_of(page, task(0))
    scrolled = page.value("scrollY")
    page.wheel(x, y, 200)
    page.until(f"scrollY > {scrolled}")


def test_the_wheel_with_control_zooms_and_a_drag_moves(page):
    page.open("sample.html")
    x, y = 700, point_of(page, task(0))[1]
    whole, before = span(page), picture(page)
    page.wheel(x, y, -400, control=True)
    assert abs(span(page) * 4 / whole - 1) < 0.01 and picture(page) != before
    start = page.value("view.from")
    page.drag(x, y, x - 100)
    assert page.value("view.from") > start and not page.value("view.selected")
    page.click("#zoom-reset")
    assert picture(page) == before


def test_the_critical_path_is_walked_in_order(page):
    page.open("wide.html")
    steps = report("wide")["runs"][0]["deps"]["critical_path"]["steps"]
    titles = [f"{step['function']}, task {step['task']}" for step in steps]
    assert column(page, "#path", 1) == titles[:40] and column(page, "#path", 6) == ["", *titles[:-1]][:40]
    page.click("#path a", "Walk it")
    page.click("#step-on")
    for at in 1, 2, 3:
        shown, step = facts(page), steps[at]
        assert (shown["task"], shown["after"]) == (str(step["task"]), titles[at - 1])
        assert shown["for a core"] == page.value(f"duration({step['core_wait_ns']})")
        assert f"step {at + 1} of {len(steps)}" in page.text("#panel") and is_in_sight(page)
        page.press("Enter")
    page.of("#lanes", ".focus()")
    page.press("[")
    assert facts(page)["task"] == str(steps[3]["task"])
    assert page.text("#path .current a") == titles[3]


def test_each_names_longest_instance_is_a_link(page):
    page.open("sample.html")
    for row, name in enumerate(report("sample")["summary"], 1):
        page.of(f"#names tr:nth-child({row}) a", ".click()")
        assert address(page)["run"] == str(name["longest"]["run"])
        length = page.value("endOf(view.selected) - startOf(view.selected)")
        assert length == name["max_ns"] or name["kind"] == "dispatch", name


def test_a_slow_task_leads_to_its_slice(page):
    page.open("sample.html", "#run=1")
    slow = report("sample")["runs"][0]["timeline"]["slow_tasks"][0]
    page.click("#run li:not(.unknown) a", f"task {slow['task']}")
    page.move(*point_of(page, "view.selected"))
    assert page.text("#tip").startswith(f"{slow['function']}, task {slow['task']}\n")


# Tables.

def test_tables_sort_and_filter(page):
    page.open("sample.html")
    counts = sorted(name["count"] for name in report("sample")["summary"])
    for order in counts[::-1], counts:
        page.click("#names th button", "count")
        assert column(page, "#names", 2) == [f"{count:,}" for count in order]
    page.press("/", *"GEM")
    assert column(page, "#names", 1) == column(page, "#functions", 1) == ["gemm"]
    assert page.text("#matches") == "20 slices"
    page.press("Enter", "Enter")
    assert page.text("#panel h3") == "gemm" and is_in_sight(page)
    page.press("Tab", "/", *"task 17", "Enter")
    assert facts(page)["task"] == "17"


def test_a_name_lights_up_its_slices(page):
    page.open("names.html")
    lane, shares = "view.scene.lanes[0]", (5.25 / 39.5, 6.25 / 39.5)
    before = [painted(page, lane, share)[2] for share in shares]
    page.click("#functions .key", "kernel4")
    after = [painted(page, lane, share)[2] for share in shares]
    assert after[0] == before[0] and after[1] >> 24 < 64
    assert page.text("#matches") == "1 slice"


def test_long_names_leave_the_numbers_in_view_and_colours_do_not_repeat(page):
    page.open("names.html")
    for section in "names", "functions":
        assert page.of(f"#{section} .rows", ".scrollWidth") == page.of(f"#{section} .rows", ".clientWidth")
    assert len(set(page.each("#legend button .swatch", ".style.background"))) == 40
    for name, section in ("names", "functions"), ("scopes", "scopes"):
        page.open(f"{name}.html")
        names = page.each(f"#{section} .key [title^=nnn]", " && [node.textContent, node.title]")
        assert len({brief for brief, _ in names}) == 2 and all(len(brief) < 50 for brief, _ in names)
        assert {whole for _, whole in names} == {"n" * 2000 + middle + "n" * 2000 for middle in "ab"}


# Many runs.

def test_the_chart_picks_a_run_and_each_name_has_a_histogram(page):
    page.open("sample.html", "#run=1")
    box = page.box("#chart")
    page.click_at(box["x"] + page.value("CHART_LEFT + 2.5 * chart.barWidth"), box["y"] + 50)
    assert page.of("#pick", ".value") == "3"
    page.press("ArrowLeft")
    assert page.text("#run h2").startswith("Run 2")
    counts = [name["count"] for name in report("sample")["summary"]]
    assert page.value("report.histograms.map(bars => bars.reduce((sum, bar) => sum + bar[1], 0))") == counts
    assert len(page.each("#names td .bars")) == len(counts)


@chromium_only
def test_a_histogram_of_durations_over_53_bits_has_an_end(page):
    """The page is given such numbers as text, as it is given large ids."""
    page.open("old.html")
    page.value(f"report.histograms[0] = [['{2**53}', 1]]")
    assert page.value("nameBars(0).limit === 2 ** 55")


def test_of_100000_runs_it_holds_some_and_says_how_to_get_the_others(page):
    assert Path("many.html").stat().st_size < 20e6
    page.open("many.html", "#run=77777")
    assert "200 of the 100,000 runs" in page.text("#runs") and page.box("#timeline")["height"] == 0
    shell(page.text("#run code"))
    page.click("#names a")
    assert facts(page)["duration"] == "1.00 ms"
    page.open("run-77777.html")
    assert page.text("#run h2").startswith("Run 77777") and captions(page) == ["step 0"]


def test_a_comparison_sorts_and_filters(page):
    page.open("diff.html")
    assert page.text("h1").startswith("1 slower, 0 faster")
    assert "solve\tstep\tslower\t3×" in page.text("#changes")
    page.click("#changes th button", "name")
    assert column(page, "#changes", 1) == ["load", "solve"]
    page.click("#filter")
    page.press(*"sol")
    assert address(page) == {"filter": "sol"}
    page.reload()
    assert column(page, "#changes", 1) == ["solve"]


# Other kinds.

def test_a_users_kind_has_names_counts_lanes_and_fields(page):
    page.open("old.html")
    assert captions(page) == ["step 0"] and "load\t20\t20.0 ms" in page.text("#names")
    assert "The longest load is on step 0: 1.00 ms." in page.text("#run")
    page.open("runless.html")
    assert page.value("view.scene.slices.some(track => track.about.type === 'events')")
    page.open("fields.html")
    page.click("#names a")
    assert facts(page).keys() >= {"engine", "ratio", "shape", "note"} and facts(page)["kind"] == "dma"
    assert "tick" in page.text("#instants")


def test_spans_nest_on_their_threads_and_flows_link_them(page):
    page.open("spans.html")
    assert page.of("#pick", ".value") == "all" and "queue" in captions(page)
    page.click("#names a[href*=step]")
    assert facts(page)["inside"] == "main" and facts(page)["track"].startswith('the <main> "thread"')
    page.click("#panel dd a", "main")
    page.click("#waiters a", "serve")
    assert facts(page)["track"].startswith("named late") and page.each("#inputs a") == ["main"]


@chromium_only
def test_a_gpus_marks_lie_on_their_warps(page):
    page.open("gpu.html")
    assert "serve: work > take lock" in page.text("#unfinished")
    page.click("#names a[href*=work]")
    assert re.search(r"SM \d+ warp \d+", facts(page)["track"]) and "block" in facts(page)


# Loss.

def test_loss_is_named_by_run_kind_and_lane_and_drawn_there(page):
    (loss,) = report("dead")["losses"]
    lane, lost = loss["worst_lane"], f"{loss['records']:,} {loss['cause']}"
    page.open("dead.html")
    assert f"Lane {lane} of kind stress lost most: {lost}" in page.text("#verdict")
    page.click("#verdict a", "by run, kind and lane")
    assert page.value("document.activeElement.id") == "losses"
    assert loss["advice"] in page.text("#losses") and f"\tstress\t{lane}\t{lost}\t" in page.text("#losses")
    page.click("#losses a", lost)
    assert facts(page)["track"] == f"stress {lane} loss" and is_in_sight(page)
    lanes = captions(page)
    assert lanes.index(f"stress {lane}") < lanes.index(f"stress {lane} loss") <= lanes.index(f"stress {lane}") + 2


def test_an_unknown_verdict_has_its_cause_and_advice(page):
    (doubt,) = report("torn")["doubts"]
    page.open("torn.html")
    assert page.text("#verdict").startswith("Unknown") and doubt["cause"] == "cut_off"
    assert f"{doubt['text']} {doubt['advice']}" in page.text("#verdict")
    assert "torn.profcap" in page.text("#losses") and "Partial" in page.text("#functions")
    assert "ready: unknown" in page.text("#run")
    shell("head -c 6000 torn.profcap >stub.profcap")
    text = shell("profring report stub.profcap --html stub.html")
    page.open("stub.html")
    assert "breaks off" in text and "unknown tasks" not in text + page.text("body")


@chromium_only
def test_merged_streams_say_their_program_and_file(page):
    page.open("merged.html")
    assert column(page, "#streams", 3) == ["senders.profcap", "it's $(here).profcap"]
    headings = [caption for caption in captions(page) if caption.startswith("Stream")]
    assert len(headings) == 2 and all("forge (pid" in text and ".profcap" in text for text in headings)
    page.click("#names a")
    assert page.each("#inputs a, #waiters a")
    page.click("#export")
    shell(page.text("#command code"))


def test_a_dump_of_a_hung_run_opens_on_it(page):
    page.open("hung.html")
    assert page.text("#run h2").startswith("Run 6: unknown") and "had not ended" in page.text("#verdict")
    assert "core 0" in page.text("#unfinished") and "step" in page.text("#unfinished")
    page.press("/", *"step", "Enter")
    assert re.fullmatch(r"at least [\d.]+ m?s: its end was not recorded", facts(page)["duration"])
    assert "at least" in page.text("#run h2")


@chromium_only
def test_a_flight_recorders_dump_shows_what_was_overwritten(page):
    page.open("flight.html")
    assert "0 of 3 runs complete; 32 records delivered, 88 lost" in page.text("#verdict")
    assert "Raise keep_bytes" in page.text("#losses") and "step 0" in captions(page)
    page.click("#verdict a", "Show where")
    assert re.fullmatch(r"\d+ records lost", page.text("#panel h3")) and "overwritten" in facts(page)


@chromium_only
def test_a_salvage_says_that_its_program_died(page):
    page.open("salvaged.html")
    assert "The program died" in page.text("#verdict") and "salvaged" in page.text("#streams")
    assert page.text("#run h2").startswith("Run 2: unknown") and "numbered" in page.text("#unfinished")


@chromium_only
def test_a_capture_from_the_module_is_like_any_other(page):
    page.open("module.html")
    assert "device /dev/prof0" in page.text("#verdict")
    page.click("#path a", "Walk it")
    assert page.text("#panel h3") == "potrf" and page.each("#waiters a") == ["trsm, task 1"]


# The address.

def test_the_view_survives_reload_and_back_and_opens_the_same_anew(page):
    def view():
        return [page.of("#pick", ".value"), page.text("#range"), page.text("#panel"),
                page.of("#filter", ".value"), page.text("#names"), picture(page)]

    page.open("sample.html", "#run=2")
    page.press("/", *"gemm", "Enter")
    page.of("#lanes", ".focus()")
    page.press("+", "+")
    assert address(page).keys() == {"run", "filter", "select", "from", "to"}
    first, sent = view(), page.value("location.hash")
    page.reload()
    assert view() == first
    page.click("#losses td a", "3")
    assert view()[0] == "3" and "select" not in address(page)
    page.value("history.back()")
    page.until("view.scene.key === '2'")
    assert view() == first
    page.open("sample.html", sent)
    assert view() == first and is_in_sight(page)


@chromium_only
def test_an_address_that_makes_no_sense_opens_the_usual_view(page):
    for nonsense in ("#run=<b>&from=x&to=1e999&select=slice:99.-1&at=pick", "#from=-5&to=1e300&select=task:%",
                     "#select=slice:0.0.5e9&name=%00&run=all", "#select=longest", "#select=slice:length.0"):
        page.open("sample.html", nonsense)
        assert page.text("#range").startswith("0 ns to") and "select" not in address(page), nonsense


@chromium_only
def test_it_works_in_a_notebooks_frame(page):
    framed = Path("module.html").read_text() + """<script>
        $('#path a').click();
        parent.postMessage($('#panel h3').textContent, '*');</script>"""
    Path("framed.html").write_text(
        "<script>onmessage = event => window.said = event.data</script>"
        f'<iframe sandbox="allow-scripts" width=1200 height=900 srcdoc="{html.escape(framed)}"></iframe>')
    page.open("framed.html")
    page.until("window.said")
    assert page.value("said") == "potrf"


def test_a_command_saves_the_view_for_perfetto(page):
    page.open("names.html", "#from=4600&to=7600")
    page.click("#export")
    shell(page.text("#command code"))
    assert set(re.findall(rb"kernel([3-9])", Path("view.pftrace").read_bytes())) == {b"4", b"5", b"6"}
    page.click("#zoom-reset")
    assert page.text("#command code") == "profring export names.profcap --run 1 -o view.pftrace"


def test_hostile_names_stay_text_in_the_panel_and_the_address(page):
    page.open("names.html")
    page.click("#functions a[href*=onerror]")
    assert address(page)["name"] == HOSTILE and address(page)["run"] == "1"
    assert not re.search("[<>\" ]", page.value("location.hash"))
    page.reload()
    assert page.text("#panel h3") == HOSTILE
    assert page.value("window.ran ?? document.images.length") == 0
    page.open("unusual.html", "#filter=<img src=x onerror=window.ran=1>")
    assert "<img src=x onerror=window.ran=1><!--" in page.text("#scopes")
    page.press("/", *"</script>", "Enter")
    assert page.text("#panel h3") == "</script><script>window.ran=1</script>"
    assert page.value("window.ran ?? document.images.length") == 0
    assert "times cannot be trusted: 1" in page.text("#run")


# Finish.

def test_a_long_list_is_one_stop_for_tab(page):
    page.open("names.html")
    page.of("#names th button", ".focus()")
    page.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight")
    assert page.value("document.activeElement.matches('#names tr:nth-child(3) a')")
    page.press("Tab")
    assert page.value("document.activeElement.closest('section').id") == "functions"
    assert len(page.each("#legend :is(a, button):not([tabindex='-1'])")) == 1


@chromium_only
def test_a_tooltip_stays_on_screen_and_never_goes_stale(page):
    page.resize(400, 500)
    page.open("names.html")
    x, y = point_of(page, task(39))
    page.move(x, y)
    tip = page.box("#tip")
    assert "task 39" in page.text("#tip")
    assert 0 <= tip["left"] and tip["right"] <= 400 and 0 <= tip["top"] and tip["bottom"] <= 500
    page.of("#lanes", ".focus({preventScroll: true})")
    page.press("+", "+")
    assert page.of("#tip", ".hidden") or "task 39" not in page.text("#tip")
    page.move(*point_of(page, task(20)))
    assert not page.of("#tip", ".hidden")
    page.value("scrollBy(0, 100)")
    page.until("$('#tip').hidden")


@chromium_only
def test_at_any_width_the_labels_are_whole_and_leave_most_of_the_timeline(page):
    page.open("old.html")
    for width in 400, 640, 1280:
        page.resize(width, 800)
        page.until(f"innerWidth === {width} && view.width === view.canvas.clientWidth")
        texts, canvas = drawn_texts(page), page.box("#lanes")["width"]
        assert len([text for text in texts if text[3] < 20]) >= 2
        assert all(0 <= left and right <= canvas for _, left, right, _ in texts), texts
        assert page.value("view.x(view.from)") < 0.4 * canvas
        assert page.value("document.documentElement.scrollWidth") == width
    assert "2.0 ms" in [text[0] for text in texts]


@chromium_only
def test_numbers_have_separators(page):
    for name in "dead", "gpu", "many":
        page.open(f"{name}.html")
        for section in "#verdict", "#names", "#instants", "#losses", "#run", "#runs":
            text = re.sub(r"pid .*|[Rr]un \d+", "", page.text(section))
            assert not re.search(r"\b\d{4}", text), (name, text)
    assert "100,000" in page.text("h1")


def test_an_absent_section_says_which_collector_would_fill_it(page):
    page.open("waited.html")
    assert "Hardware counters: profring record --collect pmu" in page.text("#absent")
    assert "timeline" not in page.text("#absent")
    page.open("empty.html")
    assert page.box("#timeline")["height"] == 0 and "complete" in page.text("#losses")
    assert "--collect timeline" in page.text("#absent")


@chromium_only
def test_cores_show_their_type_and_tensors_their_state(page):
    page.open("types.html")
    assert page.value("view.scene.lanes[0].aside") == "100.0% busy"
    assert captions(page)[0] == "core 0 (cube)" and "core 2 (<b>\ufffd) scopes" in captions(page)
    assert "vector\t1\t1\t30.0%" in page.text("#core-types")
    page.open("tensors.html")
    assert "1 as metadata only" in page.text("#run")


def main():
    tests = {name[5:]: test for name, test in globals().items()
             if name.startswith("test_") and getattr(test, "engine", ENGINE) == ENGINE and
             re.search(os.environ.get("ONLY", ""), name)}
    failed = False
    print(f"1..{len(tests)}")
    with getattr(browser, ENGINE)() as page:
        for number, (name, test) in enumerate(tests.items(), 1):
            try:
                page.resize(1280, 1000)
                test(page)
                errors = page.errors()
                assert not errors, errors
                print(f"ok {number} - {name}", flush=True)
            except (AssertionError, LookupError, ValueError, subprocess.CalledProcessError):
                for line in f"{traceback.format_exc()}{page.errors()}".split("\n"):
                    print("#", line)
                print(f"not ok {number} - {name}", flush=True)
                failed = True
    return failed


sys.exit(main())
