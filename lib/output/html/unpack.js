// SPDX-License-Identifier: MIT
// Reads the numbers that html.h packs into strings.

const DIGITS = new Uint8Array(128);
[...'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/']
    .forEach((digit, value) => DIGITS[digit.charCodeAt(0)] = value);

class Unpacker {
  at = 0;
  /** The halves of the last id. */
  high = 0;
  low = 0;

  /** @param {string} text */
  constructor(text) {
    this.bytes = new TextEncoder().encode(text);
  }

  get done() {
    return this.at >= this.bytes.length;
  }

  number() {
    let digit = DIGITS[this.bytes[this.at++]], value = digit & 31;
    for (let scale = 32; digit >= 32; scale *= 32) {
      digit = DIGITS[this.bytes[this.at++]];
      value += (digit & 31) * scale;
    }
    return value;
  }

  /** @returns {Count} */
  count() {
    const value = this.number();
    return value ? value - 1 : null;
  }

  /** The sign comes first, so that a large change cannot round it away. */
  change() {
    const negative = DIGITS[this.bytes[this.at]] & 1, size = (this.number() - negative) / 2;
    return negative ? -size : size;
  }

  id() {
    const past = this.number();
    if (past) {
      this.low += past - 1;
    } else {
      this.high = this.number();
      this.low = this.number();
    }
  }
}

/** @type {(high: number, low: number) => string} */
const idText = (high, low) => `${high ? BigInt(high) << 32n | BigInt(low) : low}`;

/**
 * The first index from `low` on whose value is over `limit`.
 * @param {ArrayLike<number>} values
 * @param {number} limit
 */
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
