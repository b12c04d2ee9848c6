// SPDX-License-Identifier: MIT
// Elements. Text from the capture only ever becomes text nodes and attributes' values.

/** @param {string} selector */
const $ = selector => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * The JSON in a data element, or null if the page has none of that name.
 * @param {string} name
 */
function data(name) {
  return JSON.parse(document.getElementById(`data-${name}`)?.textContent ?? 'null');
}

/** @param {Child[]} children */
const present = children => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/** @type {(tag: string, className: string, ...children: Child[]) => HTMLElement} */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className)
    node.className = className;
  node.append(...present(children));
  return node;
}

/** @type {(node: HTMLElement, style: Record<string, string | number>) => HTMLElement} */
function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

/** @type {(className: string, action: () => void, ...children: Child[]) => HTMLElement} */
function button(className, action, ...children) {
  const node = element('button', className, ...children);
  node.onclick = action;
  return node;
}

/** @param {Child[]} children */
const note = (...children) => element('p', 'note', ...children);

/** @param {string} colour */
const swatch = colour => styled(element('span', 'swatch'), {background: colour});

/**
 * A name in brief, and whole under the pointer.
 * @param {string} name
 */
function named(name) {
  const node = element('span', 'name', brief(name));
  if (name.length > 12)
    node.title = name;
  return node;
}

/**
 * Sets a section's content, and hides the section if there is none.
 * @type {(id: string, ...children: Child[]) => void}
 */
function fill(id, ...children) {
  $(`#${id}`).hidden = !present(children).length;
  $(`#${id} > div`).replaceChildren(...present(children));
}

/**
 * A command to run, and a button that copies it.
 * @param {string[]} words
 */
function command(words) {
  const code = element('code', '', words.map(shellWord).join(' '));
  const copy = button('', () => {
    getSelection()?.selectAllChildren(code);
    navigator.clipboard?.writeText(code.textContent ?? '').then(() => copy.textContent = 'Copied', () => {});
  }, 'Copy');
  return element('div', 'command', code, copy);
}

/**
 * A histogram. A bar that is not empty always shows.
 * @param {number[]} counts
 */
function bars(counts) {
  const most = Math.max(...counts, 1), width = 100 / counts.length;
  const corners = counts.map((here, i) => {
    const y = here ? Math.min(100 - 100 * here / most, 90) : 100;
    return `${i * width}% ${y}%, ${(i + 1) * width}% ${y}%`;
  });
  return element('div', 'bars', styled(element('div', ''),
                                       {clipPath: `polygon(0 100%, ${corners.join(', ')}, 100% 100%)`}));
}

/** @type {(from: Count, to: Count) => HTMLElement} */
const axisEnds = (from, to) =>
    element('div', 'ends note', element('span', '', duration(from)), element('span', '', duration(to)));

/**
 * In a table, the control of the next row that has one, in the nearest column.
 * @type {(controls: HTMLElement[], from: HTMLElement, way: number) => HTMLElement | undefined}
 */
function controlInNextRow(controls, from, way) {
  const column = (/** @type {HTMLElement} */ node) =>
      /** @type {HTMLTableCellElement?} */ (node.closest('td, th'))?.cellIndex ?? 0;
  const row = from.closest('tr');
  let at = controls.indexOf(from) + way;
  while (row?.contains(controls[at] ?? null))
    at += way;
  const next = controls[at]?.closest('tr');
  return !next ? controls[at] : controls.filter(node => next.contains(node)).sort(
      (a, b) => Math.abs(column(a) - column(from)) - Math.abs(column(b) - column(from)))[0];
}

/**
 * Makes the links and buttons in a box one stop for Tab, within which the arrow keys move.
 * @param {HTMLElement} box
 */
function oneStop(box) {
  const controls = /** @type {HTMLElement[]} */ ([...box.querySelectorAll('a, button')]);
  const stopAt = (/** @type {EventTarget?} */ stop) =>
      controls.forEach(node => node.tabIndex = node === stop ? 0 : -1);
  stopAt(controls[0]);
  if (controls.length)
    box.tabIndex = -1;
  box.onkeydown = event => {
    const from = /** @type {HTMLElement} */ (event.target), at = controls.indexOf(from);
    const to = {
      ArrowLeft: controls[at - 1], ArrowRight: controls[at + 1],
      ArrowUp: controlInNextRow(controls, from, -1), ArrowDown: controlInNextRow(controls, from, 1),
      Home: controls[0], End: controls.at(-1),
    }[event.key];
    if (!to || event.altKey)
      return;
    event.preventDefault();
    stopAt(to);
    to.focus();
  };
  return box;
}

/**
 * Shows the tooltip by a point of the window, and wholly within that. No text hides it.
 * @type {(text: string, x?: number, y?: number) => void}
 */
function showTip(text, x = 0, y = 0) {
  const tip = $('#tip'), room = document.documentElement;
  tip.hidden = !text;
  if (!text)
    return;
  tip.textContent = text;
  const {width, height} = tip.getBoundingClientRect();
  tip.style.left = `${clamp(x + 14, 4, room.clientWidth - width - 4)}px`;
  tip.style.top = `${Math.max(y + 16 + height < room.clientHeight ? y + 16 : y - height - 10, 4)}px`;
}

/**
 * Fits a canvas's pixels to its size, and clears it.
 * @type {(canvas: HTMLCanvasElement) => CanvasRenderingContext2D}
 */
function penOf(canvas) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map(
      size => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height)
    Object.assign(canvas, {width, height});
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, canvas.clientWidth, canvas.clientHeight);
  pen.font = '11px system-ui, sans-serif';
  pen.textBaseline = 'middle';
  return pen;
}

/** The style sheet's colours, for drawing with. */
function currentTheme() {
  const style = getComputedStyle(document.body);
  return Object.fromEntries(['card', 'ink', 'dim', 'rule', 'mark', 'accent', 'complete', 'lossy', 'unknown']
                                .map(name => [name, style.getPropertyValue(`--${name}`).trim()]));
}
