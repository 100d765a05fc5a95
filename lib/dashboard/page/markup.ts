const chart = (id: string, title: string, first: string, second: string): string => /* HTML */ `
  <section id="${id}" class="chart">
    <header>
      <h2>${title}</h2>
      <p class="legend"><span class="first">${first}</span><span class="second">${second}</span></p>
    </header>
    <p class="figure"><strong>–</strong> <span></span></p>
    <svg viewBox="0 0 400 150" role="img" aria-label="${title} in the last two minutes"></svg>
  </section>
`;

const table = (id: string, title: string, note: string): string => /* HTML */ `
  <section id="${id}">
    <header>
      <h2>${title}</h2>
      <p>${note}</p>
    </header>
    <div class="scroll"><table></table></div>
  </section>
`;

/** The body of the page, before it has any figures. */
export const MARKUP = /* HTML */ `
  <header id="top">
    <svg viewBox="0 0 32 32" aria-hidden="true">
      <rect width="32" height="32" rx="8" />
      <path d="M5 13q3-5 6 0t6 0M5 20q3-5 6 0t6 0M22 8v16M25 20h2M25 13h2" />
    </svg>
    <h1>Breakwater</h1>
    <code id="prefix"></code>
    <p id="status" role="status">Connecting</p>
  </header>
  <main>
    ${chart('hit-ratio', 'Hit ratio', 'all hits', 'from memory')}
    ${chart('latency', 'Load latency', 'median', 'p95')}
    ${chart('origin', 'Origin load', 'reads', 'loads')}
    ${table('caches', 'Caches', 'since each instance started')}
    ${table('hot-keys', 'Hot keys', 'recent reads')}
    <section id="inspector">
      <header><h2>Where is my value?</h2></header>
      <form>
        <label>Cache <input name="cache" list="names" required autocomplete="off" /></label>
        <label>Key <input name="key" placeholder='7 or {"page":2}' autocomplete="off" /></label>
        <datalist id="names"></datalist>
        <p>
          <button value="explain">Explain</button> <button value="invalidate">Invalidate</button>
        </p>
      </form>
      <div id="answer" aria-live="polite"></div>
    </section>
    ${table('queue', 'Queue', 'work that is waiting')} ${table('instances', 'Instances', '')}
  </main>
`;
