// SPDX-License-Identifier: MIT
// The ledger: what was lost, by run, kind and lane, and what to do about it.

/** @param {LaneCounts} lane */
const lostIn = lane => Object.values(lane.lost).reduce((sum, records) => sum + records, 0);

/** @param {Record<string, number>} causes */
const lostText = causes => Object.entries(causes).map(([cause, records]) => `${count(records)} ${cause}`).join(', ');

/** Of the lanes whose loss can be shown, if any can, the one that lost most in a run. */
function worstLoss() {
  const lossy = detail.lanes.filter(lostIn), shown = lossy.filter(lane => runs[lane.run_index].detail);
  return lossy.length && (shown.length ? shown : lossy).reduce((a, b) => lostIn(b) > lostIn(a) ? b : a);
}

/**
 * To where the timeline marks that a lane lost or waited.
 * @type {(type: 'loss' | 'wait', run: Run, lane: {kind: string, lane: number}, text: string) => Child}
 */
const bandLink = (type, run, {kind, lane}, text) =>
    link({run: run.key, select: `${type}:${laneKey({type, stream: run.stream, kind, lane, name: ''})}`}, text);

/** @param {Run} run */
function runLoss(run) {
  return present([lostText(run.causes), run.verdict === 'unknown' && (run.lost ? 'the rest unknown' : 'unknown'),
                  run.failedQueue && 'a queue failed']).join(', ') || 'none';
}

function adviceTable() {
  /** @type {Column<ReportData['losses'][0]>[]} */
  const stream = mainStreams.length > 1 ? [texts('stream', loss => `${loss.stream_index}`)] : [];
  return table('advice', report.losses, [
    ...stream,
    texts('kind', loss => loss.kind),
    texts('cause', loss => loss.cause),
    numbers('records', loss => loss.records),
    numbers('most in lane', loss => loss.worst_lane, String),
    {title: 'what to change', cell: loss => separated(loss.advice), style: 'prose'},
  ]);
}

function laneTable() {
  return table('lanes', [...detail.lanes].sort((a, b) => lostIn(b) - lostIn(a) ||
                                                         (b.waited_ns ?? 0) - (a.waited_ns ?? 0)), [
    texts('run', lane => runs[lane.run_index].name),
    texts('kind', lane => lane.kind),
    numbers('lane', lane => lane.lane, String),
    {title: 'lost', sort: lostIn,
     cell: lane => lostIn(lane) ? bandLink('loss', runs[lane.run_index], lane, lostText(lane.lost))
                                : known(lane.produced) ? 'none' : 'unknown'},
    numbers('produced', lane => lane.produced),
    numbers('delivered', lane => lane.delivered),
    durations('waited', lane => lane.waited_ns),
  ]);
}

function runTable() {
  const troubled = runs.filter(run => run.verdict !== 'complete');
  return table('ledgers', [...troubled, ...runs.filter(run => run.verdict === 'complete')], [
    {title: 'run', sort: run => run.index, cell: run => runLink(run, ''), style: 'text'},
    texts('verdict', run => run.verdict, run => element('span', run.verdict, run.verdict)),
    {title: 'lost', sort: run => run.lost, cell: runLoss},
    numbers('produced', run => run.produced),
    numbers('delivered', run => run.delivered),
    durations('waited', run => run.waited),
    {title: 'time', sort: run => run.time, cell: run => run.timeText},
  ]);
}

function showLosses() {
  const unattributed = report.unattributed_buffers;
  /** @type {(title: string, rows: Child) => Child[]} */
  const titled = (title, rows) => rows ? [element('h3', '', title), rows] : [];
  fill('losses',
       ...titled('Loss by cause', adviceTable()),
       ...report.spent_budgets.map(spent => note(
           `The budget of kind ${spent.kind} first ran out in lane ${spent.lane} of `, runLink(runOf(spent)),
           known(spent.after_ns) ? `, in a wait that began ${duration(spent.after_ns)} into it.` : '.')),
       ...titled('Lanes that lost or waited', laneTable()),
       detail.lanes_left_out && note(`${count(detail.lanes_left_out)} more lanes lost records, in runs ` +
                                     "whose records are not in this page. A run's own page lists them."),
       ...titled('Parts of files that were skipped', table('flaws', report.flaws, [
         texts('file', flaw => flaw.file),
         texts('as', flaw => flaw.type),
         numbers('offset', flaw => flaw.offset),
         numbers('bytes', flaw => flaw.size),
       ])),
       ...titled('Every run', runTable()),
       unattributed !== 0 && note(`Buffers of no known run: ${count(unattributed)}.`));
}
