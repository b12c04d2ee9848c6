// SPDX-License-Identifier: MIT
// The sections that are about one run: what the collectors found.

/** @type {(task: {task: Id, function: string}) => Child} */
const taskLink = task => link({run: view.scene.key, select: `task:${task.task}`},
                              named(task.function), `, task ${task.task}`);

/** @param {{name: string}} item */
const functionName = ({name}) => ({kind: 'task', name, category: null});

/**
 * @param {RunAnalyses} analyses
 * @returns {Generator<Child[]>}
 */
function* findings({timeline, args, scopes}) {
  for (const {what, first} of [{what: 'NaN', first: args?.first_nan}, {what: 'infinity', first: args?.first_infinity}])
    if (first)
      yield ['unknown', `The first ${what} is ${first.moment} `, taskLink(first),
             `, in argument ${first.arg} at [${first.index.join(', ')}].` +
             (first.inputs_finite ? ' Its inputs were finite.' : '')];
  for (const task of timeline?.slow_tasks.slice(0, 2) ?? [])
    yield ['', 'Slow: ', taskLink(task),
           `, took ${duration(task.execution_ns)}, where the median is ${duration(task.median_ns)}.`];
  for (const resource of scopes?.resources.filter(each => each.exhausted) ?? [])
    yield ['', 'Exhausted: ', named(resource.name), `, at ${count(resource.peak)} of ` +
           `${count(resource.capacity)}, in `, placeOf(resource.scope), '.'];
  if (timeline && !known(timeline.tasks))
    yield ['lossy', "None of its tasks' records is here."];
  else if (timeline?.tasks)
    yield ['', `${counted(timeline.tasks, 'task')} in ${duration(timeline.span_ns)}. Share of time ` +
           `with a core idle and work ready: ${percent(timeline.idle_while_ready_share)}.`];
  if (timeline?.untimed)
    yield ['lossy', `Tasks whose times cannot be trusted: ${count(timeline.untimed)}.`];
  if (args?.tensors && (args.cut || args.missing || args.metadata_only || args.partial || !args.not_finite))
    yield ['', `Tensors saved: ${count(args.tensors)}; ` +
           (args.metadata_only ? `${count(args.metadata_only)} as metadata only, ` : '') +
           `${count(args.cut)} cut short, ` +
           `${count(args.missing)} with a piece missing${args.partial ? '; more may be lost' : ''}.` +
           (args.not_finite ? '' : ' No NaN or infinity in what was saved.')];
}

/**
 * With no tasks to judge by, the names whose longest slices in the run are longest.
 * @param {Scene} scene
 * @returns {Generator<Child[]>}
 */
function* longestSlices(scene) {
  const wanted = Uint8Array.from(labels, label => Number(label.kind !== null && !scene.analyses.timeline));
  for (let listed = 0; listed < 3; listed++) {
    const slice = scene.best(wanted, ({start, end, about}, i) =>
        about.stream === scene.run?.stream && start[i] >= scene.from && end[i] - start[i] || -Infinity);
    if (!slice)
      return;
    yield ['', 'The longest ', sliceLink(slice), ` is on ${brief(slice.track.about.name)}: ${lengthText(slice)}.`];
    labels.forEach((label, i) => wanted[i] &= Number(label.key !== labelOf(slice).key));
  }
}

/** @param {Scene} scene */
function showRun(scene) {
  const {run, analyses, graphs} = scene;
  if (!run) {
    fill('run');
    return;
  }
  const pageCommand = (/** @type {string[]} */ ...more) =>
      command(['profring', 'report', ...fileWords(), '--run', run.id, ...more, '--html', `run-${run.id}.html`]);
  const tooLarge = analyses.timeline?.tasks && !graphs.length;
  $('#run h2').replaceChildren(`Run ${run.name}: `, element('span', run.verdict, run.verdict), element(
      'span', 'note', ...[known(run.time) && run.timeText, `${counted(run.delivered, 'record')} delivered`,
                          run.verdict !== 'complete' && `lost: ${runLoss(run)}`,
                          run.waited && `producers waited ${duration(run.waited)}`]
                             .map(part => part && ` · ${part}`)));
  fill('run',
       mainStreams.length > 1 && note(streamName(run.stream)),
       analyses.bound && element('p', analyses.bound.by === 'profiler' ? 'lead lossy' : 'lead',
                                 separated(analyses.bound.text)),
       findingList([...findings(analyses), ...longestSlices(scene)]),
       ...run.detail ? [] : [note('Its records are not in this page. This command makes a page of them:'),
                             pageCommand()],
       ...!tooLarge ? [] : [note('It has too many records to draw. This command makes a page of a part:'),
                            pageCommand('--from', `${Math.max(run.detail?.from ?? 0, 0)}ns`, '--to',
                                        `${Math.round((run.detail?.from ?? 0) + (run.time ?? 0) / 20)}ns`)]);
  $('#run').hidden = false;
}

/**
 * The bar stands for the run, so that what the path does not account for shows as that.
 * @type {(path: NonNullable<NonNullable<RunAnalyses['deps']>['critical_path']>, span: number) => Child[]}
 */
function pathSplit(path, span) {
  const parts = [{what: 'computing', ns: path.compute_ns, colour: 'var(--complete)'},
                 {what: 'waiting for data', ns: path.data_wait_ns, colour: 'var(--accent)'},
                 {what: 'waiting for a core', ns: path.core_wait_ns, colour: 'var(--lossy)'}];
  const whole = path.partial ? Math.max(span, path.length_ns) : path.length_ns;
  const rest = parts.reduce((left, {ns}) => left - (ns ?? 0), whole);
  const keys = parts.map(({what, ns, colour}) => element(
      'span', 'key', swatch(colour), known(ns) ? `${duration(ns)} ${what}` : `${what}: unknown`));
  return [
    element('div', 'split',
            ...parts.map(({ns, colour}) => styled(element('div', ''), {flex: ns ?? 0, background: colour})),
            path.partial && styled(element('div', ''), {flex: rest, minWidth: '8%', background: 'var(--hatch)'})),
    element('div', 'keys', ...keys, path.partial && element(
        'span', 'key', swatch('var(--hatch)'), rest ? `${duration(rest)} not accounted for` : 'steps may be missing')),
  ];
}

/** @param {Scene} scene */
function showPath(scene) {
  const {deps, timeline, bound} = scene.analyses, path = deps?.critical_path;
  const steps = scene.graphs[0]?.steps ?? [];
  if (!path) {
    fill('path');
    return;
  }
  const title = (/** @type {number} */ at) => {
    const slice = steps[at]?.slice;
    return slice ? scene.title(slice) : '';
  };
  const stepLink = (/** @type {number} */ at, text = title(at)) => {
    const slice = steps[at]?.slice;
    return slice && link({run: scene.key, select: scene.nameOf(slice)}, element('span', 'name', text));
  };
  fill('path', partial(path),
       note(`${counted(path.tasks, 'task')} in ${duration(path.length_ns)}, of a graph with ` +
            `${known(deps.edges) ? counted(deps.edges, 'edge') : 'an unknown number of edges'}`,
            deps.edges_from && ', recorded in ', deps.edges_from && runLink(runOf(deps.edges_from)), '. ',
            path.unsubmitted_ns && `Of the wait for data, ${duration(path.unsubmitted_ns)} was for submission. `,
            stepLink(0, 'Walk it from the start')),
       ...pathSplit(path, timeline?.span_ns ?? 0),
       bound?.by && note(separated(bound.text)),
       table('path', steps.map((_, at) => at), [
         texts('task', title, at => stepLink(at)),
         numbers('step', at => at + 1),
         durations('for data', at => steps[at].data),
         durations('for a core', at => steps[at].core),
         durations('computing', at => steps[at].compute),
         texts('after', at => title(at - 1), at => element('span', 'name', title(at - 1))),
         texts('on', at => steps[at].slice?.track.about.name ?? ''),
       ], title));
}

/** @param {Slice | null} slice */
function markStep(slice) {
  tables.get('path')?.mark(view.scene.graphs[0]?.steps.findIndex(
      step => step.slice?.track === slice?.track && step.slice?.index === slice?.index));
}

/** @param {RunAnalyses} analyses */
function showFunctions({timeline}) {
  const rows = table('functions', timeline?.functions.map(item => ({...item, ...functionName(item)})), [
    nameColumn('function'),
    numbers('tasks', item => item.tasks),
    durations('total', item => item.total_ns),
    durations('p50', item => item.execution?.p50_ns),
    durations('p99', item => item.execution?.p99_ns),
    {title: 'longest', sort: item => item.execution?.max_ns, cell: item => link(
        {run: view.scene.key, ...functionName(item), select: 'longest'}, duration(item.execution?.max_ns))},
    durations('latency', item => item.latency?.p50_ns),
    durations('wait', item => item.wait?.p50_ns),
  ], fullName);
  fill('functions', ...!rows ? [] : [partial(timeline), rows, note(
      'Latency is from dispatch to finish, and wait from ready to start. Both are medians.')]);
  fill('core-types', table('core-types', timeline?.core_types, [
    texts('type', type => type.name),
    numbers('cores', type => type.cores),
    numbers('tasks', type => type.tasks),
    numbers('busy', type => type.busy_share, percent),
    numbers('one idle and their work ready', type => type.idle_while_ready_share, percent),
  ]));
}

/** @param {RunAnalyses} analyses */
function showCounters({pmu}) {
  const rows = pmu?.functions.flatMap(
      item => [{...item.cycles, name: 'cycles'}, ...item.counters]
          .filter((counter, i) => i || known(counter.per_task))
          .map(counter => ({...counter, counter: counter.name, ...functionName(item)})));
  fill('counters', partial(pmu), table('counters', rows, [
    nameColumn('function'),
    texts('counter', row => row.counter),
    numbers('total', row => row.total),
    numbers('per task', row => row.per_task),
    numbers('per cycle', row => row.per_cycle, ratio => known(ratio) ? count(ratio) : '–'),
  ], row => `${row.name}\n${row.counter}`));
}

/** @param {RunAnalyses} analyses */
function showScopes({scopes}) {
  const peaks = scopes?.resources.flatMap(resource => resource.peaks.map(peak => ({...peak, name: resource.name})));
  fill('scopes', partial(scopes),
       table('scopes', scopes?.scopes.map(scope => ({...scope, kind: 'scopes', category: null})), [
         nameColumn('scope'),
         numbers('count', scope => scope.count),
         numbers('unfinished', scope => scope.unfinished),
         durations('total', scope => scope.total_ns),
         texts('place', scope => `${scope.file}:${scope.line}`, scope => Object.assign(
             named(`${scope.file.replace(/.*\//, '')}:${scope.line}`), {title: scope.file})),
       ], fullName),
       table('peaks', peaks, [
         texts('resource', peak => peak.name),
         {title: 'peak', sort: peak => peak.peak,
          cell: peak => element('span', peak.exhausted ? 'unknown' : '', count(peak.peak))},
         numbers('capacity', peak => peak.capacity),
         texts('in scope', peak => peak.scope?.name ?? 'no known scope'),
       ], peak => peak.name));
}

/** @type {[keyof RunAnalyses, string][]} */
const COLLECTORS = [['timeline', "Cores' lanes and functions"], ['deps', 'The critical path'],
                    ['pmu', 'Hardware counters'], ['args', 'The search for NaNs'],
                    ['scopes', 'Scopes and resources']];

/** @param {Scene} scene */
function showAbsent({run, analyses, graphs}) {
  /** @type {(what: string, how: string) => Child[]} */
  const line = (what, how) => ['note', `${what}: `, element('code', '', `profring record ${how}`)];
  const lacking = run ? run.detail ? COLLECTORS.filter(([key]) => !analyses[key]) : []
                      : graphs.length ? [] : COLLECTORS;
  fill('absent', findingList([
    ...lacking.map(([key, what]) => line(what, `--collect ${key === 'deps' ? 'timeline,deps' : key}`)),
    ...analyses.deps && !analyses.timeline ? [line('The critical path', '--collect timeline,deps')] : [],
    ...Object.keys(report.stages).length ? [] : [line("Where a buffer's time goes", '--stages')],
  ]));
}

/** @param {Scene} scene */
function showAnalyses(scene) {
  showRun(scene);
  showPath(scene);
  showFunctions(scene.analyses);
  showCounters(scene.analyses);
  showScopes(scene.analyses);
  showAbsent(scene);
  for (const id of ['path', 'functions', 'core-types', 'counters', 'scopes']) {
    const heading = $(`#${id} h2`);
    heading.replaceChildren(heading.firstChild ?? '', element('span', 'note', `, in run ${scene.run?.name}`));
  }
}
