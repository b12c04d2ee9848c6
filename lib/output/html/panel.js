// SPDX-License-Identifier: MIT
// The panel beside the timeline: the selected slice, or else the name that is lit.

const MOST_LINKS = 50;
/** Pixels. A link zooms in on a slice that is narrower. */
const SMALL_SLICE = 3;

/** @param {Child[][]} pairs of a term and its value, which are left out if that is false */
const facts = pairs => element('dl', '', ...pairs.filter(([, value]) => value).flatMap(
    ([term, value]) => [element('dt', '', term), element('dd', '', value)]));

/**
 * @param {Slice} slice
 * @param {string} [text]
 * @returns {Child}
 */
function sliceLink(slice, text) {
  const {scene} = view, title = text ?? scene.title(slice);
  return scene.holds(slice) ? link({run: scene.key, select: scene.nameOf(slice)}, title)
                            : `${title}, outside this run`;
}

/** @type {(slice: Slice, way: 'inputs' | 'waiters', linked: ReturnType<Scene['linked']>) => Child[]} */
function linkedList(slice, way, {slices, absent}) {
  // A lost edge might have led to a later input.
  const isSure = view.scene.graphOf(slice)?.run.verdict === 'complete', all = slices.length + absent.length;
  /** @type {(other: Slice, place: number) => string} */
  const remark = (other, place) => {
    const gap = way === 'inputs' ? startOf(slice) - endOf(other) : startOf(other) - endOf(slice);
    if (gap < 0)
      return `, on ${brief(other.track.about.name)}`;
    return way === 'waiters' ? `, began ${duration(gap)} after`
        : `, ended ${duration(gap)} before${isSure && !place && !absent.length ? ' and held it up' : ''}`;
  };
  const items = [
    ...slices.slice(0, MOST_LINKS).map(
        (other, i) => element('li', '', sliceLink(other), element('span', 'note', remark(other, i)))),
    ...absent.slice(0, MOST_LINKS).map(task => element('li', 'lossy', `task ${task}, whose record is not here`)),
  ];
  const list = oneStop(element('ul', '', ...items));
  list.id = way;
  return !all ? [] : [element('h3', '', way === 'inputs' ? 'It waited for' : 'These waited for it'), list,
                      all > items.length && note(`And ${count(all - items.length)} more.`)];
}

/** @param {Slice} slice */
function stepFacts(slice) {
  const steps = slice.track.about.type === 'tasks' && view.scene.graphOf(slice)?.steps || [];
  const at = steps.findIndex(step => step.node === slice.track.node[slice.index]);
  if (at < 0)
    return [];
  const [before, after] = [steps[at - 1]?.slice, steps[at + 1]?.slice], step = steps[at];
  /** @type {(other: Slice | null | undefined, id: string, text: string) => Child} */
  const walk = (other, id, text) => other && Object.assign(
      link({run: view.scene.key, select: view.scene.nameOf(other)}, text), {id});
  return [
    element('h3', '', `Critical path: step ${count(at + 1)} of ${count(steps.length)}`),
    element('div', 'actions', walk(before, 'step-back', '← Previous step'), walk(after, 'step-on', 'Next step →')),
    facts([['after', before ? view.scene.title(before) : 'no known task'],
           ['for data', duration(step.data) +
               (step.unsubmitted ? `, ${duration(step.unsubmitted)} of it for submission` : '')],
           ['for a core', duration(step.core)]]),
  ];
}

/**
 * The bars of a name's histogram, of which four double the time, and their limits.
 * @param {number} index in the summary
 */
function nameBars(index) {
  /** @type {[number, number][]} */
  const pairs = report.histograms[index].map(([floor, records]) => [Number(floor), records]);
  const counts = new Map(pairs), floors = [];
  if (!pairs.length)
    return null;
  /** @param {number} floor */
  const next = floor => floor + 2 ** Math.max(Math.floor(Math.log2(floor)) - 2, 0);
  for (let floor = pairs[0][0]; floor <= pairs[pairs.length - 1][0] || floors.length < 8; floor = next(floor))
    floors.push(floor);
  return {node: bars(floors.map(floor => counts.get(floor) ?? 0)), floors, limit: next(floors[floors.length - 1])};
}

const summaryIndex = new Map(report.summary.map((item, index) => [nameKey(item), index]));

/** @type {(item: NameRow, text: string) => Child} */
function longestLink(item, text) {
  const run = item.longest && runOf(item.longest), {kind, name, category} = item;
  return run ? link({run: firstKey === 'all' ? 'all' : run.key, kind, name, category, select: 'longest'}, text) : text;
}

/**
 * @param {Name} name
 * @param {number} [ns] a duration to mark
 * @returns {Child[]}
 */
function nameFacts(name, ns) {
  const index = summaryIndex.get(nameKey(name)) ?? -1, item = report.summary[index];
  const histogram = item && nameBars(index);
  if (!histogram)
    return [];
  const {node, floors, limit} = histogram;
  if (known(ns))
    node.append(styled(element('div', 'here'),
                       {left: `${clamp(100 * (firstAbove(floors, ns) - 0.5) / floors.length, 0, 99)}%`}));
  return [element('h3', '', `All ${count(item.count)} of this name`), node, axisEnds(floors[0], limit),
          note(`p50 ${duration(item.p50_ns)} · p99 ${duration(item.p99_ns)} · `,
               longestLink(item, `longest ${duration(item.max_ns)}`))];
}

/** @param {Slice} slice */
function sliceFacts(slice) {
  const {scene} = view, {track, index} = slice, {type} = track.about, label = labelOf(slice);
  const node = track.node[index], graph = scene.graphOf(slice), start = startOf(slice);
  const extra = track.extra[index] >= 0 ? track.extra[index] : null;
  const other = graph && scene.slicesOf([node], start, type === 'tasks' ? 'submits' : 'tasks').get(node);
  const outer = type === 'scopes' || type === 'events' ? track.around(index) : -1;
  return facts([
    ['task', graph?.task(node)],
    ['run', !scene.run && graph?.run.name],
    ['kind', label.kind],
    ['track', track.about.name],
    ['stream', mainStreams.length > 1 && streamName(track.about.stream)],
    ['start', duration(start - scene.from, 1)],
    ['duration', lengthText(slice)],
    ['wait to start', type === 'tasks' && duration(extra)],
    ['tasks', type === 'phases' && count(extra)],
    ['place', label.place],
    [type === 'tasks' ? 'submitted' : 'ran',
     other && sliceLink(other, `at ${duration(startOf(other) - scene.from, 1)}`)],
    ['inside', outer >= 0 && sliceLink({track, index: outer})],
    ...track.fieldsOf(index).map(
        ([name, value]) => [name, type === 'loss' && name !== 'run' ? separated(value) : value || '""']),
  ]);
}

const HELP = [
  ['click, arrows', 'select a slice'], ['Enter', 'zoom to it'], ['[ and ]', 'walk the critical path'],
  ['Ctrl+wheel, + −', 'zoom'], ['drag, Shift+arrows', 'move'], ['0', 'show all'], ['/', 'find a name or a task'],
];

function showPanel() {
  const slice = view.selected, name = litName(), panel = $('#panel');
  view.arrows = {inputs: [], waiters: []};
  panel.className = slice ? 'full' : '';
  if (!slice) {
    panel.replaceChildren(...present(
        name ? [element('h3', '', swatch(colourOf(name)), fullName(name)), facts([['kind', name.kind]]),
                ...nameFacts(name)]
             : [element('h3', '', 'Nothing is selected'), facts(HELP)]));
    return;
  }
  const label = labelOf(slice), {track, index} = slice;
  const [inputs, waiters] = [view.scene.linked(slice, 'inputs'), view.scene.linked(slice, 'waiters')];
  const inSight = (/** @type {Slice} */ other) => view.scene.laneOf.has(other.track);
  view.arrows = {inputs: inputs.slices.filter(inSight), waiters: waiters.slices.filter(inSight)};
  panel.replaceChildren(...present([
    track.tone ? element('h3', track.tone, track.caption(index))
               : element('h3', '', swatch(label.colour), fullName(label)),
    sliceFacts(slice),
    track.about.type === 'tasks' && !view.scene.graphOf(slice)?.inputs.length &&
        note('The deps collector would tell what it waited for.'),
    ...stepFacts(slice), ...linkedList(slice, 'inputs', inputs), ...linkedList(slice, 'waiters', waiters),
    ...nameFacts(label, track.flags[index] & (OPEN | UNTIMED) ? undefined : endOf(slice) - startOf(slice)),
  ]));
}

/**
 * @param {Slice | null} slice
 * @param {boolean} [often] which lets the address follow later
 */
function select(slice, often) {
  const name = slice && view.scene.nameOf(slice);
  view.selected = slice;
  if (name !== address.get('select'))
    address.note({select: name}, often);
  showPanel();
  $('#panel').scrollTop = 0;
  markStep(slice);
  view.redraw();
}
