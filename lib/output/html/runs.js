// SPDX-License-Identifier: MIT
// The capture: its report, every run's ledger, and which runs the page has the records of.

/** @type {ReportData} */
const report = data('report');
/** @type {DetailData} */
const detail = data('detail');

/** @type {Verdict[]} */
const VERDICTS = ['unknown', 'lossy', 'complete'];
const RUN_CHOSEN = 4, RUN_FAILED_QUEUE = 8;

class Run {
  /**
   * When it took place, if its records are in the page.
   * @type {DetailData['runs'][0] | null}
   */
  detail = null;
  /** @type {ReportData['unfinished'][0] | null} */
  unfinished = null;

  /**
   * @param {number} index
   * @param {Unpacker} packed
   * @param {number} lastSerial
   */
  constructor(index, packed, lastSerial) {
    this.index = index;
    packed.id();
    this.id = idText(packed.high, packed.low);
    this.stream = packed.number();
    this.serial = lastSerial + packed.change();
    const flags = packed.number();
    this.verdict = VERDICTS[flags & 3];
    this.chosen = Boolean(flags & RUN_CHOSEN);
    this.failedQueue = Boolean(flags & RUN_FAILED_QUEUE);
    this.time = packed.count();
    this.produced = packed.count();
    this.delivered = packed.number();
    /** As far as it is known. */
    this.lost = 0;
    /** @type {Record<string, number>} */
    this.causes = {};
    for (const cause of this.verdict === 'complete' ? [] : report.causes) {
      const records = packed.count();
      if (records)
        this.lost += this.causes[cause] = records;
    }
    this.waited = packed.count();
    /** In the address: its id, and more if an earlier run has that too. */
    this.key = this.id;
  }

  get name() {
    return this.stream ? `${this.id} of stream ${this.stream}` : this.id;
  }

  get timeText() {
    return `${this.unfinished ? 'at least ' : ''}${duration(this.time)}`;
  }

  /** @returns {RunAnalyses} */
  analyses() {
    return data(`run-${this.index}`) ?? {};
  }
}

/** @type {Run[]} */
const runs = [];
/** @type {Map<string, Run>} */
const runsByKey = new Map();

function loadRuns() {
  const {count: length, data: text} = data('runs'), packed = new Unpacker(text);
  for (let index = 0; index < length; index++) {
    const run = new Run(index, packed, runs[index - 1]?.serial ?? 0);
    if (runsByKey.has(run.key))
      run.key = `${run.id}.${run.stream}.${run.serial}`;
    runs.push(run);
    runsByKey.set(run.key, run);
  }
  for (const about of detail.runs)
    runs[about.index].detail = about;
  // The records of a run that hung may end long before it does.
  for (const about of report.unfinished) {
    const run = runOf(about);
    if (run && known(about.at_least_ns ?? run.time))
      Object.assign(run, {unfinished: about, time: Math.max(about.at_least_ns ?? 0, run.time ?? 0)});
  }
}

loadRuns();

const chosenRuns = runs.filter(run => run.chosen);
const detailedRuns = runs.filter(run => run.detail);
const mainStreams = report.streams.filter(stream => !stream.auxiliary);

const onlyRunless = known(detail.from) && detail.runs.every(run => !known(run.from));
/** Whether the timeline can show all runs at once, with any records of no run. */
const hasAll = detailedRuns.length === chosenRuns.length &&
    (detailedRuns.length !== 1 || Boolean(report.unattributed_buffers) || onlyRunless);
/** The run that matters most; but spans, which cross runs, are best seen all together. */
const firstKey = hasAll && !report.unfinished.length && (report.spans || onlyRunless) && !$('[id^=data-tracks]')
    ? 'all' : runs[detail.runs[0]?.index]?.key ?? 'all';

/** @param {RunKey} key */
function runOf({run, stream_index: stream, serial}) {
  const first = runsByKey.get(`${run}`);
  return runsByKey.get(`${run}.${stream}.${serial}`) ??
      (first?.stream === stream ? first : runs.find(other => other.id === `${run}` && other.stream === stream));
}

/** @type {(run: Run | undefined, prefix?: string) => Child} */
const runLink = (run, prefix = 'run ') => run && link({run: run.key, at: 'run'}, `${prefix}${run.name}`);

/** @param {number} index */
function streamName(index) {
  const {program, pid, host, file} = report.streams[index];
  return `${program} (pid ${pid} on ${host}), in ${file}`;
}

/** The capture's files, as a command's arguments. */
const fileWords = () => report.files.map(file => /^-./.test(file) ? `./${file}` : file);
