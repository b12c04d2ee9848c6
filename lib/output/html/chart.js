// SPDX-License-Identifier: MIT
// The time of every run, as a chart that picks one.

const CHART_LEFT = 62, CHART_TOP = 8, CHART_FOOT = 24, WIDEST_BAR = 48;
/** If the longest run is this many times the median, the axis is of logarithms. */
const SKEWED = 8;

class RunChart {
  canvas = /** @type {HTMLCanvasElement} */ ($('#chart'));
  /**
   * Each bar is of the run that most needs seeing, of those that share its pixel.
   * @type {Run[]}
   */
  bars = [];
  barWidth = 1;
  longest = chosenRuns.reduce((most, run) => Math.max(most, run.time ?? 0), 0);

  constructor() {
    const {canvas} = this;
    canvas.onpointermove = event => showTip(this.describe(this.at(event.offsetX)), event.clientX, event.clientY);
    canvas.onpointerleave = () => showTip('');
    canvas.onclick = event => this.pick(this.at(event.offsetX));
    canvas.onkeydown = event => {
      const at = view.scene.run ? chosenRuns.indexOf(view.scene.run) : -1;
      const run = {ArrowLeft: chosenRuns[at - 1], ArrowRight: chosenRuns[at + 1],
                   Home: chosenRuns[0], End: chosenRuns.at(-1)}[event.key];
      if (run && !event.altKey) {
        event.preventDefault();
        this.pick(run);
      }
    };
  }

  /** @param {Run} [run] */
  pick(run) {
    if (run && run !== view.scene.run)
      address.follow({run: run.key}, false);
  }

  /**
   * A thin bar is hard to hit, so of those around the pointer it takes one that stands out.
   * @param {number} x
   */
  at(x) {
    const bar = Math.floor((x - CHART_LEFT) / this.barWidth), reach = this.barWidth < 3 ? 2 : 0;
    const near = bar < 0 ? [] : this.bars.slice(Math.max(bar - reach, 0), bar + reach + 1);
    return near.length ? near.reduce(moreNotable) : undefined;
  }

  /** @param {Run} [run] */
  describe(run) {
    return !run ? '' : `Run ${run.name}: ${run.timeText}, ${run.verdict}` +
                       (run.detail ? '' : '\nIts records are not in this page');
  }

  /** The share of the chart's height that a time has. */
  scale() {
    const {min_ns: min = 1, p50_ns: median = 1} = report.run_time ?? {}, max = this.longest;
    const low = Math.max(min, 1) / 2, skewed = max > SKEWED * median && max > 2 * low;
    return {skewed, share: (/** @type {number} */ ns) =>
        skewed ? Math.log(Math.max(ns, low) / low) / Math.log(max / low) : ns / (max || 1)};
  }

  draw() {
    const pen = penOf(this.canvas), theme = currentTheme(), {skewed, share} = this.scale();
    const width = this.canvas.clientWidth - CHART_LEFT, floor = this.canvas.clientHeight - CHART_FOOT;
    const room = floor - CHART_TOP, length = Math.min(chosenRuns.length, width);
    if (length < 1)
      return;
    const barOf = (/** @type {number} */ place) => Math.floor(place * length / chosenRuns.length);
    const left = (/** @type {number} */ bar) => CHART_LEFT + bar * this.barWidth;
    this.barWidth = Math.min(width / length, WIDEST_BAR);
    const thick = this.barWidth > 4 ? this.barWidth - 2 : this.barWidth;
    this.bars = [];
    pen.fillStyle = theme.dim;
    chosenRuns.forEach((run, i) => {
      this.bars[barOf(i)] = moreNotable(this.bars[barOf(i)] ?? run, run);
      if (run.detail && detailedRuns.length < chosenRuns.length)
        pen.fillRect(left(barOf(i)), floor + 3, Math.max(thick, 2), 2);
      if (i && run.stream !== chosenRuns[i - 1].stream)
        pen.fillRect(left(barOf(i)) - 1, floor, 1, 8);
    });
    /** @type {(run: Run, bar: number, alpha: number) => void} */
    const drawBar = (run, bar, alpha) => {
      const height = known(run.time) ? Math.max(room * share(run.time), 1) : room;
      pen.fillStyle = theme[run.verdict === 'complete' ? 'accent' : run.verdict];
      pen.globalAlpha = alpha;
      // A time that is not known is a ladder, and no height at all.
      for (let y = 0; y < height; y += known(run.time) ? height : 5)
        pen.fillRect(left(bar), floor - height + y, thick, known(run.time) ? height : 1);
      pen.globalAlpha = 1;
    };
    this.bars.forEach((run, bar) => drawBar(run, bar, 0.55));
    const {run} = view.scene, place = run ? chosenRuns.indexOf(run) : -1;
    if (run && place >= 0) {
      const text = `▲ run ${run.name}`, x = left(barOf(place)) + thick / 2, size = pen.measureText(text).width;
      drawBar(run, barOf(place), 1);
      pen.fillStyle = theme.ink;
      if (x + size < CHART_LEFT + width)
        pen.fillText(text, x - 5, floor + 15);
      else
        pen.fillText(`run ${run.name} ▲`, Math.min(x + 5, CHART_LEFT + width) - size, floor + 15);
    }
    this.drawScale(pen, theme, ns => floor - room * share(ns), left(length));
    pen.fillText(skewed ? 'log scale' : '', 0, floor + 15);
  }

  /** @type {(pen: CanvasRenderingContext2D, theme: Record<string, string>, y: (ns: number) => number, right: number) => void} */
  drawScale(pen, theme, y, right) {
    const time = report.run_time;
    pen.fillStyle = theme.dim;
    if (!time)
      return;
    pen.fillText(duration(this.longest), 0, y(this.longest));
    if (y(time.p50_ns) - y(this.longest) >= 12)
      pen.fillText(duration(time.p50_ns), 0, y(time.p50_ns));
    for (let x = CHART_LEFT - 4; x < right; x += 6)
      pen.fillRect(x, Math.round(y(time.p50_ns)), 2, 1);
  }
}

/**
 * The longer run. One that is not complete counts as twice the median, if it is shorter.
 * @type {(a: Run, b: Run) => Run}
 */
function moreNotable(a, b) {
  const usual = report.run_time?.p50_ns ?? 0;
  const weight = (/** @type {Run} */ run) =>
      Math.max(run.time ?? 0, run.verdict === 'complete' ? 0 : 2 * usual + 1);
  return weight(b) > weight(a) ? b : a;
}
