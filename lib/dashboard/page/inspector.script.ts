/** The browser's code for the box that explains or invalidates a key. */
export const INSPECTOR = `
const form = $('#inspector form');
const TONES = { fresh: 'good', absent: 'good', unavailable: 'bad', unreadable: 'bad' };
let lastAsked = 0;

const answer = (tone, state, ...rest) => element('p', {}, badge(tone, state), ' ', ...rest);

async function explain(name, key) {
  const explanations = await request('explain', { name, key });
  return explanations.map(({ state, summary, bytes, version, tags = [] }) => {
    const details = [
      bytes !== undefined && size(bytes),
      version !== undefined && 'version ' + version,
      tags.length > 0 && 'tags ' + tags.join(', '),
    ];
    const small = element('small', {}, details.filter(Boolean).join(' · '));
    return answer(TONES[state] ?? 'warn', state, summary, small);
  });
}

async function invalidate(name, key) {
  const all = key === undefined;
  if (all && !confirm('Drop every entry of "' + name + '" on every instance?')) return [];
  const { warning } = await request('invalidate', all ? { name, all } : { name, key });
  if (warning) return [answer('warn', 'unknown', warning)];
  const subject = (all ? 'Every entry' : 'Key ' + key) + ' of "' + name + '"';
  return [answer('good', 'done', subject + ' is dropped on every instance.')];
}

function inspect(name, key) {
  form.elements.cache.value = name;
  form.elements.key.value = key;
  form.requestSubmit();
}

function offerNames({ caches }) {
  const names = Object.keys(caches).sort();
  // Replacing the options would close the list under the operator's hand.
  if (String(names) === String([...$('#names').options].map(({ value }) => value))) return;
  $('#names').replaceChildren(...names.map((value) => element('option', { value })));
}

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const asked = ++lastAsked;
  const { cache, key } = form.elements;
  const act = event.submitter?.value === 'invalidate' ? invalidate : explain;
  $('#answer').replaceChildren();
  const lines = await act(cache.value.trim(), key.value.trim() ? key.value : undefined).catch(
    (error) => [answer('bad', 'failed', error.message)],
  );
  if (asked === lastAsked) $('#answer').replaceChildren(...lines);
});
`;
