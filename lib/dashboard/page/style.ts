/** The page's style sheet. It follows the system's light or dark scheme. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f3f5f8; --card: #fff; --line: #e2e7ee; --text: #14202e; --quiet: #5d6b7d;
  --first: #087f8c; --second: #6a5ae0; --good: #15803d; --warn: #a85a06; --bad: #c62839;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0b121b; --card: #121c29; --line: #223042; --text: #e6edf5; --quiet: #8fa0b5;
    --first: #36d1c4; --second: #9d95ff; --good: #56d68a; --warn: #f5b84f; --bad: #ff7b86;
  }
}
* { box-sizing: border-box; margin: 0; }
body {
  max-width: 1400px; margin: auto; padding: 20px 24px 24px;
  background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
}
code, input, td button { font: 13px ui-monospace, monospace; }
:focus-visible { outline: 2px solid var(--first); outline-offset: 1px; }

#top { display: flex; flex-wrap: wrap; align-items: center; gap: 12px; margin-bottom: 18px; }
#top svg { width: 32px; fill: var(--first); }
#top path { fill: none; stroke: var(--page); stroke-width: 2.2; stroke-linecap: round; }
h1 { font-size: 20px; letter-spacing: -0.02em; }
#prefix { color: var(--quiet); }
#status { margin-left: auto; }

main { display: grid; grid-template-columns: repeat(3, minmax(0, 1fr)); gap: 14px; }
main.outdated > :not(#inspector) { opacity: 0.45; }
#caches, #instances { grid-column: 1 / -1; }
@media (max-width: 900px) { main { grid-template-columns: minmax(0, 1fr); } }
section { padding: 14px 18px; background: var(--card); border: 1px solid var(--line); border-radius: 12px; }
section header { display: flex; justify-content: space-between; align-items: baseline; margin-bottom: 6px; }
section header p, .figure span, label, small { color: var(--quiet); font-size: 12px; }
h2 { font-size: 14px; }

.first { --tone: var(--first); } .second { --tone: var(--second); }
.good { --tone: var(--good); } .warn { --tone: var(--warn); } .bad { --tone: var(--bad); }
.badge {
  padding: 2px 10px; border-radius: 12px; font-size: 12px; font-weight: 600;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 14%, transparent);
}
.legend span::before {
  content: ''; display: inline-block; width: 8px; height: 8px; margin: 0 5px 0 12px;
  border-radius: 50%; background: var(--tone);
}
.figure strong { margin-right: 4px; font-size: 28px; letter-spacing: -0.02em; }
.chart svg { display: block; width: 100%; margin-top: 4px; }
.chart text { fill: var(--quiet); font-size: 11px; }
.chart line { stroke: var(--line); }
.chart .line { fill: none; stroke: var(--tone); stroke-width: 2; stroke-linejoin: round; stroke-linecap: round; }
.chart .area { fill: var(--tone); opacity: 0.1; }

.scroll { max-height: 420px; overflow: auto; }
table { width: 100%; border-collapse: collapse; white-space: nowrap; }
th, td { padding: 6px 0 6px 14px; text-align: right; }
th { color: var(--quiet); font-size: 12px; font-weight: 500; }
td { border-top: 1px solid var(--line); }
th:first-child, td:first-child, #hot-keys tr > :nth-child(2) { text-align: left; }
tr > :first-child { padding-left: 0; }
#queue td:nth-child(2) { color: var(--quiet); font-size: 12px; white-space: normal; }
td.zero { color: var(--quiet); }
td.empty { padding: 24px 0; border: 0; color: var(--quiet); text-align: center; }
td button {
  min-width: 3ch; max-width: 18ch; padding: 0; overflow: hidden; border: 0; background: none; color: var(--first);
  text-align: left; text-overflow: ellipsis; vertical-align: middle; cursor: pointer;
}
.meter { display: inline-flex; align-items: center; gap: 8px; }
.meter i {
  width: 72px; height: 6px; border-radius: 3px;
  background: linear-gradient(to right, var(--first) var(--share), var(--line) 0);
}

form { display: grid; grid-template-columns: 1fr 1fr; gap: 10px; }
form p { grid-column: 1 / -1; }
input, form button { padding: 7px 12px; border: 1px solid var(--line); border-radius: 8px; }
input { width: 100%; margin-top: 3px; background: var(--page); color: var(--text); }
form button { margin-right: 4px; background: none; color: var(--bad); font: inherit; font-weight: 600; cursor: pointer; }
form button:first-child { border-color: var(--first); background: var(--first); color: var(--card); }
#answer p { margin-top: 12px; overflow-wrap: anywhere; }
#answer small { display: block; margin-top: 4px; }
`;
