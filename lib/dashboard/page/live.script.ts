/** The browser's loop that keeps the page current. */
export const LIVE = `
function showStatus(isLive, text) {
  $('main').classList.toggle('outdated', !isLive);
  $('#status').className = 'badge ' + (isLive ? 'good' : 'bad');
  // A screen reader announces every change.
  if ($('#status').textContent !== text) $('#status').textContent = text;
}

async function refresh() {
  try {
    const fleet = await request('stats');
    const { length } = fleet.instances;
    $('#prefix').textContent = fleet.prefix ?? '';
    drawCharts(fleet);
    drawTables(fleet);
    offerNames(fleet);
    showStatus(true, 'Live · ' + length + (length === 1 ? ' instance' : ' instances'));
  } catch (error) {
    showStatus(false, error.message);
  }
}

// Each refresh has every instance report, so a hidden tab asks for none.
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, STEP_MS));
}
`;
