// SPDX-License-Identifier: MIT
// Fills in the sections of diff.html from the comparison's JSON.

const diff = data('diff');
const TONES = {slower: 'unknown', faster: 'complete', same: 'note', unknown: 'lossy'};

function change(ratio) {
  if (!known(ratio))
    return 'unknown';
  return ratio >= 2 ? `${count(ratio)}×` : `${ratio >= 1 ? '+' : ''}${percent(ratio - 1)}`;
}

const interval = item => known(item.low) ? `${change(item.low)} to ${change(item.high)}` : 'unknown';

/** The interval, on an axis of logarithms whose middle is no change. */
function intervalBar(item, reach) {
  const at = ratio => Math.min(Math.max(50 + 50 * Math.log(ratio) / reach, 0), 99);
  const low = at(item.low ?? item.ratio), high = at(item.high ?? item.ratio);
  return element('div', `interval ${TONES[item.verdict]}`, !known(item.ratio) ? '' :
      styled(element('div'), {left: `${low}%`, width: `${high - low}%`}));
}

function showDiffVerdict() {
  const tell = verdict => diff.changes.filter(item => item.verdict === verdict).length;
  const side = ({runs, file, files, verdict}) => `${count(runs)} run${runs === 1 ? '' : 's'} of ` +
      `${file}${files > 1 ? ` and ${count(files - 1)} more` : ''}, ${verdict}`;
  const time = diff.run_time;
  $('#verdict').className = TONES[tell('slower') ? 'slower' : tell('unknown') ? 'unknown' : 'faster'];
  $('#verdict h1').textContent = `${tell('slower')} slower, ${tell('faster')} faster, ` +
      `${tell('same')} the same within the noise, ${tell('unknown')} unknown`;
  $('#verdict p').textContent = `Old: ${side(diff.old)}. New: ${side(diff.new)}.` + (!time ? '' :
      ` Time of a run: ${duration(time.old_ns)}, then ${duration(time.new_ns)}: ` +
      `${change(time.ratio)} (95% interval: ${interval(time)}).`);
}

function showChanges() {
  const reach = 1.2 * diff.changes.reduce(
      (most, item) => Math.max(most, Math.abs(Math.log(item.ratio ?? 1))), 0.05);
  fill('changes', diff.changes.length && table(diff.changes, [
    ['name', fullName, 'text'],
    ['kind', item => item.kind, 'text'],
    ['verdict', item => element('span', TONES[item.verdict], item.verdict), 'text'],
    ['change', item => change(item.ratio)],
    ['95% interval', interval],
    ['', item => intervalBar(item, reach)],
    ['over', item => item.over],
    ['old', item => duration(item.old_ns)],
    ['new', item => duration(item.new_ns)],
    ['old calls', item => count(item.old_count)],
    ['new calls', item => count(item.new_count)],
  ]));
}

showDiffVerdict();
showChanges();
for (const id of ['added', 'removed'])
  fill(id, diff[id].length && table(diff[id], [
    ['name', fullName, 'text'],
    ['kind', item => item.kind, 'text'],
    ['count', item => count(item.count)],
    ['total', item => duration(item.total_ns)],
    ['', item => item.partial ? 'the other may have lost it' : '', 'text'],
  ]));
fill('notes', ...diff.warnings.map(note));
