// SPDX-License-Identifier: MIT
// Fills in the sections of diff.html from the comparison's JSON.

/** @type {DiffData} */
const diff = data('diff');
const TONES = {slower: 'unknown', faster: 'complete', same: 'note', unknown: 'lossy'};

/** @param {Count | undefined} ratio */
function change(ratio) {
  if (!known(ratio))
    return 'unknown';
  return ratio >= 2 ? `${count(ratio)}×` : `${ratio >= 1 ? '+' : ''}${percent(ratio - 1)}`;
}

/** @param {Change} item */
const interval = item => known(item.low) ? `${change(item.low)} to ${change(item.high)}` : 'unknown';

/**
 * The interval, on an axis of logarithms whose middle is no change.
 * @type {(item: Change, reach: number) => HTMLElement}
 */
function intervalBar(item, reach) {
  const [low, high] = [item.low, item.high].map(
      ratio => clamp(50 + 50 * Math.log(ratio ?? item.ratio ?? 1) / reach, 0, 99));
  return element('div', `interval ${TONES[item.verdict]}`,
                 known(item.ratio) && styled(element('div', ''), {left: `${low}%`, width: `${high - low}%`}));
}

/** @type {(title: string, side: DiffSide) => HTMLElement} */
const sideLine = (title, {runs, file, files, verdict}) =>
    note(`${title}: ${counted(runs, 'run')} of ${file}${files > 1 ? ` and ${count(files - 1)} more` : ''}, `,
         element('span', verdict, verdict));

function showDiffVerdict() {
  const [slower, faster, same, unknown] = Object.keys(TONES).map(
      verdict => diff.changes.filter(item => item.verdict === verdict).length);
  const time = diff.run_time;
  $('#verdict').className = TONES[slower ? 'slower' : unknown || !diff.changes.length ? 'unknown' : 'faster'];
  $('#verdict h1').textContent = `${count(slower)} slower, ${count(faster)} faster, ` +
      `${count(same)} the same within the noise, ${count(unknown)} unknown`;
  fill('verdict',
       time && element('p', '', `Time of a run: ${duration(time.old_ns)}, then ${duration(time.new_ns)}: ` +
                                `${change(time.ratio)} (95% interval: ${interval(time)}).`),
       sideLine('Old', diff.old), sideLine('New', diff.new));
}

function showChanges() {
  const reach = 1.2 * diff.changes.reduce(
      (most, item) => Math.max(most, Math.abs(Math.log(item.ratio ?? 1))), 0.05);
  fill('changes', table('changes', diff.changes, [
    texts('name', fullName),
    texts('kind', item => item.kind ?? ''),
    texts('verdict', item => item.verdict, item => element('span', TONES[item.verdict], item.verdict)),
    numbers('change', item => item.ratio, change),
    {title: '95% interval', cell: interval, sort: item => item.low},
    {title: '', cell: item => intervalBar(item, reach)},
    texts('over', item => item.over),
    durations('old', item => item.old_ns),
    durations('new', item => item.new_ns),
    numbers('old calls', item => item.old_count),
    numbers('new calls', item => item.new_count),
  ], fullName));
}

/** @param {'added' | 'removed'} id */
function showOnly(id) {
  fill(id, table(id, diff[id], [
    texts('name', fullName),
    texts('kind', item => item.kind ?? ''),
    numbers('count', item => item.count),
    durations('total', item => item.total_ns),
    {title: '', cell: item => item.partial && 'the other may have lost it', style: 'text'},
  ], fullName));
}

function showDiffAddress() {
  filterBox.value = address.get('filter') ?? '';
  filterTables();
}

showDiffVerdict();
showChanges();
showOnly('added');
showOnly('removed');
fill('notes', ...diff.warnings.map(warning => note(separated(warning))));
showDiffAddress();
address.watch(showDiffAddress);
watchFilter(filterTables);
