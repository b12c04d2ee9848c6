// SPDX-License-Identifier: MIT
// Swimlanes and level charts over one time axis. Drawing searches for each
// pixel's slices, so its cost follows the width and not the number of tasks.

const GUTTER = 170, AXIS = 20, ROW = 18, CHART = 54, MOST_DEPTH = 32;
const CRITICAL = 1, FLAWED = 2;
const FIELDS = {tasks: 6, submits: 5, phases: 3, scopes: 3, levels: 2};

const DIGITS = new Uint8Array(128);
[...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/']
    .forEach((digit, value) => DIGITS[digit.charCodeAt(0)] = value);

/** A column for each field of what runs.c wrote. The first holds times. */
function decode(text, fields) {
  const bytes = new TextEncoder().encode(text);
  let numbers = 0;
  for (let i = 0; i < bytes.length; i++)
    numbers += Number(DIGITS[bytes[i]] < 32);
  const length = numbers / fields;
  const columns = Array.from({length: fields}, () => new Float64Array(length));
  for (let row = 0, at = 0; row < length; row++) {
    for (let field = 0; field < fields; field++) {
      let value = 0, scale = 1, digit;
      do {
        digit = DIGITS[bytes[at++]];
        value += (digit & 31) * scale;
        scale *= 32;
      } while (digit >= 32);
      columns[field][row] = field || !row ? value : value + columns[0][row - 1];
    }
  }
  return columns;
}

/** The first index from @low on whose value is over @limit. */
function firstAbove(values, limit, low = 0) {
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] > limit)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

/** Slices that do not overlap, with running totals of their time. */
class Row {
  constructor(track, members) {
    this.track = track;
    this.members = members;
    this.start = new Float64Array(members.length);
    this.end = new Float64Array(members.length);
    this.busy = new Float64Array(members.length + 1);
    this.critical = new Uint32Array(members.length + 1);
    for (let i = 0, last = 0; i < members.length; i++) {
      const start = track.start[members[i]];
      this.start[i] = Math.max(start, last);
      this.end[i] = last = Math.max(start + track.length[members[i]], last);
      this.busy[i + 1] = this.busy[i] + this.end[i] - this.start[i];
      this.critical[i + 1] = this.critical[i] + (track.label[members[i]] & CRITICAL);
    }
  }

  draw(pen, view, y) {
    const {start, end} = this, perPixel = view.perPixel;
    let i = firstAbove(end, view.from - perPixel);
    while (i < start.length && start[i] <= view.to) {
      const left = view.x(start[i]), width = view.x(end[i]) - left;
      const name = this.track.nameOf(this.members[i]);
      let next = i + 1;
      pen.fillStyle = this.track.colourOf(name);
      if (width >= 1) {
        pen.fillRect(left, y + 1, width > 3 ? width - 1 : width, ROW - 3);
        drawLabel(pen, name, left, y, width);
      } else {
        // All that ends within this pixel, as dark as it is busy.
        next = Math.max(next, firstAbove(end, start[i] + perPixel, i));
        pen.globalAlpha = Math.min(1, 0.35 + (this.busy[next] - this.busy[i]) / perPixel);
        pen.fillRect(Math.floor(left), y + 1, 1, ROW - 3);
        pen.globalAlpha = 1;
      }
      if (this.critical[next] > this.critical[i]) {
        pen.fillStyle = view.theme.unknown;
        pen.fillRect(left, y + ROW - 5, Math.max(width, 1), 3);
      }
      i = next;
    }
  }

  describe(ns, slack) {
    let i = firstAbove(this.end, ns);
    if (!(this.start[i] <= ns) && this.end[i - 1] >= ns - slack)
      i--;
    return this.start[i] <= ns + slack ? this.track.describe(this.members[i]) : '';
  }
}

function drawLabel(pen, text, left, y, width) {
  if (width < 24 || pen.measureText(text = brief(text)).width > width - 6)
    return;
  pen.fillStyle = '#1c2128';
  pen.fillText(text, left + 3, y + ROW / 2 - 1);
}

class Slices {
  type; name; whole;
  start; length; label; high; low; wait; // columns, of which some types lack the last

  constructor({about, data, names}) {
    Object.assign(this, about);
    this.names = names;
    [this.start, this.length, this.label, this.high, this.low, this.wait] =
        decode(data, FIELDS[about.type]);
    const rows = [[]], ends = [0];
    for (let i = 0; i < this.start.length; i++) {
      let depth = 0;
      while (depth < MOST_DEPTH - 1 && ends[depth] > this.start[i])
        depth++;
      (rows[depth] ??= []).push(i);
      ends[depth] = this.start[i] + this.length[i];
    }
    this.rows = rows.map(members => new Row(this, members));
    this.height = this.rows.length * ROW;
    this.last = Math.max(...this.rows.map(row => row.end.at(-1) ?? 0));
  }

  nameOf(i) {
    return this.names[Math.floor(this.label[i] / 4)] ?? 'submit';
  }

  colourOf(name) {
    return this.type === 'tasks' ? colourOf(name) : this.type === 'scopes' ? '#c3cfdd' : '#8fa1b5';
  }

  describe(i) {
    const flawed = this.label[i] & FLAWED, lines = [brief(this.nameOf(i))];
    if (this.high)
      lines[0] += `, task ${BigInt(this.high[i]) << 32n | BigInt(this.low[i])}`;
    if (!flawed)
      lines.push(`took ${duration(this.length[i])}`);
    else if (this.type !== 'scopes')
      lines.push('it ends before its start, or never');
    else
      lines.push(`open for at least ${duration(this.length[i])}: its end was not recorded`);
    if (this.wait?.[i])
      lines.push(`after waiting ${duration(this.wait[i] - 1)} for a core`);
    if (this.label[i] & CRITICAL)
      lines.push('on the critical path');
    return lines.join('\n');
  }

  captions() {
    return [this.whole ? this.name : `${this.name} (partial)`];
  }

  draw(pen, view, y) {
    this.rows.forEach((row, depth) => row.draw(pen, view, y + depth * ROW));
  }

  tip(ns, y, slack) {
    return this.rows[Math.floor(y / ROW)].describe(ns, slack);
  }
}

class Levels {
  name; thread; capacity; whole;
  time; level; // columns

  constructor({about, data}) {
    Object.assign(this, about);
    [this.time, this.level] = decode(data, FIELDS.levels);
    this.peak = this.level.reduce((a, b) => Math.max(a, b), 0);
    this.height = CHART;
    this.last = this.time.at(-1) ?? 0;
  }

  get ofCapacity() {
    return known(this.capacity) ? ` of ${count(this.capacity)}` : '';
  }

  captions() {
    return [brief(this.name, 40), this.whole ? this.thread : `${this.thread} (partial)`,
            `peak ${count(this.peak)}${this.ofCapacity}`];
  }

  /** Each pixel shows the highest level within it, so no peak is lost. */
  draw(pen, view, y) {
    const {time, level} = this, room = CHART - 8;
    const top = Math.max(this.peak, 1), capacity = this.capacity ?? Infinity;
    let i = firstAbove(time, view.from);
    for (let x = GUTTER; x < view.width; x++) {
      const until = view.time(x + 1);
      let highest = i ? level[i - 1] : 0;
      for (; i < time.length && time[i] <= until; i++)
        if (level[i] > highest)
          highest = level[i];
      const height = Math.ceil(room * highest / top);
      pen.fillStyle = highest >= capacity ? view.theme.unknown : view.theme.accent;
      pen.fillRect(x, y + CHART - 2 - height, 1, height);
    }
  }

  tip(ns) {
    const i = firstAbove(this.time, ns);
    return i ? `${brief(this.name)}: ${count(this.level[i - 1])}${this.ofCapacity}` : '';
  }
}

/** The stretch of time that the canvases show. */
class View {
  constructor(canvases) {
    this.panes = canvases.map(canvas => ({canvas, tracks: []}));
    this.from = this.to = this.last = 0;
    this.panes.forEach(pane => this.listen(pane));
    addEventListener('resize', () => this.draw());
    matchMedia('(prefers-color-scheme: dark)').onchange = () => this.draw();
  }

  /** Takes a list of tracks for each canvas. */
  load(...lists) {
    this.panes.forEach((pane, i) => pane.tracks = lists[i]);
    this.last = lists.flat().reduce((last, track) => Math.max(last, track.last), 1);
    this.show(0, this.last);
  }

  get perPixel() {
    return (this.to - this.from) / (this.width - GUTTER);
  }

  x(ns) {
    return Math.min(Math.max(GUTTER + (ns - this.from) / this.perPixel, GUTTER), this.width);
  }

  time(x) {
    return this.from + (x - GUTTER) * this.perPixel;
  }

  show(from, to) {
    const span = Math.min(Math.max(to - from, 20), this.last);
    this.from = Math.min(Math.max(from, 0), this.last - span);
    this.to = this.from + span;
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  zoom(factor, around = (this.from + this.to) / 2) {
    factor = Math.min(factor, Math.max((this.to - this.from) / 20, 1));
    this.show(around - (around - this.from) / factor, around + (this.to - around) / factor);
  }

  pan(ns) {
    this.show(this.from + ns, this.to + ns);
  }

  draw() {
    const style = getComputedStyle(document.body), step = (this.to - this.from) / 100;
    this.frame = 0;
    this.theme = Object.fromEntries(['ink', 'dim', 'rule', 'accent', 'unknown'].map(
        name => [name, style.getPropertyValue(`--${name}`)]));
    $('#range').textContent = `${duration(this.from, step)} to ${duration(this.to, step)}`;
    for (const pane of this.panes)
      if (pane.tracks.length)
        this.drawPane(pane);
  }

  drawPane({canvas, tracks}) {
    const height = tracks.reduce((sum, track) => sum + track.height, AXIS);
    // A browser draws nothing at all on a canvas that is too tall.
    const scale = Math.min(devicePixelRatio, 32000 / height), pen = canvas.getContext('2d');
    canvas.style.height = `${height}px`;
    this.width = Math.max(canvas.clientWidth, GUTTER + 1);
    canvas.width = this.width * scale;
    canvas.height = height * scale;
    pen.scale(scale, scale);
    pen.font = '11px system-ui, sans-serif';
    pen.textBaseline = 'middle';
    this.drawAxis(pen, height);
    let y = AXIS;
    for (const track of tracks) {
      pen.fillStyle = this.theme.rule;
      pen.fillRect(0, y - 1, this.width, 1);
      track.captions().forEach((caption, line) => {
        pen.fillStyle = track.whole === false ? this.theme.unknown
                        : line                ? this.theme.dim : this.theme.ink;
        pen.fillText(caption, 0, y + ROW / 2 + 15 * line, GUTTER - 8);
      });
      track.draw(pen, this, y);
      y += track.height;
    }
  }

  drawAxis(pen, height) {
    const least = Math.max(110 * this.perPixel, 1), power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find(times => times * power >= least);
    const first = Math.ceil(this.from / step);
    for (let i = 0; i < this.width / 100 && (first + i) * step < this.to; i++) {
      const ns = (first + i) * step, x = Math.floor(this.x(ns));
      pen.fillStyle = this.theme.rule;
      pen.fillRect(x, 0, 1, height);
      pen.fillStyle = this.theme.dim;
      pen.fillText(duration(ns, step), x + 4, AXIS / 2 - 1);
    }
  }

  tip({tracks}, x, y) {
    y -= AXIS;
    for (const track of tracks) {
      if (x >= GUTTER && y >= 0 && y < track.height)
        return track.tip(this.time(x), y, 2 * this.perPixel);
      y -= track.height;
    }
    return '';
  }

  listen(pane) {
    const {canvas} = pane, tip = $('#tip');
    let grabbed = null;
    canvas.addEventListener('wheel', event => {
      if (event.offsetX < GUTTER)
        return;
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
        this.pan(event.deltaX * this.perPixel);
      else
        this.zoom(2 ** (-event.deltaY / (event.deltaMode ? 6 : 200)), this.time(event.offsetX));
    }, {passive: false});
    canvas.onpointerdown = event => {
      grabbed = this.time(event.offsetX);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onlostpointercapture = () => grabbed = null;
    canvas.onpointerleave = () => tip.hidden = true;
    canvas.onpointermove = event => {
      if (grabbed !== null)
        this.pan(grabbed - this.time(event.offsetX));
      tip.textContent = grabbed === null ? this.tip(pane, event.offsetX, event.offsetY) : '';
      tip.hidden = !tip.textContent;
      tip.style.left = `${Math.min(event.clientX + 14, innerWidth - 260)}px`;
      tip.style.top = `${event.clientY + 16}px`;
    };
    canvas.onkeydown = event => {
      const fifth = (this.to - this.from) / 5;
      const action = {
        '+': () => this.zoom(2), '=': () => this.zoom(2), '-': () => this.zoom(0.5),
        'ArrowLeft': () => this.pan(-fifth), 'ArrowRight': () => this.pan(fifth),
        '0': () => this.show(0, this.last),
      }[event.key];
      if (action && !event.ctrlKey && !event.metaKey) {
        event.preventDefault();
        action();
      }
    };
  }
}
