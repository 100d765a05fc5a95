export { Fleet, Instance } from './fleet.js';
export { Gate, isPending } from './gate.js';
export { Link, outage } from './link.js';
export { ManualClock, settled } from './manual-clock.js';
export * from './tapped-store.js';
