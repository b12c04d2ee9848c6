// SPDX-License-Identifier: MIT
// The timeline's mouse, touch and keys.

/** Pixels that a press may move and still be a click, and that a tap may miss by. */
const CLICK_SLACK = 4, TAP_SLACK = 12;

/**
 * The next slice of a row, either way.
 * @type {(slice: Slice, way: number) => Slice | null}
 */
function sliceBeside({track, index}, way) {
  const {members} = track.rows[track.depth[index]], next = members[firstAbove(members, index) - 1 + way];
  return known(next) && view.scene.holds({track, index: next}) ? {track, index: next} : null;
}

/**
 * In the next row up or down that has any, the slice that is nearest in time.
 * @type {(slice: Slice | null, way: number) => Slice | null}
 */
function sliceAcross(slice, way) {
  const rows = view.scene.slices.flatMap(track => track.rows), ns = slice ? view.focusTime() : view.from;
  const own = slice ? rows.indexOf(slice.track.rows[slice.track.depth[slice.index]]) : -1;
  for (let at = own + way; rows[at]; at += way) {
    const found = {track: rows[at].track, index: rows[at].members[rows[at].nearest(ns, Infinity)]};
    if (view.scene.holds(found))
      return found;
  }
  return null;
}

/**
 * The step of the critical path before or after a slice. From any other, its last or its first.
 * @type {(slice: Slice | null, way: number) => Slice | null}
 */
function stepBeside(slice, way) {
  const steps = ((slice && view.scene.graphOf(slice)) ?? view.scene.graphs[0])?.steps ?? [];
  const at = slice ? steps.findIndex(step => step.node === slice.track.node[slice.index]) : -1;
  return (at < 0 ? steps.at(way > 0 ? 0 : -1) : steps[at + way])?.slice ?? null;
}

/**
 * @param {Slice | null} slice
 * @param {number} [tooSmall]
 */
function moveTo(slice, tooSmall) {
  if (!slice)
    return;
  select(slice, true);
  view.reveal(slice, tooSmall);
}

/** @param {KeyboardEvent} event */
function keyAction({key, shiftKey}) {
  const slice = view.selected;
  /** @param {number} way */
  const sideways = way => shiftKey ? view.pan(way * view.span / 5)
                                   : moveTo(slice ? sliceBeside(slice, way) : sliceAcross(null, 1));
  return {
    '+': () => view.zoom(2), '=': () => view.zoom(2), '-': () => view.zoom(0.5), '0': () => view.showAll(),
    'ArrowLeft': () => sideways(-1), 'ArrowRight': () => sideways(1),
    'ArrowUp': () => moveTo(sliceAcross(slice, slice ? -1 : 1)), 'ArrowDown': () => moveTo(sliceAcross(slice, 1)),
    '[': () => moveTo(stepBeside(slice, -1), SMALL_SLICE), ']': () => moveTo(stepBeside(slice, 1), SMALL_SLICE),
    'Enter': () => slice && view.zoomTo(slice), 'Escape': () => select(null),
  }[key];
}

/** The wheel alone scrolls, as it does everywhere. A pinch comes as a wheel with Ctrl. */
function listenToWheel() {
  view.canvas.addEventListener('wheel', event => {
    const [across, down] = [event.deltaX, event.deltaY].map(delta => delta * (event.deltaMode ? 33 : 1));
    if (event.ctrlKey || event.metaKey)
      view.zoom(2 ** (-down / 200), view.time(Math.max(event.offsetX, view.gutter)));
    else if (event.shiftKey || Math.abs(across) > Math.abs(down))
      view.pan((across || down) * view.perPixel);
    else
      return;
    event.preventDefault();
  }, {passive: false});
}

function forgetPointer() {
  view.pointer = null;
  showTip('');
}

function listenToPointer() {
  const {canvas} = view;
  /** @type {{x: number, ns: number, moved: boolean} | null} */
  let press = null;
  canvas.onpointerdown = event => {
    if (event.button)
      return;
    press = {x: event.offsetX, ns: view.time(event.offsetX), moved: false};
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = event => {
    if (press && (press.moved ||= Math.abs(event.offsetX - press.x) > CLICK_SLACK)) {
      forgetPointer();
      view.pan(press.ns - view.time(event.offsetX));
    } else if (event.pointerType !== 'touch') {
      view.pointer = {x: event.clientX, y: event.clientY};
      view.updateTip();
    }
  };
  canvas.onpointerup = event => {
    if (press && !press.moved)
      select(view.hit(event.offsetX, event.offsetY,
                      event.pointerType === 'touch' ? TAP_SLACK : CLICK_SLACK).slice, true);
  };
  canvas.onlostpointercapture = () => press = null;
  canvas.onpointerleave = forgetPointer;
  canvas.ondblclick = () => view.selected && view.zoomTo(view.selected);
  addEventListener('scroll', forgetPointer);
}

function listenToTimeline() {
  listenToWheel();
  listenToPointer();
  view.scroller.onscroll = () => view.redraw();
  view.canvas.onkeydown = event => {
    // Some keyboards need AltGr for a bracket, which may come as Ctrl and Alt together.
    const action = !event.metaKey && event.ctrlKey === event.altKey && keyAction(event);
    if (!action)
      return;
    event.preventDefault();
    action();
  };
  $('#zoom-in').onclick = () => view.zoom(2);
  $('#zoom-out').onclick = () => view.zoom(0.5);
  $('#zoom-reset').onclick = () => view.showAll();
  oneStop($('#tools'));
}
