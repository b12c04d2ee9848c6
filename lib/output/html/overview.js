// SPDX-License-Identifier: MIT
// The sections that are about the whole capture.

/** @param {MaybePartial | null | undefined} analysis */
const partial = analysis => analysis?.partial && element('p', 'lossy', 'Partial: records may be missing.');

/** @param {Place | null} scope */
const placeOf = scope => !scope ? 'no known scope'
    : element('span', '', named(scope.name), element('span', 'note', ` ${scope.file}:${scope.line}`));

/** @param {Child[][]} items of a class and its content */
const findingList = items => items.length &&
    oneStop(element('ul', '', ...items.map(([tone, ...parts]) => element('li', `${tone}`, ...parts))));

/** @returns {Name | null} */
function litName() {
  const name = address.get('name');
  return known(name) ? {kind: address.get('kind'), name, category: address.get('category')} : null;
}

/**
 * A name with its colour, as a button that lights up its slices.
 * @param {Name} item
 */
function nameButton(item) {
  const {kind, name, category} = item, key = nameKey(item);
  const isLit = () => key === nameKey(litName() ?? {kind: '', name: '', category: ''});
  const node = button('key', () => {
    address.note(isLit() ? {kind: null, name: null, category: null} : {kind, name, category});
    light();
    select(null);
    if (isLit())
      $('#timeline').scrollIntoView({block: 'nearest'});
  }, swatch(colourOf(item)), named(fullName(item)));
  node.dataset.key = key;
  node.setAttribute('aria-pressed', `${isLit()}`);
  return node;
}

/** @type {(title: string) => Column<Name>} */
const nameColumn = title => texts(title, fullName, nameButton);

function showVerdict() {
  const cost = report.profiler_cost, costRun = cost && runOf(cost), worst = worstLoss();
  $('#verdict').className = report.verdict === 'complete' && cost?.felt ? 'lossy' : report.verdict;
  const slowed = cost?.felt ? `, ${report.verdict === 'complete' ? 'but' : 'and'} slowed by the profiler` : '';
  $('#verdict h1').textContent =
      `${report.verdict[0].toUpperCase()}${report.verdict.slice(1)}${slowed}: ${separated(report.headline)}`;
  document.title = `${report.verdict}: profring report`;
  fill('verdict',
       ...report.doubts.map(({text, advice, first}) => element(
           'p', '', `${separated(text)} ${advice} `, first && runLink(runOf(first), 'Show run '))),
       worst && element('p', '', `Lane ${worst.lane} of kind ${brief(worst.kind)} lost most: ` +
                        `${lostText(worst.lost)} in run ${runs[worst.run_index].name}. `,
                        bandLink('loss', runs[worst.run_index], worst, 'Show where')),
       report.verdict !== 'complete' && element('p', '', link({at: 'losses'}, 'Loss by run, kind and lane')),
       cost && element('p', cost.felt ? '' : 'note', `${separated(cost.text)} `, cost.felt && `${cost.advice} `,
                       costRun && bandLink('wait', costRun, cost, 'Show it')),
       mainStreams.length === 1 ? note(streamName(report.streams.indexOf(mainStreams[0])),
                                       mainStreams[0].device && ` · device ${mainStreams[0].device}`)
                                : note(link({at: 'streams'}, counted(mainStreams.length, 'stream')),
                                       ` in ${counted(report.files.length, 'file')}`));
}

/** @returns {Generator<Child[]>} */
function* findingsAcross() {
  const {lagging, run_time: time, outliers} = report;
  /** @type {(all: number, what: string) => Child[][]} */
  const more = (all, what) => all > 3 ? [['note', `${count(all - 3)} more ${what}.`]] : [];
  for (const lag of lagging.slice(0, 3))
    yield ['lossy', `Stream ${lag.stream_index}, ${streamName(lag.stream_index)}, takes ` +
           `${percent(lag.ratio - 1)} longer in `, named(fullName(lag)),
           `: ${duration(lag.self_ns)}, against ${duration(lag.others_ns)} in the others.`];
  yield* more(lagging.length, 'lags are in report --json');
  if (!time || time.runs < 2)
    return;
  yield ['', `Time of a run: min ${duration(time.min_ns)}, p50 ${duration(time.p50_ns)}, ` +
         `p90 ${duration(time.p90_ns)}, p99 ${duration(time.p99_ns)}, max ${duration(time.max_ns)}.`];
  if (time.drift?.beyond_noise)
    yield ['lossy', `Drift: the median is ${duration(time.drift.first_ns)} in the first fifth ` +
           `of the runs, and ${duration(time.drift.last_ns)} in the last.`];
  for (const run of outliers.slice(0, 3))
    yield ['', 'Outlier: ', runLink(runOf(run)), ` took ${duration(run.time_ns)}, ` +
           `${count(run.ratio)} times the median`, ...run.names.flatMap(
               (name, i) => [i ? ', ' : '; ', named(fullName(name)), ` +${duration(name.excess_ns)}`]), '.'];
  yield* more(time.outliers, 'runs are outliers');
}

function showRuns() {
  fill('runs', findingList([...findingsAcross()]), detailedRuns.length < chosenRuns.length && note(
      `This page has the records of ${count(detailedRuns.length)} of the ${count(chosenRuns.length)} runs, ` +
      'which are underlined: first those that stand out, and then others from all over. ' +
      'Pick any other for the command that makes its page.'));
  $('#runs').hidden = chosenRuns.length < 2;
}

function showNames() {
  /** @type {Column<NameRow>[]} */
  const warps = report.gpu ? [numbers("of the warps' time", item => item.warp_share,
                                      share => share === undefined ? '' : percent(share))] : [];
  $('#names h2').replaceChildren('Names', element('span', 'note', `, over ${counted(chosenRuns.length, 'run')}`));
  fill('names', partial(report.summary.find(item => item.partial) ?? report.spans), table('names', report.summary, [
    nameColumn('name'),
    numbers('count', item => item.count),
    durations('total', item => item.total_ns),
    durations('self', item => item.self_ns),
    durations('p50', item => item.p50_ns),
    durations('p99', item => item.p99_ns),
    {title: 'longest', sort: item => item.max_ns, cell: item => longestLink(item, duration(item.max_ns))},
    {title: 'durations', cell: item => {
      const histogram = nameBars(summaryIndex.get(nameKey(item)) ?? 0);
      return histogram && Object.assign(
          histogram.node, {title: `${duration(histogram.floors[0])} to ${duration(histogram.limit)}`});
    }},
    ...warps,
    texts('kind', item => item.kind ?? ''),
  ], fullName),
  report.names_left_out && note(`${counted(report.names_left_out, 'more name')} are in report --json.`),
  ...report.warnings.map(warning => note(warning.replace(/: \d+$/, separated))));
}

function showInstants() {
  const items = [report, report.spans].flatMap(part => part ? [...part.instants, ...part.counters] : []);
  /** @param {Count | undefined} value */
  const level = value => value === undefined ? '' : count(value);
  /** @type {Column<EventRow>[]} */
  const levels = [numbers('lowest', item => item.min, level), numbers('highest', item => item.max, level),
                  numbers('last', item => item.last, level)];
  fill('instants', partial(items.find(item => item.partial)), table('instants', items, [
    texts('name', fullName, item => 'last' in item ? named(fullName(item)) : nameButton(item)),
    numbers('count', item => item.count),
    ...items.some(item => 'last' in item) ? levels : [],
    texts('kind', item => item.kind ?? ''),
  ], fullName));
}

/** What each thread and core was inside, in a dump or a salvage. */
function showUnfinished() {
  const streams = new Set(report.unfinished.map(run => run.stream_index));
  const inside = [
    ...report.unfinished.flatMap(run => run.inside.map(scope => ({...scope, what: placeOf(scope)}))),
    ...(report.spans?.open ?? []).filter(span => streams.has(span.stream_index)).map(span => (
        {...span, thread: `thread ${span.thread} (${span.thread_name ?? 'unknown'})`, what: named(span.name)})),
  ];
  fill('unfinished', ...report.unfinished.slice(0, 8).map(run => element(
      'p', 'unknown', runLink(runOf(run), 'Run '),
      known(run.at_least_ns) ? `, after at least ${duration(run.at_least_ns)}.` : ', for a time that is not known.')),
  table('inside', inside, [
    texts('who', item => `${item.thread}`),
    texts('was inside', item => item.name, item => item.what),
    durations('for at least', item => item.at_least_ns),
  ]), table('warps', report.gpu?.open, [
    texts('warps last seen inside',
          group => `${group.kernel}: ${group.outer_unknown ? '... > ' : ''}${group.spans.join(' > ')}`),
    texts('the first', ({first: [warp]}) => `block ${warp.block}, warp ${warp.warp}`),
    numbers('warps', group => group.warps),
    durations('entered, before the end', group => group.least_age_ns),
  ]), table('last', report.unfinished.flatMap(run => run.last_records), [
    texts('who', item => item.core),
    texts('last recorded', item => item.name ? `${item.kind} ${item.name}` : item.kind),
    durations('before the end', item => item.age_ns),
  ]));
}

/** The histograms share one axis, on which each bar doubles the time. */
function showStages() {
  const stages = Object.entries(report.stages);
  const used = stages.flatMap(([, stage]) => stage.histogram.map(bar => bar.under_ns));
  /** @type {number[]} */
  const limits = [];
  for (let limit = Math.max(Math.min(...used), 1); limit <= Math.max(...used); limit *= 2)
    limits.push(limit);
  fill('stages', stages.length && element('div', 'histograms', ...stages.map(([name, stage]) => element(
      'div', '', element('h3', '', name),
      note(`${count(stage.count)} · p50 ${duration(stage.p50_ns)} · p99 ${duration(stage.p99_ns)}`),
      bars(limits.map(limit => stage.histogram.find(bar => bar.under_ns === limit)?.count ?? 0)),
      axisEnds(limits[0] / 2, limits[limits.length - 1])))));
}

/** @param {StreamAbout} stream */
const streamEnd = stream => present([
  stream.closed ? 'closed' : stream.salvaged ? 'salvaged' : 'has no end',
  stream.missing_runs && `${counted(stream.missing_runs, 'run')} missing`,
  stream.dropped_runs && `${counted(stream.dropped_runs, 'earlier run')} dropped`,
]).join(', ');

function showStreams() {
  const streams = report.streams.map((stream, index) => ({...stream, index})).filter(stream => !stream.auxiliary);
  fill('streams', table('streams', streams, [
    texts('stream', stream => `${stream.index}`),
    texts('program', stream => stream.program),
    texts('file', stream => stream.file),
    texts('process', stream => `pid ${stream.pid} on ${stream.host}`),
    texts('device', stream => stream.device),
    texts('link', stream => stream.link ?? 'unknown'),
    texts('woken by', stream => stream.wait ?? 'unknown'),
    texts('state', streamEnd),
    numbers('records', stream => stream.kinds.reduce((sum, kind) => sum + kind.records, 0)),
  ]));
}
