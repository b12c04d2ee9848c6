// SPDX-License-Identifier: MIT
// Tracks of slices and of levels. Drawing searches for each pixel's slices, so its
// cost follows the width and hardly the number of records.

const ROW = 18, CHART = 50, MOST_DEPTH = 64;
const CRITICAL = 1, UNTIMED = 2, OPEN = 4, INSTANT = 8, FLAG_SCALE = 16;
/** The runtime's own work stands back, so that the tasks stand out. */
const MUTED_KINDS = ['dispatch', 'phase', 'submit', 'scopes'];

/** @param {Name} item */
const nameKey = ({kind, name, category}) => JSON.stringify([kind, name, category]);

/** @type {Map<string, string>[]} */
const palettes = [new Map(), new Map()];

/**
 * A name keeps its colour everywhere. The golden angle never comes back to a hue.
 * @param {Name} item
 */
function colourOf(item) {
  const muted = !item.kind || MUTED_KINDS.includes(item.kind), palette = palettes[Number(muted)];
  const key = nameKey(item), n = palette.size;
  if (!palette.has(key))
    palette.set(key, `hsl(${Math.round(((muted ? 210 : 36) + 137.508 * n) % 360)}, ${muted ? 18 : 62}%, ` +
                     `${[64, 72, 58, 78, 68][n % 5]}%)`);
  return palette.get(key) ?? '';
}

/** @type {Label[]} */
const labels = [];
/** @type {Map<string, number>} */
const labelNumbers = new Map();

/** @param {LabelData} label */
function labelNumber(label) {
  const whole = JSON.stringify(label);
  if (!labelNumbers.has(whole))
    labelNumbers.set(whole, labels.push({...label, key: nameKey(label), colour: colourOf(label)}) - 1);
  return labelNumbers.get(whole) ?? 0;
}

/** Slices that do not overlap, in order, with running totals of their time. */
class Row {
  /**
   * @param {Slices} track
   * @param {Uint32Array} members
   */
  constructor(track, members) {
    this.track = track;
    this.members = members;
    const start = this.start = new Float64Array(members.length);
    const end = this.end = new Float64Array(members.length);
    const busy = this.busy = new Float64Array(members.length + 1);
    for (let i = 0, last = -Infinity; i < members.length; i++) {
      start[i] = Math.max(track.start[members[i]], last);
      end[i] = last = Math.max(track.end[members[i]], last);
      busy[i + 1] = busy[i] + end[i] - start[i];
    }
  }

  /**
   * The places from the first slice that touches a stretch to just past the last.
   * @type {(from: number, to: number) => [number, number]}
   */
  within(from, to) {
    const first = firstAbove(this.end, from - 0.5);
    return [first, firstAbove(this.start, to, first)];
  }

  /**
   * The place of the slice that is nearest to a time, if one is within `slack`; or -1.
   * @type {(ns: number, slack: number) => number}
   */
  nearest(ns, slack) {
    const i = firstAbove(this.end, ns);
    const ahead = i < this.start.length ? this.start[i] - ns : Infinity;
    const behind = i ? ns - this.end[i - 1] : Infinity;
    return Math.min(ahead, behind) > slack ? -1 : ahead <= behind ? i : i - 1;
  }

  /**
   * Of the slices at some places, the first that is lit; or else the first.
   * @type {(first: number, stop: number, lit: Uint8Array) => number}
   */
  firstLit(first, stop, lit) {
    const {members, track: {label}} = this;
    for (let i = first; i < stop; i++)
      if (lit[label[members[i]]])
        return i;
    return first;
  }

  /** @type {(first: number, stop: number) => number} */
  flagsOf(first, stop) {
    const {members, track: {flags, flagged}} = this;
    let all = 0;
    for (let i = first; flagged && i < stop; i++)
      all |= flags[members[i]];
    return all;
  }

  /** @type {(pen: CanvasRenderingContext2D, view: Timeline, y: number) => void} */
  draw(pen, view, y) {
    const {start, end, members, track} = this, {perPixel, lit} = view, anyLit = lit && track.countOf(lit);
    for (let [i, stop] = this.within(view.from, view.to), next = 0; i < stop; i = next) {
      const left = view.x(start[i]), width = view.x(end[i]) - left;
      // All that ends within one pixel is drawn as one, and as dark as it is busy.
      next = width >= 1 ? i + 1 : Math.max(i + 1, firstAbove(end, start[i] + perPixel, i));
      const shown = members[anyLit ? this.firstLit(i, next, lit) : i], flags = this.flagsOf(i, next);
      const label = labels[track.label[shown]], dimmed = lit && !lit[track.label[shown]];
      if (track.tone) {
        drawBand(pen, view.theme[track.tone], left, y, Math.max(width, 3));
      } else {
        pen.fillStyle = label.colour;
        pen.globalAlpha = dimmed ? 0.16 : width >= 1 || lit || flags & INSTANT ? 1
                        : Math.min(1, 0.4 + (this.busy[next] - this.busy[i]) / perPixel);
        if (width >= 1)
          pen.fillRect(left, y + 1, width > 3 ? width - 1 : width, ROW - 3);
        else
          pen.fillRect(Math.floor(left), y + 1, flags & INSTANT ? 2 : 1, ROW - 3);
        pen.globalAlpha = 1;
      }
      if (flags & OPEN && end[i] <= view.to)
        drawBand(pen, view.theme.unknown, left + Math.max(width - 3, 0), y, 3);
      if (width >= 24 && !dimmed) {
        pen.fillStyle = track.tone ? view.theme.ink : '#1c2128';
        pen.fillText(fitted(pen, track.caption(shown), width - 6), left + 3, y + ROW / 2 - 0.5);
      }
      if (flags & CRITICAL) {
        pen.fillStyle = view.theme.unknown;
        pen.fillRect(left, y + ROW - 4, Math.max(width, 1), 2);
      }
    }
  }
}

/**
 * Hatching says that what it marks lies somewhere within it.
 * @type {(pen: CanvasRenderingContext2D, colour: string, left: number, y: number, width: number) => void}
 */
function drawBand(pen, colour, left, y, width) {
  pen.fillStyle = colour;
  pen.globalAlpha = width < 8 ? 1 : 0.13;
  pen.fillRect(left, y + 1, width, ROW - 3);
  for (let x = left + 3; x + 2 < left + width; x += 6)
    pen.fillRect(x, y + 1, 2, ROW - 3);
  pen.globalAlpha = 1;
}

/**
 * As much of a text as has room.
 * @type {(pen: CanvasRenderingContext2D, text: string, room: number) => string}
 */
function fitted(pen, text, room) {
  const {width} = pen.measureText(text);
  if (width <= room)
    return text;
  const letters = [...text], kept = Math.floor(letters.length * (room - 14) / width);
  return kept < 3 ? '' : `${letters.slice(0, kept).join('')}…`;
}

class Slices {
  /** @type {Row[]} */
  rows = [];
  /** Whether any slice has a flag. */
  flagged = false;

  /** @param {Piece[]} pieces */
  constructor(pieces) {
    const length = pieces.reduce((sum, piece) => sum + piece.track.count, 0);
    this.about = {...pieces[0].track.about, whole: pieces.every(piece => piece.track.about.whole !== false)};
    const {type} = this.about;
    this.tone = type === 'loss' ? 'unknown' : type === 'wait' ? 'lossy' : '';
    this.start = new Float64Array(length);
    this.end = new Float64Array(length);
    this.label = new Uint32Array(length);
    this.flags = new Uint8Array(length);
    this.depth = new Uint8Array(length);
    this.node = new Uint32Array(type === 'tasks' || type === 'submits' ? length : 0);
    /** A task's wait, or a phase's tasks; negative if it is not known. */
    this.extra = new Float64Array(type === 'tasks' || type === 'phases' ? length : 0);
    this.fields = pieces[0].track.fields ?? '';
    /**
     * How many slices it has of each label.
     * @type {Map<number, number>}
     */
    this.labels = new Map();
    let row = 0;
    for (const piece of pieces)
      row = this.unpack(piece, row);
    this.arrange();
  }

  /** @type {(piece: Piece, first: number) => number} */
  unpack({track, labels: numbers, base}, first) {
    const packed = new Unpacker(track.data), {start, end, label, flags, node, extra} = this;
    const stop = first + track.count, seen = new Uint32Array(numbers.length), used = [];
    let any = 0;
    for (let i = first, now = 0, last = 0; i < stop && !packed.done; i++) {
      start[i] = now += packed.change();
      end[i] = now + packed.number();
      const both = packed.number(), own = Math.floor(both / FLAG_SCALE);
      label[i] = numbers[own];
      any |= flags[i] = both % FLAG_SCALE;
      if (!seen[own]++)
        used.push(own);
      if (node.length)
        node[i] = base + (last += packed.change());
      if (extra.length)
        extra[i] = packed.number() - 1;
    }
    for (const own of used)
      this.labels.set(numbers[own], (this.labels.get(numbers[own]) ?? 0) + seen[own]);
    this.flagged ||= any > 0;
    return stop;
  }

  /** Each slice goes into the first row that has room for it. */
  arrange() {
    const {start, end, depth} = this;
    const ends = new Float64Array(MOST_DEPTH).fill(-Infinity), sizes = new Uint32Array(MOST_DEPTH);
    for (let i = 0; i < start.length; i++) {
      let row = 0;
      while (row < MOST_DEPTH - 1 && ends[row] > start[i])
        row++;
      // What begins just as a slice is last seen open lies within it.
      ends[row] = end[i] + (this.flags[i] & OPEN && 0.5);
      depth[i] = row;
      sizes[row]++;
    }
    const members = [...sizes].filter(size => size).map(size => new Uint32Array(size));
    for (let i = start.length; i--;)
      members[depth[i]][--sizes[depth[i]]] = i;
    this.rows = members.map(own => new Row(this, own));
  }

  /** @type {(from: number, to: number) => number} */
  heightWithin(from, to) {
    return ROW * this.rows.reduce((deepest, row, depth) => {
      const [first, stop] = row.within(from, to);
      return first < stop ? depth + 1 : deepest;
    }, 0);
  }

  /**
   * How many slices have one of some labels.
   * @param {Uint8Array} wanted
   */
  countOf(wanted) {
    let all = 0;
    this.labels.forEach((slices, label) => all += wanted[label] ? slices : 0);
    return all;
  }

  /**
   * The slice that another lies within, or -1.
   * @param {number} index
   */
  around(index) {
    const row = this.rows[this.depth[index] - 1], outer = row?.members[row.nearest(this.start[index], 0)];
    return this.end[outer] >= this.end[index] ? outer : -1;
  }

  /**
   * Pairs of a field's name and its value.
   * @param {number} index
   */
  fieldsOf(index) {
    const names = labels[this.label[index]].fields ?? [];
    let at = 0;
    for (let line = 0; names.length && line < index; line++)
      at = this.fields.indexOf('\n', at) + 1;
    const values = this.fields.slice(at, this.fields.indexOf('\n', at)).split('\t');
    return names.map((name, i) => [name, values[i]]);
  }

  /** @param {number} index */
  caption(index) {
    const {name} = labels[this.label[index]];
    if (this.about.type !== 'loss')
      return this.about.type === 'wait' ? name : brief(name);
    const fields = Object.fromEntries(this.fieldsOf(index));
    return fields.missing_buffers ? `${counted(Number(fields.missing_buffers), 'buffer')} missing`
                                  : `${counted(Number(fields.records ?? fields.dropped_records), 'record')} lost`;
  }

  /** @type {(pen: CanvasRenderingContext2D, view: Timeline, y: number) => void} */
  draw(pen, view, y) {
    this.rows.forEach((row, depth) => {
      const top = y + depth * ROW;
      if (top > 0 && top < view.height)
        row.draw(pen, view, top);
    });
  }
}

/** Samples of a resource or a counter. Nothing is known before the first, or after the last. */
class Levels {
  /** @param {Piece[]} pieces */
  constructor(pieces) {
    this.about = {...pieces[0].track.about, whole: pieces.every(piece => piece.track.about.whole !== false)};
    this.parts = pieces.map(({track}) => {
      const packed = new Unpacker(track.data), time = new Float64Array(track.count);
      const level = track.values ? Float64Array.from(track.values) : new Float64Array(track.count);
      for (let i = 0, now = 0; i < track.count; i++) {
        time[i] = now += packed.change();
        if (!track.values)
          level[i] = packed.number();
      }
      return {time, level};
    });
    /** The parts, cut to the stretch that was last asked for, and their extremes. */
    this.shown = this.parts;
    this.peak = this.lowest = 0;
  }

  /** @type {(from: number, to: number) => number} */
  heightWithin(from, to) {
    this.shown = this.parts.map(({time, level}) => {
      const stretch = [firstAbove(time, from - 0.5), firstAbove(time, to)];
      return {time: time.subarray(...stretch), level: level.subarray(...stretch)};
    }).filter(({time}) => time.length);
    this.peak = -Infinity;
    this.lowest = 0;
    for (const {level} of this.shown) {
      for (let i = 0; i < level.length; i++) {
        this.peak = Math.max(this.peak, level[i]);
        this.lowest = Math.min(this.lowest, level[i]);
      }
    }
    return this.shown.length ? CHART : 0;
  }

  get ofCapacity() {
    return known(this.about.capacity) ? ` of ${count(this.about.capacity)}` : '';
  }

  /**
   * The top is the capacity, if there is one. A pixel has its highest level, so no peak is lost.
   * @type {(pen: CanvasRenderingContext2D, view: Timeline, y: number) => void}
   */
  draw(pen, view, y) {
    const {capacity} = this.about, room = CHART - 8, floor = y + CHART - 3;
    const range = Math.max(this.peak, capacity ?? 0) - this.lowest || 1;
    pen.fillStyle = view.theme.dim;
    for (let x = view.gutter; known(capacity) && x < view.width; x += 6)
      pen.fillRect(x, floor - Math.ceil(room * (capacity - this.lowest) / range) - 1, 2, 1);
    for (const {time, level} of this.shown) {
      const last = time[time.length - 1];
      if (last < view.from || time[0] > view.to)
        continue;
      let i = firstAbove(time, view.from - 0.5);
      for (let x = Math.min(Math.floor(view.x(time[0])), view.width - 1); x <= view.x(last); x++) {
        const until = view.time(x + 1);
        let highest = i ? level[i - 1] : -Infinity;
        for (; i < time.length && time[i] <= until; i++)
          highest = Math.max(highest, level[i]);
        const height = Math.max(Math.ceil(room * (highest - this.lowest) / range), 1);
        pen.fillStyle = highest >= (capacity ?? Infinity) ? view.theme.unknown : view.theme.accent;
        pen.fillRect(x, floor - height, 1, height);
      }
    }
  }

  /** @type {(ns: number, slack: number) => string} */
  describe(ns, slack) {
    const part = this.shown.find(({time}) => time[0] <= ns + slack && ns - slack <= time[time.length - 1]);
    const level = part?.level[Math.max(firstAbove(part.time, ns) - 1, 0)];
    return `${brief(this.about.name)}: ${known(level) ? count(level) + this.ofCapacity : 'not sampled here'}`;
  }
}

/** @param {Piece[]} pieces */
const trackOf = pieces =>
    ['levels', 'counter'].includes(pieces[0].track.about.type) ? new Levels(pieces) : new Slices(pieces);
