// SPDX-License-Identifier: MIT
// Fills in the sections of page.html from the report's JSON.

const report = data('report');
const view = new View([$('#lanes'), $('#levels')]);
let offset = 0; // of the report's times, on the view's axis

const partial = analysis =>
    analysis?.partial && element('p', 'lossy', 'Partial: records may be missing.');
const place = scope =>
    scope ? element('span', '', named(scope.name), ` (${scope.file}:${scope.line})`) : 'no known scope';

function runName(run) {
  return report.streams.length > 1 && run.stream_index ? `${run.run} of stream ${run.stream_index}`
                                                 : `${run.run}`;
}

function taskLink(task, length) {
  const link = element('a', '', named(task.function), `, task ${task.task}`);
  link.href = '#timeline';
  link.onclick = event => {
    event.preventDefault();
    view.show(offset + task.start_ns - length, offset + task.start_ns + 2 * length);
    $('#timeline').scrollIntoView({block: 'nearest'});
  };
  return link;
}

function showVerdict() {
  $('#verdict').className = report.verdict;
  $('#verdict h1').textContent =
      `${report.verdict[0].toUpperCase()}${report.verdict.slice(1)}: ${report.headline}`;
  $('#verdict p').textContent = report.streams.filter(stream => !stream.auxiliary).slice(0, 8).map(
      stream => [stream.program, stream.host, stream.device, stream.link && `${stream.link} link`,
                 stream.wait && `woken by ${stream.wait}`].filter(Boolean).join(' · ')).join('; ');
  document.title = `${report.verdict}: profring report`;
}

function* findings({timeline, args, scopes}) {
  for (const [what, first] of [['NaN', args?.first_nan], ['infinity', args?.first_infinity]])
    if (first)
      yield ['unknown', `The first ${what} is ${first.moment} `, named(first.function), ', task ' +
             `${first.task}, in argument ${first.arg} at [${first.index.join(', ')}].` +
             (first.inputs_finite ? ' Its inputs were finite.' : '')];
  for (const task of timeline?.slow_tasks.slice(0, 2) ?? [])
    yield ['', 'Slow: ', taskLink(task, task.execution_ns),
           `, took ${duration(task.execution_ns)}, where the median is ${duration(task.median_ns)}.`];
  for (const resource of scopes?.resources.filter(resource => resource.exhausted) ?? [])
    yield ['', 'Exhausted: ', named(resource.name), `, at ${count(resource.peak)} of ` +
           `${count(resource.capacity)}, in `, place(resource.scope), '.'];
  if (timeline)
    yield ['', `${count(timeline.tasks)} tasks in ${duration(timeline.span_ns)}. Share of time ` +
           `with a core idle and work ready: ${percent(timeline.idle_while_ready_share)}.`];
  if (timeline?.untimed)
    yield ['lossy', `Tasks whose times cannot be trusted: ${count(timeline.untimed)}.`];
  if (args && (args.cut || args.missing || args.metadata_only || args.partial || !args.not_finite))
    yield ['', `${count(args.tensors)} tensors saved, ` +
           (args.metadata_only ? `${count(args.metadata_only)} as metadata only, ` : '') +
           `${count(args.cut)} cut short, ` +
           `${count(args.missing)} with a piece missing${args.partial ? '; more may be lost' : ''}.` +
           (args.not_finite ? '' : ' No NaN or infinity in what was saved.')];
}

function showTracks(index, {timeline, deps}) {
  const run = data(`run-${index}`) ?? {offset: 0, tracks: []};
  const lanes = run.tracks.filter(track => track.about.type !== 'levels')
                    .map(track => new Slices(track));
  const levels = run.tracks.filter(track => track.about.type === 'levels')
                     .map(track => new Levels(track));
  lanes.filter(lane => lane.type === 'tasks').forEach((lane, core) => {
    if (known(timeline?.cores[core].busy_share))
      lane.name += `, ${percent(timeline.cores[core].busy_share)} busy`;
  });
  offset = run.offset;
  $('#timeline').hidden = !lanes.length;
  $('#resources').hidden = !levels.length;
  $('#legend').replaceChildren(
      ...timeline?.functions.slice(0, PALETTE.length).map(item => key(item.name)) ?? [],
      deps?.critical_path ? key('critical path', 'var(--unknown)') : '',
      'Scroll or press + and − to zoom; drag or use the arrow keys to move.');
  view.load(lanes, levels);
}

function showPath(deps) {
  const path = deps?.critical_path;
  if (!path) {
    fill('path', deps && note('The critical path needs the timeline\'s records.'));
    return;
  }
  const parts = [['computing', path.compute_ns, 'var(--complete)'],
                 ['waiting for data', path.data_wait_ns, 'var(--accent)'],
                 ['waiting for a core', path.core_wait_ns, 'var(--lossy)']];
  fill('path', partial(path),
       note(`${count(path.tasks)} tasks in ${duration(path.length_ns)}, of a graph with ` +
            `${count(deps.edges)} edges` +
            (deps.edges_from ? `, recorded in run ${runName(deps.edges_from)}.` : '.') + (!path.unsubmitted_ns ? '' :
            ` Of the wait for data, ${duration(path.unsubmitted_ns)} was for submission.`)),
       element('div', 'split', ...parts.map(
           ([, ns, colour]) => styled(element('div'), {flex: ns, background: colour}))),
       element('p', '', ...parts.map(([what, ns, colour]) => key(`${duration(ns)} ${what}`, colour))),
       table([...path.steps].sort((a, b) => b.length_ns - a.length_ns), [
         ['longest steps', step => taskLink(step, step.compute_ns), 'text'],
         ['core', step => step.core],
         ['for data', step => duration(step.data_wait_ns)],
         ['for a core', step => duration(step.core_wait_ns)],
         ['computing', step => duration(step.compute_ns)],
       ]));
}

function showFunctions(timeline) {
  fill('functions', partial(timeline), timeline?.functions.length && table(timeline.functions, [
    ['function', item => key(item.name), 'text'],
    ['tasks', item => count(item.tasks)],
    ['total', item => duration(item.total_ns)],
    ['p50', item => duration(item.execution?.p50_ns)],
    ['max', item => duration(item.execution?.max_ns)],
    ['latency', item => duration(item.latency?.p50_ns)],
    ['wait', item => duration(item.wait?.p50_ns)],
  ]), timeline?.functions.length &&
      note('Latency is from dispatch to finish, and wait from ready to start. Both are medians.'));
}

function showCoreTypes(timeline) {
  fill('core-types', timeline?.core_types.length && table(timeline.core_types, [
    ['type', type => named(type.name), 'text'],
    ['cores', type => count(type.cores)],
    ['tasks', type => count(type.tasks)],
    ['busy', type => percent(type.busy_share)],
    ['one idle and their work ready', type => percent(type.idle_while_ready_share)],
  ]));
}

function showCounters(pmu) {
  const rows = pmu?.functions.flatMap(
      item => [{...item.cycles, name: 'cycles'}, ...item.counters]
          .filter((counter, i) => i || known(counter.per_task))
          .map(counter => ({...counter, owner: item.name}))) ?? [];
  fill('counters', partial(pmu), rows.length && table(rows, [
    ['function', row => key(row.owner), 'text'],
    ['counter', row => named(row.name), 'text'],
    ['total', row => count(row.total)],
    ['per task', row => count(row.per_task)],
    ['per cycle', row => known(row.per_cycle) ? count(row.per_cycle) : '–'],
  ]));
}

function showScopes(scopes) {
  const peaks = scopes?.resources.flatMap(
      resource => resource.peaks.map(peak => ({...peak, name: resource.name}))) ?? [];
  fill('scopes', partial(scopes), scopes?.scopes.length && table(scopes.scopes, [
    ['scope', place, 'text'],
    ['count', scope => count(scope.count)],
    ['unfinished', scope => count(scope.unfinished)],
    ['total', scope => duration(scope.total_ns)],
  ]), peaks.length && table(peaks, [
    ['resource', peak => named(peak.name), 'text'],
    ['in scope', peak => place(peak.scope), 'text'],
    ['peak', peak => element('span', peak.exhausted && 'unknown', count(peak.peak))],
    ['capacity', peak => count(peak.capacity)],
  ]));
}

function* findingsAcross({lagging, run_time: time, outliers, streams}) {
  const more = (all, what) => all > 3 ? [['note', `${count(all - 3)} more ${what}.`]] : [];
  for (const lag of lagging.slice(0, 3)) {
    const {program, pid, host, device} = streams[lag.stream_index];
    yield ['lossy', `Stream ${lag.stream_index} (${program}, pid ${pid} on ${host}, device ` +
           `${device}) takes ${percent(lag.ratio - 1)} longer in `, fullName(lag),
           `: ${duration(lag.self_ns)}, against ${duration(lag.others_ns)} in the others.`];
  }
  yield* more(lagging.length, 'lags are in report --json');
  if (!(time?.runs > 1))
    return;
  yield ['', `Time of a run: ${['min', 'p50', 'p90', 'p99', 'max'].map(
      what => `${what} ${duration(time[`${what}_ns`])}`).join(', ')}.`];
  if (time.drift?.beyond_noise)
    yield ['lossy', `Drift: the median is ${duration(time.drift.first_ns)} in the first fifth ` +
           `of the runs, and ${duration(time.drift.last_ns)} in the last.`];
  for (const run of outliers.slice(0, 3))
    yield ['', `Outlier: run ${runName(run)} took ${duration(run.time_ns)}, ` +
           `${count(run.ratio)} times the median`, ...run.names.flatMap(
               (name, i) => [i ? ', ' : '; ', fullName(name), ` +${duration(name.excess_ns)}`]), '.'];
  yield* more(time.outliers, 'runs are outliers');
}

function showNames() {
  const across = [...findingsAcross(report)].map(parts => element('li', ...parts));
  fill('names', partial(report.summary.find(item => item.partial) ?? report.spans),
       across.length && element('ul', '', ...across),
       report.summary.length && table(report.summary, [
         ['name', fullName, 'text'],
         ['kind', item => item.kind, 'text'],
         ['count', item => count(item.count)],
         ['total', item => duration(item.total_ns)],
         ['self', item => duration(item.self_ns)],
         ['p50', item => duration(item.p50_ns)],
         ['p99', item => duration(item.p99_ns)],
         ['max', item => duration(item.max_ns)],
         ...report.gpu ? [["of the warps' time",
                           item => 'warp_share' in item ? percent(item.warp_share) : '']] : [],
       ]), ...report.warnings.map(note));
}

/** What each thread and core was inside, in a dump or a salvage. */
function showUnfinished() {
  const streams = new Set(report.unfinished.map(run => run.stream_index));
  const inside = [
    ...report.unfinished.flatMap(run => run.inside.map(scope => ({...scope, what: place(scope)}))),
    ...(report.spans?.open ?? []).filter(span => streams.has(span.stream_index)).map(span => (
        {...span, thread: `thread ${span.thread} (${span.thread_name ?? 'unknown'})`,
         what: named(span.name)})),
  ];
  const last = report.unfinished.flatMap(run => run.last_records);
  const warps = report.gpu?.open ?? [];
  fill('unfinished', ...report.unfinished.slice(0, 8).map(run => element(
      'p', 'unknown', `Run ${runName(run)}, after at least ${duration(run.at_least_ns)}.`)),
       inside.length && table(inside, [
         ['who', item => item.thread, 'text'],
         ['was inside', item => item.what, 'text'],
         ['for at least', item => duration(item.at_least_ns)],
       ]), warps.length && table(warps, [
         ['warps', group => count(group.warps)],
         ['last seen inside', group => named(
             `${group.kernel}: ${group.outer_unknown ? '... > ' : ''}${group.spans.join(' > ')}`), 'text'],
         ['entered, before the end', group => duration(group.least_age_ns)],
         ['the first', ({first: [warp]}) => `block ${warp.block}, warp ${warp.warp}`, 'text'],
       ]), last.length && table(last, [
         ['who', item => item.core, 'text'],
         ['last recorded', item => named(item.name ? `${item.kind} ${item.name}` : item.kind), 'text'],
         ['before the end', item => duration(item.age_ns)],
       ]));
}

function showRun(index) {
  const run = report.runs[index] ?? {};
  $('#findings').replaceChildren(...[...findings(run)].map(parts => element('li', ...parts)));
  showTracks(index, run);
  showPath(run.deps);
  showFunctions(run.timeline);
  showCoreTypes(run.timeline);
  showCounters(run.pmu);
  showScopes(run.scopes);
}

/** Opens on the unfinished run, or the first with a NaN, or else on the longest. */
function showRuns() {
  const [open] = report.unfinished;
  const isOpen = run => run.serial === open?.serial && run.stream_index === open.stream_index;
  const weight = run => isOpen(run)          ? Infinity
                        : run.args?.first_nan ? Number.MAX_VALUE
                                              : run.timeline?.span_ns ?? 0;
  let chosen = -1;
  report.runs.forEach((run, index) => {
    if (!['timeline', 'pmu', 'deps', 'args', 'scopes'].some(collector => run[collector]))
      return;
    $('#pick').add(new Option(`${runName(run)}: ${run.verdict}`, index));
    if (chosen < 0 || weight(run) > weight(report.runs[chosen]))
      chosen = index;
  });
  $('#run').hidden = chosen < 0;
  $('#pick').value = chosen;
  $('#pick').onchange = event => showRun(Number(event.target.value));
  showRun(chosen);
}

function histogram(name, stage, limits) {
  const counts = new Map(stage.histogram.map(bar => [bar.under_ns, bar.count]));
  const most = Math.max(...counts.values());
  return element(
      'div', '', element('h3', '', name),
      note(`${count(stage.count)} · p50 ${duration(stage.p50_ns)} · p99 ${duration(stage.p99_ns)}`),
      element('div', 'bars', ...limits.map(limit => {
        const here = counts.get(limit) ?? 0;
        const bar = styled(element('div'), {height: `${here && Math.max(100 * here / most, 4)}%`});
        bar.title = `${count(here)} under ${duration(limit)}`;
        return bar;
      })),
      element('div', 'ends note', element('span', '', duration(limits[0] / 2)),
              element('span', '', duration(limits.at(-1)))));
}

/** The histograms share one axis, on which each bar doubles the time. */
function showStages() {
  const stages = Object.entries(data('stages')), limits = [];
  const used = stages.flatMap(([, stage]) => stage.histogram.map(bar => bar.under_ns));
  for (let limit = Math.max(Math.min(...used), 1); limit <= Math.max(...used); limit *= 2)
    limits.push(limit);
  fill('stages', stages.length ? element('div', 'histograms',
                                         ...stages.map(stage => histogram(...stage, limits)))
                               : note('Not recorded. "profring record --stages" saves it.'));
}

function lossOf(run) {
  const causes = Object.entries(run.lost);
  const parts = causes.filter(([, records]) => records)
                    .map(([cause, records]) => `${count(records)} ${cause}`);
  if (causes.some(([, records]) => !known(records)))
    parts.push(parts.length ? 'the rest unknown' : 'unknown');
  if (run.failed_queues?.length)
    parts.push(`queue${run.failed_queues.length > 1 ? 's' : ''} ${run.failed_queues.join(' ')} failed`);
  return parts.join(', ') || 'none';
}

function showLosses() {
  const troubled = report.runs.filter(run => run.verdict !== 'complete');
  const unattributed = report.unattributed_buffers;
  fill('losses',
       report.losses.length && table(report.losses, [
         ['kind', loss => loss.kind, 'text'],
         ['cause', loss => loss.cause, 'text'],
         ['records', loss => count(loss.records)],
         ['what to change', loss => loss.advice, 'text'],
       ]),
       report.flaws.length && table(report.flaws, [
         ['skipped in', flaw => flaw.file, 'text'],
         ['as', flaw => flaw.type, 'text'],
         ['offset', flaw => count(flaw.offset)],
         ['bytes', flaw => count(flaw.size)],
       ]),
       ...report.spent_budgets.map(spent => note(
           `The budget of kind ${spent.kind} first ran out in run ${runName(spent)}` +
           (known(spent.after_ns) ? `, in a wait that began ${duration(spent.after_ns)} into it.` : '.'))),
       unattributed !== 0 && note(`Buffers of no known run: ${count(unattributed)}.`),
       table([...troubled, ...report.runs.filter(run => run.verdict === 'complete')], [
         ['run', runName, 'text'],
         ['verdict', run => element('span', run.verdict, run.verdict), 'text'],
         ['produced', run => count(run.produced)],
         ['delivered', run => count(run.delivered)],
         ['lost', lossOf, 'text'],
       ]));
}

showVerdict();
showUnfinished();
showNames();
showRuns();
showStages();
showLosses();
$('#zoom-in').onclick = () => view.zoom(2);
$('#zoom-out').onclick = () => view.zoom(0.5);
$('#zoom-reset').onclick = () => view.show(0, view.last);
