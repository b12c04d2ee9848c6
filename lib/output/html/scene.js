// SPDX-License-Identifier: MIT
// What the timeline holds for one run, or for all: the runs' own tracks, and whatever
// else was recorded meanwhile.

const AXIS = 20;
/** Of a run: a lane that waited less has no band, unless none waited longer. */
const MARKED_WAIT = 0.01;

/** @param {Slice} slice */
const labelOf = ({track, index}) => labels[track.label[index]];
/** @param {Slice} slice */
const startOf = ({track, index}) => track.start[index];
/** @param {Slice} slice */
const endOf = ({track, index}) => track.end[index];

/**
 * The lane of the stream that a track is of, or that a band is about.
 * @param {TrackAbout} about
 */
const laneKey = ({stream, kind, lane, name, type}) =>
    `${stream} ${known(kind) ? `${kind} ${lane}` : type === 'loss' ? name.replace(/ loss$/, '') : name}`;

class Scene {
  /** @type {Graph[]} */
  graphs = [];
  /** @type {Lane[]} */
  lanes = [];
  from = Infinity;
  to = -Infinity;
  nodes = 0;
  height = AXIS;

  /**
   * @param {Run | null} one or all
   * @param {Events} events
   */
  constructor(one, events) {
    const shown = one ? [one] : hasAll ? detailedRuns : [];
    this.events = events;
    this.run = one;
    this.key = this.run?.key ?? 'all';
    this.analyses = this.run?.analyses() ?? {};
    for (const run of shown)
      this.cover(run.detail?.from, run.detail?.to);
    if (!this.run && hasAll)
      this.cover(detail.from, detail.to);
    const own = this.load(shown.filter(run => run.detail));
    const others = events.tracks.filter(
        track => (track.about.type !== 'runs' || !this.run) && track.heightWithin(this.from, this.to));
    this.hasEvents = others.some(track => track.about.type !== 'loss');
    this.layOut(own, [...this.waits(shown), ...others.sort((a, b) => NATURAL.compare(a.about.name, b.about.name))]);
    this.slices = /** @type {Slices[]} */ (
        this.lanes.map(lane => lane.track).filter(track => track instanceof Slices));
    this.laneOf = new Map(this.lanes.map(lane => [lane.track, lane]));
    this.findSteps();
  }

  /** @type {(from?: number, to?: number) => void} */
  cover(from = Infinity, to = -Infinity) {
    this.from = Math.min(this.from, from);
    this.to = Math.max(this.to, to);
  }

  /**
   * The collectors' tracks, with those of the same name joined.
   * @param {Run[]} shown
   */
  load(shown) {
    /** @type {Map<string, Piece[]>} */
    const pieces = new Map();
    for (const run of shown) {
      /** @type {RunTracks?} */
      const tracks = data(`tracks-${run.index}`);
      if (!tracks)
        continue;
      const numbers = tracks.labels.map(labelNumber);
      for (const track of tracks.tracks) {
        const {stream, type, name, lane} = track.about, key = JSON.stringify([stream, type, name, lane]);
        if (!pieces.has(key))
          pieces.set(key, []);
        pieces.get(key)?.push({track, labels: numbers, base: this.nodes});
      }
      this.graphs.push(new Graph(run, tracks, this.nodes));
      this.nodes += tracks.nodes;
    }
    const own = [...pieces.values()].map(trackOf);
    for (const run of shown.filter(each => each.unfinished))
      this.prolong(own, run);
    for (const track of own) {
      if (track instanceof Slices)
        track.rows.forEach(row => this.cover(row.start[0], row.end.at(-1)));
      else
        track.parts.forEach(({time}) => this.cover(time[0], time.at(-1)));
    }
    return own;
  }

  /**
   * A scope that a run hung in lasts for as long as its thread is known to have been silent.
   * @type {(own: (Slices | Levels)[], run: Run) => void}
   */
  prolong(own, {unfinished, stream}) {
    for (const track of own) {
      const inside = unfinished?.inside.filter(scope => `${scope.thread} scopes` === track.about.name) ?? [];
      if (!inside.length || !(track instanceof Slices) || track.about.stream !== stream)
        continue;
      for (let i = track.start.length; i-- && inside.length;)
        if (track.flags[i] & OPEN && labels[track.label[i]].name === inside.at(-1)?.name)
          track.end[i] = Math.max(track.end[i], track.start[i] + (inside.pop()?.at_least_ns ?? 0));
      track.arrange();
    }
  }

  /**
   * A ledger says how long a lane waited in a run, but not when, so a band covers the run.
   * @param {Run[]} shown
   */
  waits(shown) {
    const wanted = new Set(shown);
    const waited = detail.lanes.filter(lane => lane.waited_ns && wanted.has(runs[lane.run_index]));
    const longest = waited.reduce((most, lane) => Math.max(most, lane.waited_ns ?? 0), 0);
    /** @type {Map<string, {about: TrackAbout, bands: number[][]}>} */
    const lanes = new Map();
    for (const {run_index: index, kind, lane, waited_ns: ns} of waited) {
      const {stream, detail: when} = runs[index], from = when?.from ?? NaN, to = when?.to ?? NaN;
      if (!((ns ?? 0) >= Math.min(longest, MARKED_WAIT * (to - from))))
        continue;
      /** @type {TrackAbout} */
      const about = {type: 'wait', name: `${kind} ${lane} waited`, stream, kind, lane};
      const name = `waited ${duration(ns)} for profring, in all, during this run`;
      if (!lanes.has(laneKey(about)))
        lanes.set(laneKey(about), {about, bands: []});
      lanes.get(laneKey(about))?.bands.push([from, to, labelNumber({kind: null, name, category: null})]);
    }
    return [...lanes.values()].map(({about, bands}) => {
      const track = new Slices([{track: {about, count: bands.length, data: ''}, labels: [], base: 0}]);
      bands.forEach((band, i) => [track.start[i], track.end[i], track.label[i]] = band);
      track.arrange();
      return track;
    });
  }

  /**
   * A band goes under the lane that it is about, or else to the top. Levels come last.
   * @type {(own: (Slices | Levels)[], others: (Slices | Levels)[]) => void}
   */
  layOut(own, others) {
    const all = [...own, ...others], isBand = (/** @type {Slices | Levels} */ track) =>
        track instanceof Slices && Boolean(track.tone);
    /** @type {Map<string, number>} */
    const places = new Map();
    all.forEach((track, i) => track instanceof Slices && !isBand(track) && places.set(laneKey(track.about), i));
    const placed = all.map((track, i) => ({
      track,
      stream: track.about.stream === this.run?.stream ? -1 : track.about.stream,
      place: isBand(track) ? (places.get(laneKey(track.about)) ?? -1) + 0.5
           : track instanceof Levels ? all.length + i : track.about.type === 'runs' ? -1 : i,
    })).sort((a, b) => a.stream - b.stream || a.place - b.place);
    placed.forEach(({track, stream}, i) => {
      if (mainStreams.length > 1 && stream !== placed[i - 1]?.stream)
        this.addLane(null, `Stream ${track.about.stream}: ${streamName(track.about.stream)}`, ROW + 2);
      this.addLane(track, track.about.name, Math.max(track.heightWithin(this.from, this.to), ROW));
    });
  }

  /** @type {(track: Slices | Levels | null, caption: string, height: number) => void} */
  addLane(track, caption, height) {
    const {type, lane, whole} = track?.about ?? {};
    const busy = type === 'tasks' ? this.analyses.timeline?.cores[lane ?? 0]?.busy_share : null;
    const aside = whole === false ? 'partial' : known(busy) ? `${percent(busy)} busy` : '';
    this.lanes.push({track, caption, aside, top: this.height, height});
    this.height += height;
  }

  findSteps() {
    const steps = new Map(this.graphs.flatMap(graph => graph.steps).map(step => [step.node, step]));
    for (const track of this.slices) {
      for (let index = 0; track.flagged && index < track.node.length; index++) {
        const step = track.flags[index] & CRITICAL && steps.get(track.node[index]);
        if (step)
          step.slice = {track, index};
      }
    }
  }

  /** @param {Slice} slice */
  graphOf({track, index}) {
    return this.graphs.find(graph => graph.has(track.node[index]));
  }

  /**
   * Such as "gemm, task 7".
   * @param {Slice} slice
   */
  title(slice) {
    const task = this.graphOf(slice)?.task(slice.track.node[slice.index]);
    return slice.track.caption(slice.index) + (task ? `, task ${task}` : '');
  }

  /**
   * A slice for each of the nodes that has one. Of several, that which starts nearest to a time.
   * @type {(nodes: number[], near: number, type?: string) => Map<number, Slice>}
   */
  slicesOf(nodes, near, type = 'tasks') {
    const wanted = new Uint8Array(nodes.length && this.nodes), found = new Map();
    nodes.forEach(node => wanted[node] = 1);
    for (const track of this.slices.filter(each => nodes.length && each.about.type === type)) {
      const {node, start} = track;
      for (let index = 0; index < node.length; index++) {
        if (!wanted[node[index]])
          continue;
        const other = found.get(node[index]);
        if (!other || Math.abs(start[index] - near) < Math.abs(startOf(other) - near))
          found.set(node[index], {track, index});
      }
    }
    return found;
  }

  /**
   * What a slice waited for, the last to end first; or what waited for it, the first to
   * start first. Tasks that have no slice are given by their ids.
   * @type {(slice: Slice, way: 'inputs' | 'waiters') => {slices: Slice[], absent: string[]}}
   */
  linked(slice, way) {
    const graph = slice.track.about.type === 'tasks' ? this.graphOf(slice) : null;
    const node = slice.track.node[slice.index];
    const nodes = !graph ? [] : way === 'inputs' ? graph.inputsOf(node) : graph.waitersOf(node);
    const found = this.slicesOf(nodes, startOf(slice));
    const slices = graph ? [...found.values()] : this.events.linked(slice, way);
    return {
      slices: slices.sort((a, b) => way === 'inputs' ? endOf(b) - endOf(a) : startOf(a) - startOf(b)),
      absent: nodes.filter(other => !found.has(other)).map(other => graph?.task(other) ?? ''),
    };
  }

  /** @param {Slice} slice */
  holds(slice) {
    return this.laneOf.has(slice.track) && endOf(slice) >= this.from && startOf(slice) <= this.to;
  }

  /**
   * Visits the slices that have one of some labels.
   * @type {(wanted: Uint8Array, visit: (track: Slices, index: number) => void, tracks?: Slices[]) => void}
   */
  each(wanted, visit, tracks = this.slices) {
    const {from, to} = this;
    for (const track of tracks.filter(each => each.countOf(wanted))) {
      const {label, start, end} = track;
      for (let index = 0; index < label.length; index++)
        if (wanted[label[index]] && end[index] >= from && start[index] <= to)
          visit(track, index);
    }
  }

  /**
   * How many they are. Only a track that reaches beyond the scene has to be gone through.
   * @param {Uint8Array} wanted
   */
  countOf(wanted) {
    let all = 0;
    for (const track of this.slices) {
      if (track.start[0] >= this.from && track.rows.every(row => row.end[row.end.length - 1] <= this.to))
        all += track.countOf(wanted);
      else
        this.each(wanted, () => all++, [track]);
    }
    return all;
  }

  /**
   * Of those, the one with the highest score.
   * @type {(wanted: Uint8Array, score: (track: Slices, index: number) => number) => Slice | null}
   */
  best(wanted, score) {
    let found = null, highest = -Infinity;
    this.each(wanted, (track, index) => {
      const own = score(track, index);
      if (own > highest)
        [found, highest] = [{track, index}, own];
    });
    return found;
  }

  /** @param {Name} name */
  longest(name) {
    const key = nameKey(name), wanted = Uint8Array.from(labels, label => Number(label.key === key));
    const slice = this.best(wanted, (track, i) => track.flags[i] & (OPEN | UNTIMED) ? -1
                                                                                     : track.end[i] - track.start[i]);
    return slice ?? (name.kind === 'dispatch' ? this.taskSlice(this.graphs[0]?.longestDispatch ?? -1) : null);
  }

  /** @param {number} node */
  taskSlice(node) {
    return node < 0 ? null : this.slicesOf([node], this.from).get(node) ?? null;
  }

  /**
   * How the address names a slice.
   * @param {Slice} slice
   */
  nameOf({track, index}) {
    return `slice:${this.slices.indexOf(track)}.${index}`;
  }

  /**
   * The slice that an address names: in that way, as a task, or as a lane's band.
   * @param {string} text
   * @returns {Slice | null}
   */
  find(text) {
    const [, how, what] = /^(\w+):(.*)$/s.exec(text) ?? [];
    if (how === 'task' && /^\d{1,20}$/.test(what))
      return this.taskSlice(this.graphs.map(graph => graph.find(what)).find(node => node >= 0) ?? -1);
    if (how === 'slice' && /^\d+\.\d+$/.test(what)) {
      const [track, index] = what.split('.').map(Number), slice = {track: this.slices[track], index};
      return slice.track && this.holds(slice) ? slice : null;
    }
    const track = this.slices.find(({about}) => about.type === how && laneKey(about) === what);
    const index = track?.start.findIndex((_, i) => this.holds({track, index: i})) ?? -1;
    return track && index >= 0 ? {track, index} : null;
  }
}
