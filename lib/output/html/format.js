// SPDX-License-Identifier: MIT
// Elements and numbers. Text from the capture only ever becomes text nodes.
'use strict';

const PALETTE = ['#e8a33d', '#5fb878', '#b08ad9', '#6aa6e0', '#e58b8b',
                 '#5cc2c2', '#c4b454', '#e094c4', '#9bb0c4', '#c49a78'];
/** @type {[number, string][]} */
const UNITS = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']];
const MOST_ROWS = 1000;

const $ = selector => document.querySelector(selector);

/** The JSON in a data element, or null if the page has none of that name. */
function data(name) {
  const script = document.getElementById(`data-${name}`);
  return script && JSON.parse(script.textContent);
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className)
    node.className = className;
  node.append(...children);
  return node;
}

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

const known = value => value !== null && value !== undefined;

function count(value) {
  if (!known(value))
    return 'unknown';
  return value.toLocaleString('en-US', value < 100 ? {maximumSignificantDigits: 3}
                                                   : {maximumFractionDigits: 0});
}

const percent = share => known(share) ? `${(100 * share).toFixed(1)}%` : 'unknown';

/** With @step, gives enough digits to tell times that far apart. */
function duration(ns, step) {
  if (!known(ns))
    return 'unknown';
  const [scale, unit] = UNITS.find(([size]) => ns >= size || size === 1);
  const digits = step ? Math.ceil(Math.log10(scale / step) - 1e-9)
                      : 2 - Math.floor(Math.log10(ns / scale));
  return `${(ns / scale).toFixed(scale === 1 ? 0 : Math.max(digits, 0))} ${unit}`;
}

const colours = new Map();

/** A name keeps its colour in every run and section. */
function colourOf(name) {
  if (!colours.has(name))
    colours.set(name, PALETTE[colours.size % PALETTE.length]);
  return colours.get(name);
}

const longNames = new Map();

/** A long name loses its middle, and gains a number that tells it from the others. */
function brief(name, most = 120) {
  const letters = name.length > most ? [...name] : [];
  if (letters.length <= most)
    return name;
  if (!longNames.has(name))
    longNames.set(name, longNames.size + 1);
  return `${letters.slice(0, most / 2).join('')}…${letters.slice(-most / 4).join('')} ` +
         `#${longNames.get(name)}`;
}

/** A name in brief, and whole under the pointer. */
function named(name) {
  const node = element('span', '', brief(name));
  if (node.textContent !== name)
    node.title = name;
  return node;
}

function key(label, colour = colourOf(label)) {
  return element('span', 'key', styled(element('span', 'swatch'), {background: colour}),
                 named(label));
}

/** Each column is its heading, a function from row to cell, and 'text' if it is. */
function table(rows, columns) {
  const line = (tag, cell) =>
      element('tr', '', ...columns.map(column => element(tag, column[2], cell(column))));
  const box = element('div', 'rows', element(
      'table', '', line('th', column => column[0]),
      ...rows.slice(0, MOST_ROWS).map(row => line('td', column => column[1](row)))));
  if (rows.length > MOST_ROWS)
    box.append(element('p', 'note', `${count(rows.length - MOST_ROWS)} more are in report --json.`));
  return box;
}

/** Sets a section's content, and hides the section if there is none. */
function fill(id, ...children) {
  children = children.filter(Boolean);
  $(`#${id}`).hidden = !children.length;
  $(`#${id} > div`).replaceChildren(...children);
}

const note = text => element('p', 'note', text);
const fullName = item => named(item.category ? `${item.category}: ${item.name}` : item.name);
