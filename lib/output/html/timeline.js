// SPDX-License-Identifier: MIT
// Draws a scene's lanes over one axis of time. The canvas has only those in sight.

const LEAST_SPAN = 20, MOST_ARROWS = 40;

class Timeline {
  canvas = /** @type {HTMLCanvasElement} */ ($('#lanes'));
  scroller = $('#scroller');
  theme = currentTheme();
  from = 0;
  to = 0;
  width = 0;
  height = 0;
  gutter = 0;
  frame = 0;
  /** @type {Slice | null} */
  selected = null;
  /** @type {{inputs: Slice[], waiters: Slice[]}} */
  arrows = {inputs: [], waiters: []};
  /**
   * For each label, whether it is lit; or null if nothing is dimmed.
   * @type {Uint8Array | null}
   */
  lit = null;
  /**
   * Where in the window the mouse rests on the canvas.
   * @type {{x: number, y: number} | null}
   */
  pointer = null;
  /** @type {() => void} */
  onMove = () => {};

  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
  }

  /** @param {Scene} scene */
  load(scene) {
    this.scene = scene;
    styled($('#scroller > div'), {height: `${scene.height}px`});
    this.from = scene.lanes.length ? scene.from : 0;
    this.to = this.from + this.wholeSpan;
    this.scroller.scrollTop = 0;
    this.measure();
  }

  measure() {
    this.height = Math.min(this.scene.height, this.scroller.clientHeight);
    this.canvas.style.height = `${this.height}px`;
    this.width = this.canvas.clientWidth;
    this.gutter = Math.min(180, Math.floor(0.32 * this.width));
    this.theme = currentTheme();
    this.redraw();
  }

  get span() {
    return this.to - this.from;
  }

  get wholeSpan() {
    return Math.max(this.scene.to - this.scene.from, LEAST_SPAN);
  }

  get perPixel() {
    return this.span / (this.width - this.gutter - 2);
  }

  /** @param {number} ns */
  x(ns) {
    return clamp(this.gutter + (ns - this.from) / this.perPixel, this.gutter, this.width);
  }

  /** @param {number} x */
  time(x) {
    return this.from + (x - this.gutter) * this.perPixel;
  }

  /**
   * The top of a slice, on the canvas.
   * @param {Slice} slice
   */
  y({track, index}) {
    return (this.scene.laneOf.get(track)?.top ?? NaN) + ROW * track.depth[index] - this.scroller.scrollTop;
  }

  /** @type {(from: number, to: number) => void} */
  show(from, to) {
    const span = clamp(Math.round(to - from), LEAST_SPAN, this.wholeSpan);
    this.from = clamp(Math.round(from), this.scene.from, this.scene.from + this.wholeSpan - span);
    this.to = this.from + span;
    const [first, last] = [this.from, this.to].map(
        ns => span < this.wholeSpan ? ns - this.scene.from : null);
    if (`${first}` !== `${address.get('from')}` || `${last}` !== `${address.get('to')}`)
      address.note({from: first, to: last}, true);
    this.onMove();
    this.redraw();
  }

  showAll() {
    this.show(this.scene.from, Infinity);
  }

  /** @type {(factor: number, around?: number) => void} */
  zoom(factor, around = this.focusTime()) {
    factor = Math.min(factor, Math.max(this.span / LEAST_SPAN, 1));
    this.show(around - (around - this.from) / factor, around + (this.to - around) / factor);
  }

  /** The middle of the selection if that is in sight, or else of the view. */
  focusTime() {
    const middle = this.selected ? (startOf(this.selected) + endOf(this.selected)) / 2 : NaN;
    return middle >= this.from && middle <= this.to ? middle : (this.from + this.to) / 2;
  }

  /** @param {number} ns */
  pan(ns) {
    this.show(this.from + ns, this.to + ns);
  }

  /**
   * Shows a slice with room around it: as far as what held it up, if that leaves it large
   * enough; and for an instant, as far as its neighbours.
   * @param {Slice} slice
   */
  zoomTo(slice) {
    const {track, index} = slice, [start, end] = [startOf(slice), endOf(slice)];
    const [input] = this.arrows.inputs, length = end - start;
    const room = clamp(input ? 1.2 * (start - startOf(input)) : 0, 2 * length, 30 * length) ||
        (track.start[Math.min(index + 5, track.start.length - 1)] - track.start[Math.max(index - 5, 0)]) ||
        this.span / 2;
    this.show(start - room, end + room);
  }

  /**
   * Scrolls to a slice's lane.
   * @param {Slice} slice
   */
  scrollTo(slice) {
    const y = this.y(slice);
    if (y < AXIS || y + ROW > this.height)
      this.scroller.scrollTop += y - this.height / 2;
  }

  /**
   * Moves no more than it takes to see a slice; and zooms too, if it is `tooSmall` pixels wide.
   * @type {(slice: Slice, tooSmall?: number) => void}
   */
  reveal(slice, tooSmall = 0) {
    const [start, end] = [startOf(slice), endOf(slice)];
    if (end - start < tooSmall * this.perPixel || end - start > this.span)
      this.zoomTo(slice);
    else
      this.pan(start < this.from || end > this.to ? (start + end - this.from - this.to) / 2 : 0);
    this.scrollTo(slice);
  }

  /**
   * What lies at a point of the canvas.
   * @type {(x: number, y: number, slack?: number) => {lane?: Lane, slice: Slice | null}}
   */
  hit(x, y, slack = 3) {
    const down = y + this.scroller.scrollTop;
    const lane = y < AXIS ? undefined : this.scene.lanes.find(each => down < each.top + each.height);
    const track = lane?.track;
    if (!lane || !(track instanceof Slices) || x < this.gutter)
      return {lane, slice: null};
    const row = track.rows[Math.floor((down - lane.top) / ROW)];
    const place = row?.nearest(this.time(x), slack * this.perPixel) ?? -1;
    return {lane, slice: place < 0 ? null : {track, index: row.members[place]}};
  }

  /** It is made anew after each drawing, so it is always about what is under the pointer. */
  updateTip() {
    if (!this.pointer)
      return;
    const box = this.canvas.getBoundingClientRect(), x = this.pointer.x - box.x;
    const {lane, slice} = this.hit(x, this.pointer.y - box.y);
    let text = slice ? `${this.scene.title(slice)}\n${lengthText(slice)}` : '';
    if (lane && x < this.gutter)
      text = `${lane.caption.slice(0, 300)}\n${lane.aside}`.trim();
    else if (lane?.track instanceof Levels)
      text = lane.track.describe(this.time(x), 2 * this.perPixel);
    showTip(text, this.pointer.x, this.pointer.y);
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.frame = 0;
    if (!this.scene.lanes.length)
      return;
    const pen = penOf(this.canvas), scrolled = this.scroller.scrollTop, ticks = this.ticks();
    const lanes = this.scene.lanes.filter(
        lane => lane.top + lane.height > scrolled + AXIS && lane.top < scrolled + this.height);
    for (const lane of lanes)
      this.drawCaption(pen, lane, lane.top - scrolled);
    pen.fillStyle = this.theme.rule;
    for (const {x} of ticks)
      for (const lane of lanes.filter(each => each.track))
        pen.fillRect(x, lane.top - scrolled, 1, lane.height);
    for (const lane of lanes)
      lane.track?.draw(pen, this, lane.top - scrolled);
    if (this.selected)
      this.drawSelection(pen, this.selected);
    this.drawAxis(pen, ticks);
    $('#range').textContent = [this.from, this.to].map(
        ns => duration(ns - this.scene.from, this.span / 100)).join(' to ');
    this.updateTip();
  }

  /** @type {(pen: CanvasRenderingContext2D, lane: Lane, y: number) => void} */
  drawCaption(pen, {track, caption, aside, height}, y) {
    const {theme} = this, room = (track ? this.gutter : this.width) - 10;
    if (!track || track === this.selected?.track) {
      pen.fillStyle = track ? theme.mark : theme.rule;
      pen.fillRect(0, y, this.width, height);
    }
    pen.fillStyle = theme.rule;
    pen.fillRect(0, y - 1, this.width, 1);
    const flawed = track?.about.whole === false;
    const hasRoom = pen.measureText(`${caption}  ${aside}`).width < room;
    pen.fillStyle = track instanceof Slices && track.tone ? theme[track.tone] : flawed ? theme.unknown : theme.ink;
    pen.fillText(fitted(pen, track ? brief(caption) : caption, room), 3, y + ROW / 2);
    pen.fillStyle = flawed ? theme.unknown : theme.dim;
    if (aside && hasRoom)
      pen.fillText(aside, room + 3 - pen.measureText(aside).width, y + ROW / 2);
    if (track instanceof Levels)
      present([track.about.thread, `peak ${count(track.peak)}${track.ofCapacity}`]).forEach(
          (line, i) => pen.fillText(fitted(pen, `${line}`, room), 3, y + ROW / 2 + 14 * (i + 1)));
  }

  ticks() {
    const zero = this.scene.from, least = Math.max(100 * this.perPixel, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(times => times * power >= least) ?? 10), ticks = [];
    for (let n = Math.ceil((this.from - zero) / step); zero + n * step <= this.to && ticks.length < 99; n++)
      ticks.push({x: Math.floor(this.x(zero + n * step)), text: duration(n * step, step)});
    return ticks;
  }

  /**
   * A label stands after its tick; the last, if it has no room there, before it or nowhere.
   * @type {(pen: CanvasRenderingContext2D, ticks: {x: number, text: string}[]) => void}
   */
  drawAxis(pen, ticks) {
    let taken = 0;
    pen.clearRect(0, 0, this.width, AXIS - 1);
    pen.fillStyle = this.theme.dim;
    for (const {x, text} of ticks) {
      const {width} = pen.measureText(text), left = x + 4 + width <= this.width ? x + 4 : x - 4 - width;
      pen.fillRect(x, 3, 1, AXIS - 4);
      if (left < taken)
        continue;
      pen.fillText(text, left, AXIS / 2 - 1);
      taken = left + width + 6;
    }
  }

  /** @type {(pen: CanvasRenderingContext2D, slice: Slice) => void} */
  drawSelection(pen, slice) {
    pen.save();
    pen.beginPath();
    pen.rect(this.gutter - 2, 0, this.width, this.height);
    pen.clip();
    this.arrows.waiters.slice(0, MOST_ARROWS).forEach(other => this.drawArrow(pen, slice, other, this.theme.accent));
    this.arrows.inputs.slice(0, MOST_ARROWS).forEach(other => this.drawArrow(pen, other, slice, this.theme.ink));
    if (endOf(slice) >= this.from && startOf(slice) <= this.to) {
      const left = this.x(startOf(slice));
      pen.strokeStyle = this.theme.ink;
      pen.lineWidth = 2;
      pen.strokeRect(left - 1, this.y(slice), Math.max(this.x(endOf(slice)) - left, 1) + 1, ROW - 1);
    }
    pen.restore();
  }

  /** @type {(pen: CanvasRenderingContext2D, from: Slice, to: Slice, colour: string) => void} */
  drawArrow(pen, from, to, colour) {
    const [x0, x1] = [Math.max(Math.min(endOf(from), startOf(to)), startOf(from)), startOf(to)].map(
        ns => clamp(this.gutter + (ns - this.from) / this.perPixel, -2000, this.width + 2000));
    const [y0, y1] = [from, to].map(slice => this.y(slice) + ROW / 2), bend = clamp((x1 - x0) / 2, 16, 80);
    pen.strokeStyle = pen.fillStyle = colour;
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.bezierCurveTo(x0 + bend, y0, x1 - bend - 6, y1, x1 - 6, y1);
    pen.stroke();
    pen.beginPath();
    pen.arc(x0, y0, 2, 0, 2 * Math.PI);
    pen.moveTo(x1, y1);
    pen.lineTo(x1 - 7, y1 - 3.5);
    pen.lineTo(x1 - 7, y1 + 3.5);
    pen.fill();
  }
}

/** @param {Slice} slice */
function lengthText(slice) {
  const flags = slice.track.flags[slice.index], length = duration(endOf(slice) - startOf(slice));
  if (flags & UNTIMED)
    return 'unknown: its times cannot be trusted';
  if (flags & OPEN)
    return `at least ${length}: its end was not recorded`;
  return flags & INSTANT ? 'an instant' : slice.track.tone ? `somewhere within ${length}` : length;
}
