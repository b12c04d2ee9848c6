// SPDX-License-Identifier: MIT
// The view lives in the address, after the '#', so that it survives a reload and can be sent.

/** Browsers refuse a page that rewrites its address as often as a drag would. */
const SETTLE_MS = 150;

class Address {
  parts = new URLSearchParams(location.hash.slice(1));
  timer = 0;

  /** @param {string} key */
  get(key) {
    return this.parts.get(key);
  }

  /**
   * Calls back whenever the address is another, and says whether a link led there.
   * @param {(followed: boolean) => void} show
   */
  watch(show) {
    this.show = show;
    addEventListener('popstate', () => {
      clearTimeout(this.timer);
      this.parts = new URLSearchParams(location.hash.slice(1));
      show(false);
    });
    addEventListener('click', event => {
      const link = /** @type {Element} */ (event.target).closest('a');
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey)
        return;
      event.preventDefault();
      this.follow(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));
    });
  }

  /** @param {Changes} changes */
  change(changes) {
    for (const [key, value] of Object.entries(changes)) {
      if (known(value))
        this.parts.set(key, `${value}`);
      else
        this.parts.delete(key);
    }
  }

  /** In full, since in a notebook's frame a bare '#' would stand for the notebook's address. */
  get url() {
    return `${location.href.split('#')[0]}#${this.parts}`;
  }

  write() {
    clearTimeout(this.timer);
    history.replaceState(null, '', this.url);
  }

  /**
   * Notes what the view has become, in the same entry of the history.
   * @type {(changes: Changes, often?: boolean) => void}
   */
  note(changes, often = false) {
    this.change(changes);
    clearTimeout(this.timer);
    if (often)
      this.timer = setTimeout(() => this.write(), SETTLE_MS);
    else
      this.write();
  }

  /**
   * Goes on in a new entry. A range and a selection belong to their run, and are left behind.
   * @type {(changes: Changes, followed?: boolean) => void}
   */
  follow(changes, followed = true) {
    this.write();
    if ('run' in changes && changes.run !== this.get('run') || 'select' in changes)
      this.change({from: null, to: null, select: null});
    if ('name' in changes)
      this.change({kind: null, category: null});
    this.change(changes);
    history.pushState(null, '', this.url);
    this.show?.(followed);
  }
}

const address = new Address();

/** @type {(changes: Changes, ...children: Child[]) => HTMLElement} */
function link(changes, ...children) {
  const node = element('a', '', ...children);
  const parts = Object.entries(changes).filter(([, value]) => known(value));
  node.setAttribute('href', `#${new URLSearchParams(parts.map(([key, value]) => [key, `${value}`]))}`);
  return node;
}

const filterBox = /** @type {HTMLInputElement} */ ($('#filter'));

/** Whether a text has what the address filters by, in any letter case. */
function filterTest() {
  const wanted = (address.get('filter') ?? '').trim().toLowerCase();
  return wanted ? (/** @type {string} */ text) => text.toLowerCase().includes(wanted) : null;
}

/** @param {() => void} refilter */
function watchFilter(refilter) {
  filterBox.oninput = () => {
    address.note({filter: filterBox.value || null}, true);
    refilter();
  };
}
