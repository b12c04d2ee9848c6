// SPDX-License-Identifier: MIT
// The data in a page. The manual defines the keys of a report and of a comparison;
// report.c, collectors.c and events.c write the rest.

/** Null if it is not known. */
type Count = number | null;
/** A string if a number would round it. */
type Id = number | string;
type Verdict = 'complete' | 'lossy' | 'unknown';
/** What an element can hold. Anything false is left out. */
type Child = Node | string | false | 0 | null | undefined;
/** Parts of the address. Null removes one. */
type Changes = Record<string, string | number | null>;

interface Column<Item> {
  title: string;
  cell: (item: Item) => Child;
  /** Without it, the column cannot be sorted by. */
  sort?: (item: Item) => string | Count | undefined;
  style?: 'text' | 'prose';
}

interface Name { kind: string | null; name: string; category: string | null }
interface RunKey { run: Id; stream_index: number; serial?: number }
interface MaybePartial { partial: boolean }
interface Advice { text: string; advice: string }
interface Place { name: string; file: string; line: number }

interface NameRow extends Name, MaybePartial {
  count: number; total_ns: Count; self_ns: Count; p50_ns: Count; p99_ns: Count; max_ns: Count;
  longest: RunKey | null; warp_share?: Count;
}
interface EventRow extends Name, MaybePartial { count: number; min?: Count; max?: Count; last?: Count }

interface StreamAbout {
  program: string; pid: number; host: string; device: string; file: string;
  link: string | null; wait: string | null; auxiliary: boolean; closed: boolean; salvaged: boolean;
  missing_runs: Count; dropped_runs: Count;
  kinds: {name: string; collector: string; records: number}[];
}

interface Stage { count: number; p50_ns: Count; p99_ns: Count; histogram: {under_ns: number; count: number}[] }
interface Inside { thread: Id; thread_name?: string | null; name: string; at_least_ns: Count }

interface ReportData {
  verdict: Verdict; headline: string; unattributed_buffers: Count; warnings: string[];
  streams: StreamAbout[];
  doubts: (Advice & {first: RunKey | null})[];
  profiler_cost: (Advice & RunKey & {felt: boolean; kind: string; lane: number}) | null;
  losses: {stream_index: number; kind: string; cause: string; records: number; worst_lane: number;
           advice: string}[];
  flaws: {file: string; type: string; offset: number; size: number}[];
  spent_budgets: (RunKey & {kind: string; lane: number; after_ns: Count})[];
  summary: NameRow[]; instants: EventRow[]; counters: EventRow[];
  spans?: MaybePartial & {instants: EventRow[]; counters: EventRow[];
                          open: (Inside & {stream_index: number})[]};
  gpu?: {open: {warps: number; kernel: string; spans: string[]; outer_unknown: boolean;
                least_age_ns: Count; first: {block: number; warp: number}[]}[]};
  unfinished: (RunKey & {
    at_least_ns: Count; inside: (Inside & Place)[];
    last_records: {core: string; kind: string; name: string | null; age_ns: Count}[];
  })[];
  run_time: {
    runs: number; outliers: number;
    min_ns: number; p50_ns: number; p90_ns: number; p99_ns: number; max_ns: number;
    drift: {beyond_noise: boolean; first_ns: number; last_ns: number} | null;
  } | null;
  outliers: (RunKey & {time_ns: number; ratio: number; names: (Name & {excess_ns: number})[]})[];
  lagging: (Name & {stream_index: number; ratio: number; self_ns: number; others_ns: number})[];

  // Only in a page.
  causes: string[]; files: string[]; length_ns: number; names_left_out: number; stages: Record<string, Stage>;
  /** For each of the summary: pairs of a bar's floor and its count. */
  histograms: [number | string, number][][];
}

interface Spread { p50_ns: Count; p99_ns: Count; max_ns: Count }
interface Counted { total: Count; per_task: Count; per_cycle: Count }
interface NotFinite {
  moment: string; function: string; task: Id; arg: number; index: number[]; inputs_finite: boolean;
}
interface Peak { scope: Place | null; peak: number; capacity: Count; exhausted: boolean | null }

/** An element of a report's "runs". */
interface RunAnalyses {
  bound?: {by: string | null; text: string} | null;
  timeline?: MaybePartial & {
    tasks: Count; span_ns: Count; idle_while_ready_share: Count; untimed: number;
    cores: {busy_share: Count}[];
    core_types: {name: string; cores: number; tasks: Count; busy_share: Count;
                 idle_while_ready_share: Count}[];
    functions: {name: string; tasks: number; total_ns: Count; execution: Spread | null;
                latency: Spread | null; wait: Spread | null}[];
    slow_tasks: {task: Id; function: string; core: number; execution_ns: number; median_ns: number}[];
  };
  deps?: {
    edges: Count; edges_from: RunKey | null;
    critical_path: MaybePartial & {tasks: number; length_ns: number; compute_ns: Count;
                                   data_wait_ns: Count; core_wait_ns: Count; unsubmitted_ns: Count} | null;
  };
  pmu?: MaybePartial & {functions: {name: string; cycles: Counted; counters: (Counted & {name: string})[]}[]};
  args?: MaybePartial & {
    tensors: Count; metadata_only: Count; cut: Count; missing: Count; not_finite: Count;
    first_nan: NotFinite | null; first_infinity: NotFinite | null;
  };
  scopes?: MaybePartial & {
    scopes: (Place & {count: number; unfinished: number; total_ns: Count})[];
    resources: (Peak & {name: string; peaks: Peak[]})[];
  };
}

interface LaneCounts {
  run_index: number; kind: string; lane: number; produced: Count; delivered: number;
  lost: Record<string, number>; waited_ns: Count;
}

/** The runs whose records are in the page, those that matter most first. */
interface DetailData {
  runs: {index: number; from?: number; to?: number}[];
  lanes: LaneCounts[]; lanes_left_out: number;
  /** The stretch that has them all, if those are all. */
  from?: number; to?: number;
}

/** What slices have in common. */
interface LabelData extends Name { fields?: string[]; place?: string }
interface Label extends LabelData { key: string; colour: string }

interface TrackAbout {
  type: 'tasks' | 'phases' | 'submits' | 'scopes' | 'events' | 'runs' | 'loss' | 'wait' | 'levels' | 'counter';
  name: string; stream: number;
  kind?: string; lane?: number; whole?: boolean; thread?: string; capacity?: Count;
}
interface TrackData { about: TrackAbout; count: number; data: string; fields?: string | null; values?: number[] }

interface RunTracks {
  tracks: TrackData[]; labels: LabelData[];
  nodes: number; edges: number; graph: string; steps: number; path: string; longest_dispatch: Count;
}
interface EventsData { tracks: TrackData[]; labels: LabelData[]; flows: string; left_out: number }

/** One track's slices in one run, with the indices of its labels and of its first node. */
interface Piece { track: TrackData; labels: number[]; base: number }
interface Slice { track: Slices; index: number }
interface Step { node: number; slice: Slice | null; data: Count; unsubmitted: Count; core: Count; compute: Count }

/** A line of the timeline. One with no track is a heading. */
interface Lane { track: Slices | Levels | null; caption: string; aside: string; top: number; height: number }

interface Change {
  verdict: 'slower' | 'faster' | 'same' | 'unknown';
  ratio: Count; low: Count; high: Count; old_ns: Count; new_ns: Count;
}
interface DiffSide { runs: number; file: string; files: number; verdict: Verdict }
interface OnlyName extends Name, MaybePartial { count: number; total_ns: Count }
interface DiffData {
  old: DiffSide; new: DiffSide; run_time: Change | null; warnings: string[];
  changes: (Change & Name & {over: string; old_count: number; new_count: number})[];
  added: OnlyName[]; removed: OnlyName[];
}
