// SPDX-License-Identifier: MIT
// Numbers and names as text.
'use strict';

const UNITS = ['ns', 'µs', 'ms', 's'];
const WHOLE = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const SMALL = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 3});

/**
 * @template T
 * @param {T | null | undefined} value
 * @returns {value is T}
 */
function known(value) {
  return value !== null && value !== undefined;
}

/** @param {Count | undefined} value */
const count = value => known(value) ? (Math.abs(value) < 100 ? SMALL : WHOLE).format(value) : 'unknown';

/** @type {(value: Count, noun: string) => string} */
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** @param {Count | undefined} share */
const percent = share => known(share) ? `${fixed(100 * share, 1)}%` : 'unknown';

/**
 * With separators, and rounded as the command does: a tie goes to the even digit.
 * @type {(value: number, digits: number) => string}
 */
function fixed(value, digits) {
  const scaled = value * 10 ** digits;
  const tie = Number.isInteger(value * 8) && scaled % 2 === 0.5;
  const [whole, fraction] = (tie ? Math.floor(scaled) / 10 ** digits : value).toFixed(digits).split('.');
  return whole.replace(/\B(?=(\d{3})+$)/g, ',') + (fraction ? `.${fraction}` : '');
}

/**
 * @param {Count | undefined} ns
 * @param {number} [step] gives enough digits to tell times this far apart
 */
function duration(ns, step) {
  if (!known(ns))
    return 'unknown';
  let value = Math.abs(ns), unit = 0;
  for (; value >= 999.5 && unit < UNITS.length - 1; unit++)
    value /= 1000;
  const digits = step ? Math.ceil(3 * unit - Math.log10(step) - 1e-9)
                      : Number(value < 99.95) + Number(value < 9.995);
  return `${ns < 0 ? '−' : ''}${fixed(value, Math.min(Math.max(digits, 0), 3 * unit))} ${UNITS[unit]}`;
}

/**
 * One of the command's sentences, with separators in its counts but not in its ids.
 * @param {string} sentence
 */
const separated = sentence => sentence.replace(/(\d) us\b/g, '$1 µs').replace(
    /(?<=^|\s|\()(?<!\b(?:[Rr]un|[Ll]ane|kind|stream) )\d{4,}(?=$|[\s,:;]|\.(?!\d))/g,
    digits => BigInt(digits).toLocaleString('en-US'));

/** @type {Map<string, number>} */
const longNames = new Map();

/**
 * A long name loses its middle, and gains a number that tells it from the others.
 * @param {string} name
 */
function brief(name) {
  const letters = name.length > 44 ? [...name] : [];
  if (letters.length <= 44)
    return name;
  if (!longNames.has(name))
    longNames.set(name, longNames.size + 1);
  return `${letters.slice(0, 24).join('')}…${letters.slice(-12).join('')} #${longNames.get(name)}`;
}

/** @param {Name} item */
const fullName = item => item.category ? `${item.category}: ${item.name}` : item.name;

/** @param {string} word */
const shellWord = word => /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(Math.min(value, high), low);
