import { driveTraffic } from './traffic.js';

const REPORT_EVERY_MS = 5000;

const urls = process.argv.length > 2 ? process.argv.slice(2) : ['http://127.0.0.1:3000'];
if (!urls.every((url) => /^https?:\/\//.test(url) && URL.canParse(url))) {
  console.error('Usage: npm run demo -- [the URL of each running shop]');
  process.exit(2);
}

const stop = new AbortController();
process.once('SIGINT', () => stop.abort());

let [answered, failed] = [0, 0];
setInterval(() => console.log(`${answered} requests, ${failed} failed`), REPORT_EVERY_MS).unref();

async function visit(url: string): Promise<void> {
  const { origin } = new URL(url);
  console.log(`Sending traffic until Ctrl+C. Watch it at ${origin}/breakwater`);
  try {
    await driveTraffic(origin, stop.signal, (status) => {
      answered++;
      if (status >= 500) failed++;
    });
  } catch (error) {
    console.error(`${origin}: ${(error as Error).message}. Is \`npm start\` running?`);
    process.exitCode = 1;
    stop.abort();
  }
}

await Promise.all(urls.map(visit));
