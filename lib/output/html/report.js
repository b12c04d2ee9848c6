// SPDX-License-Identifier: MIT
// Starts a report's page, and keeps it showing what its address says.

const MOST_KEYS = 200;
const CONTENTS = {timeline: 'Timeline', path: 'Critical path', names: 'Names', losses: 'Ledger', streams: 'Streams'};

// The names with the most time get the colours that differ most.
report.summary.forEach(colourOf);

const events = new Events();
const view = new Timeline(new Scene(runsByKey.get(askedKey()) ?? null, events));
const chart = new RunChart();
const picker = /** @type {HTMLSelectElement} */ ($('#pick'));

function askedKey() {
  const asked = address.get('run') ?? '';
  return runsByKey.has(asked) || asked === 'all' && hasAll ? asked : firstKey;
}

/** @param {Scene} scene */
function showPicker({run, key}) {
  const listed = run && !run.detail ? [run, ...detailedRuns] : detailedRuns;
  picker.replaceChildren(...present([
    hasAll && new Option('All runs', 'all'),
    ...listed.map(each => new Option(
        `Run ${each.name}: ${known(each.time) ? `${each.timeText}, ` : ''}${each.verdict}`, each.key)),
  ]));
  picker.value = key;
  picker.hidden = !listed.length;
}

/** @param {Scene} scene */
function showLegend(scene) {
  const used = new Map(scene.slices.flatMap(track => [...track.labels.keys()]).map(number => labels[number])
                           .filter(label => label.kind).map(label => [label.key, label]));
  const names = [...used.values()];
  $('#legend').replaceChildren(...present([
    oneStop(element('div', 'keys', ...names.slice(0, MOST_KEYS).map(nameButton),
                    scene.graphs.some(graph => graph.steps.length) && element(
                        'span', 'key', styled(swatch('var(--unknown)'), {height: '3px'}), 'on the critical path'),
                    names.length > MOST_KEYS && element(
                        'span', 'note', `and ${count(names.length - MOST_KEYS)} more, which the tables have`))),
    events.leftOut && element('p', 'lossy', `${counted(events.leftOut, 'record')} are not drawn, since a page ` +
                                            'holds only so many. --from and --to choose a part of the capture.'),
  ]));
}

/** @param {Scene} scene */
function showScene(scene) {
  view.scene = scene;
  forgetPointer();
  showPicker(scene);
  showAnalyses(scene);
  showLegend(scene);
  $('#timeline').hidden = !scene.lanes.length;
  $('#contents').replaceChildren(...Object.entries(CONTENTS).filter(([id]) => !$(`#${id}`).hidden)
                                     .map(([at, title]) => link({at}, title)));
  oneStop($('#contents'));
  view.load(scene);
  chart.draw();
}

/** Lights up the slices of the name that was chosen, or else of those that pass the filter. */
function light() {
  const name = litName(), key = name && nameKey(name), passes = filterTest();
  view.lit = !key && (!passes || soughtTask()) ? null : Uint8Array.from(
      labels, label => Number(key ? label.key === key : label.kind !== null && passes?.(fullName(label))));
  $('#matches').textContent = view.lit ? counted(view.scene.countOf(view.lit), 'slice')
                                       : soughtTask() ? 'Enter selects it' : '';
  for (const node of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('button.key')))
    node.setAttribute('aria-pressed', `${node.dataset.key === key}`);
  view.redraw();
}

/** A filter such as "task 7" is a task to find. */
function soughtTask() {
  const [, id] = /^\s*task\s*(\d{1,20})\s*$/i.exec(address.get('filter') ?? '') ?? [];
  return id && view.scene.graphs.some(graph => graph.find(id) >= 0) ? id : null;
}

/**
 * The task that the filter names, or else the lit slice that comes after the selected one, or before.
 * @param {number} way
 */
function findNext(way) {
  const {scene, selected, lit} = view, task = soughtTask();
  if (task || !lit)
    return task ? scene.find(`task:${task}`) : null;
  const places = new Map(scene.slices.map((track, place) => [track, place]));
  /** @type {(track: Slices, index: number) => boolean} */
  const isBeyond = (track, index) => !selected || way * (
      track.start[index] - startOf(selected) ||
      (places.get(track) ?? 0) - (places.get(selected.track) ?? 0) || index - selected.index) > 0;
  return scene.best(lit, (track, index) => isBeyond(track, index) ? -way * track.start[index] : -Infinity) ??
      scene.best(lit, (track, index) => -way * track.start[index]);
}

/** @param {string} id */
function focusSection(id) {
  const section = [...document.querySelectorAll('section')].find(each => each.id === id && !each.hidden);
  if (!section)
    return;
  section.tabIndex = -1;
  section.focus({preventScroll: true});
  section.scrollIntoView({block: id === 'run' || id === 'timeline' ? 'nearest' : 'start'});
}

/** @param {boolean} followed whether a link led here, so that focus must go with it */
function showAddress(followed) {
  const key = askedKey(), walking = document.activeElement?.closest('#step-back, #step-on')?.id;
  const [from, to] = ['from', 'to'].map(part => parseFloat(address.get(part) ?? ''));
  const wanted = address.get('select'), at = address.get('at'), name = litName();
  if (key !== view.scene.key)
    showScene(new Scene(runsByKey.get(key) ?? null, events));
  address.note({run: picker.hidden ? null : key, at: null});
  if (filterBox.value !== (address.get('filter') ?? '')) {
    filterBox.value = address.get('filter') ?? '';
    filterTables();
  }
  light();
  const {scene} = view, slice = wanted === 'longest' ? name && scene.longest(name) : scene.find(wanted ?? '');
  select(slice);
  if (from < to)
    view.show(scene.from + from, scene.from + to);
  else if (followed && slice)
    view.reveal(slice, SMALL_SLICE);
  else
    view.showAll();
  if (slice)
    view.scrollTo(slice);
  if (followed && slice && !at) {
    view.scroller.scrollIntoView({block: 'nearest'});
    (walking && $(`#${walking}`) || view.canvas).focus({preventScroll: true});
  } else if (followed) {
    focusSection(at ?? (wanted ? 'run' : ''));
  }
}

/** The command that writes what is in view as a Perfetto trace. */
function showExport() {
  const {scene} = view, from = clamp(view.from, 0, report.length_ns);
  const whole = view.span >= view.wholeSpan, own = scene.run && !scene.hasEvents;
  $('#command').replaceChildren(
      note('This command writes the view as a trace for ui.perfetto.dev:'),
      command(['profring', 'export', ...fileWords(), ...scene.run && own ? ['--run', scene.run.id] : [],
               ...whole && own ? [] : ['--from', `${from}ns`, '--to', `${Math.max(view.to, from) + 1}ns`],
               '-o', 'view.pftrace']));
}

function listenToPage() {
  picker.onchange = () => address.follow({run: picker.value}, false);
  watchFilter(() => {
    if (litName()) {
      address.note({kind: null, name: null, category: null}, true);
      showPanel();
    }
    filterTables();
    light();
  });
  filterBox.onkeydown = event => {
    if (event.key !== 'Enter')
      return;
    moveTo(findNext(event.shiftKey ? -1 : 1), SMALL_SLICE);
    view.scroller.scrollIntoView({block: 'nearest'});
  };
  addEventListener('keydown', event => {
    if (event.key !== '/' || event.target === filterBox)
      return;
    event.preventDefault();
    filterBox.select();
  });
  $('#export').onclick = () => {
    $('#command').hidden = !$('#command').hidden;
    $('#export').setAttribute('aria-expanded', `${!$('#command').hidden}`);
    showExport();
  };
  view.onMove = () => $('#command').hidden || showExport();
  const redraw = () => {
    view.measure();
    chart.draw();
  };
  addEventListener('resize', redraw);
  // A scroll bar that comes or goes is no resize of the window.
  new ResizeObserver(() => view.width !== view.canvas.clientWidth && redraw()).observe(view.scroller);
  matchMedia('(prefers-color-scheme: dark)').onchange = redraw;
  address.watch(showAddress);
}

showVerdict();
showUnfinished();
showRuns();
showNames();
showInstants();
showStages();
showLosses();
showStreams();
showScene(view.scene);
listenToTimeline();
listenToPage();
// Only a new visit goes to what the address selects. Otherwise the browser knows the place.
showAddress(/** @type {PerformanceNavigationTiming | undefined} */ (
    performance.getEntriesByType('navigation')[0])?.type === 'navigate');
