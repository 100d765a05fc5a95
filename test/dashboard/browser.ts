import { chromium } from 'playwright-core';
import { findProgram } from '../../scripts/programs.js';

/** Starts the system's Chromium, without the requests that it makes of its own accord. */
export function launchChromium() {
  const executablePath = findProgram('chromium');
  if (!executablePath) throw new Error('Chromium is not installed: run npm run setup');
  const args = ['--disable-gpu', '--disable-quic', '--disable-background-networking'];
  return chromium.launch({ executablePath, args });
}
