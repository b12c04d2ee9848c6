// SPDX-License-Identifier: MIT
// What waits for what: a run's tasks by its graph, and other slices by their flows.

/** As in collectors.c. */
const RECENT_INPUTS = 4;

/** A run's tasks are its nodes. Those of a scene's runs are numbered one after another. */
class Graph {
  /**
   * @param {Run} run
   * @param {RunTracks} tracks
   * @param {number} base its first node
   */
  constructor(run, tracks, base) {
    const packed = new Unpacker(tracks.graph), recent = new Int32Array(RECENT_INPUTS);
    this.run = run;
    this.base = base;
    const high = this.high = new Uint32Array(tracks.nodes), low = this.low = new Uint32Array(tracks.nodes);
    /** Where each node's inputs begin. */
    const first = this.first = new Uint32Array(tracks.nodes + 1);
    const inputs = this.inputs = new Uint32Array(tracks.edges);
    for (let node = 0, edge = 0; node < tracks.nodes; node++) {
      packed.id();
      high[node] = packed.high;
      low[node] = packed.low;
      for (let i = 0, length = packed.number(); i < length; i++)
        inputs[edge++] = recent[i % RECENT_INPUTS] += packed.change();
      first[node + 1] = edge;
    }
    this.longestDispatch = known(tracks.longest_dispatch) ? base + tracks.longest_dispatch : -1;
    const path = new Unpacker(tracks.path);
    let node = base;
    /** @type {Step[]} */
    this.steps = Array.from({length: tracks.steps}, () => ({
      node: node += path.change(), slice: null,
      data: path.count(), unsubmitted: path.count(), core: path.count(), compute: path.count(),
    }));
  }

  /** @param {number} node */
  has(node) {
    return node >= this.base && node - this.base < this.low.length;
  }

  /** @param {number} node */
  task(node) {
    return idText(this.high[node - this.base], this.low[node - this.base]);
  }

  /**
   * The node of the task with an id, or -1.
   * @param {string} digits
   */
  find(digits) {
    const id = BigInt(digits), high = Number(id >> 32n), low = Number(id & 0xffffffffn);
    let at = -1;
    do
      at = this.low.indexOf(low, at + 1);
    while (at >= 0 && this.high[at] !== high);
    return at < 0 ? -1 : this.base + at;
  }

  /** @param {number} node */
  inputsOf(node) {
    const own = this.inputs.subarray(this.first[node - this.base], this.first[node - this.base + 1]);
    return [...new Set(own)].map(input => this.base + input);
  }

  /** @param {number} node */
  waitersOf(node) {
    /** @type {Set<number>} */
    const waiters = new Set();
    for (let at = -1; (at = this.inputs.indexOf(node - this.base, at + 1)) >= 0;)
      waiters.add(this.base + firstAbove(this.first, at) - 1);
    return [...waiters];
  }
}

/** The tracks of all but the collectors' kinds. They are the same in every scene. */
class Events {
  constructor() {
    /** @type {EventsData} */
    const events = data('events'), numbers = events.labels.map(labelNumber);
    const packed = new Unpacker(events.flows), flows = [];
    this.leftOut = events.left_out;
    this.tracks = events.tracks.map(track => trackOf([{track, labels: numbers, base: 0}]));
    while (!packed.done)
      flows.push(packed.number());
    /** For each arrow, the track and the slice that it leaves, and those that it reaches. */
    this.flows = Uint32Array.from(flows);
  }

  /**
   * A thread marks a flow at an instant, which stands for the span that it is inside.
   * @type {(track: number, index: number) => Slice}
   */
  owner(number, index) {
    const track = /** @type {Slices} */ (this.tracks[number]);
    const outer = labels[track.label[index]].kind === 'span' ? track.around(index) : -1;
    return {track, index: outer < 0 ? index : outer};
  }

  /** @type {(slice: Slice, way: 'inputs' | 'waiters') => Slice[]} */
  linked({track, index}, way) {
    const {flows} = this, own = this.tracks.indexOf(track), found = [];
    const [here, there] = way === 'inputs' ? [2, 0] : [0, 2];
    for (let at = 0; at < flows.length; at += 4) {
      const mark = flows[at + here + 1];
      if (flows[at + here] === own && track.start[mark] <= track.end[index] && mark >= index &&
          (mark === index || this.owner(own, mark).index === index))
        found.push(this.owner(flows[at + there], flows[at + there + 1]));
    }
    return found;
  }
}
