// SPDX-License-Identifier: MIT
// Tables that sort by any column, and show only the names that pass the filter.

const ROWS_AT_ONCE = 40;
const NATURAL = new Intl.Collator('en', {numeric: true});

/** @type {Map<string, Table<any>>} */
const tables = new Map();

/** @template Item */
class Table {
  box = element('div', 'rows');
  shown = ROWS_AT_ONCE;

  /**
   * It keeps the order of the last table with its id.
   * @param {string} id
   * @param {Item[]} items
   * @param {Column<Item>[]} columns
   * @param {(item: Item) => string} [nameOf] without which it is not filtered
   */
  constructor(id, items, columns, nameOf) {
    this.items = this.sorted = items;
    this.columns = columns;
    this.nameOf = nameOf;
    /** @type {{title: string, sign: number} | undefined} */
    this.order = tables.get(id)?.order;
    /** @type {Map<Item, HTMLElement>} */
    this.lines = new Map();
    tables.set(id, this);
    this.sort();
    this.draw();
  }

  /** What is not known comes last, whichever way it is sorted. */
  sort() {
    const {title, sign} = this.order ?? {sign: 1};
    const keyOf = this.columns.find(column => column.title === title)?.sort;
    if (!keyOf)
      return;
    this.sorted = this.items.map(item => ({item, key: keyOf(item)})).sort(({key: a}, {key: b}) => {
      if (!known(a) || !known(b))
        return Number(known(b)) - Number(known(a));
      return sign * (typeof a === 'number' && typeof b === 'number' ? a - b
                                                                    : NATURAL.compare(`${a}`, `${b}`));
    }).map(({item}) => item);
  }

  /** @param {Column<Item>} column */
  heading({title, sort, style}) {
    const sign = this.order?.title === title ? this.order.sign : 0;
    const node = element('th', style ?? '', !sort ? title : button('', () => {
      this.order = {title, sign: -sign || (style ? 1 : -1)};
      this.sort();
      this.draw();
    }, title));
    if (sign)
      node.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
    return node;
  }

  /** @param {Item} item */
  line(item) {
    const node = this.lines.get(item) ?? element(
        'tr', '', ...this.columns.map(column => element('td', column.style ?? '', column.cell(item))));
    this.lines.set(item, node);
    return node;
  }

  /**
   * Marks one item's row and no other, and scrolls the table to it if it is shown.
   * @param {Item | undefined} item
   */
  mark(item) {
    const {box} = this, line = item === undefined ? undefined : this.lines.get(item);
    this.lines.forEach(each => each.classList.toggle('current', each === line));
    if (line?.isConnected)
      box.scrollTop = clamp(box.scrollTop, line.offsetTop + line.offsetHeight - box.clientHeight,
                            line.offsetTop - line.offsetHeight);
  }

  draw() {
    const {nameOf, box} = this, passes = filterTest();
    const items = nameOf && passes ? this.sorted.filter(item => passes(nameOf(item))) : this.sorted;
    const controls = () => /** @type {HTMLElement[]} */ ([...box.querySelectorAll('a, button')]);
    const focused = controls().findIndex(node => node === document.activeElement);
    const more = () => {
      this.shown *= 5;
      this.draw();
    };
    box.replaceChildren(...present([
      element('table', '',
              element('thead', '', element('tr', '', ...this.columns.map(column => this.heading(column)))),
              element('tbody', '', ...items.slice(0, this.shown).map(item => this.line(item)))),
      items.length > this.shown &&
          note(`${count(this.shown)} of ${count(items.length)} rows. `, button('', more, 'Show more')),
      items.length < this.items.length &&
          note(`The filter hides ${count(this.items.length - items.length)} of ` +
               `${counted(this.items.length, 'row')}.`),
    ]));
    oneStop(box);
    controls()[focused]?.focus();
  }
}

/**
 * Nothing, if there are no items.
 * @type {<Item>(id: string, items: Item[] | undefined, columns: Column<Item>[],
 *               nameOf?: (item: Item) => string) => Child}
 */
const table = (id, items, columns, nameOf) => items?.length && new Table(id, items, columns, nameOf).box;

function filterTables() {
  for (const each of tables.values())
    if (each.nameOf && each.box.isConnected)
      each.draw();
}

/**
 * @type {<Item>(title: string, sort: (item: Item) => Count | undefined,
 *               format?: (value: Count | undefined) => string) => Column<Item>}
 */
const numbers = (title, sort, format = count) => ({title, sort, cell: item => format(sort(item))});

/** @type {<Item>(title: string, sort: (item: Item) => Count | undefined) => Column<Item>} */
const durations = (title, sort) => numbers(title, sort, duration);

/** @type {<Item>(title: string, sort: (item: Item) => string, cell?: (item: Item) => Child) => Column<Item>} */
const texts = (title, sort, cell = item => named(sort(item))) => ({title, sort, cell, style: 'text'});
