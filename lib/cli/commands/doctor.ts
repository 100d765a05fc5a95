import { messageOf } from '../../message-of.js';
import { expectAtMost } from '../arguments.js';
import type { Command, Context } from '../command.js';
import { bigKeys, slowLog } from '../doctor/workload.js';
import { connections, idleClients } from '../doctor/clients.js';
import type { Level, NodeCheck, Verdict } from '../doctor/check.js';
import { evictionPolicy, evictions, expiries, maxMemory } from '../doctor/memory.js';
import { clusterBalance, clusterState, replication } from '../doctor/topology.js';
import { isRefusal } from '../redis-node.js';

const NODE_CHECKS: Record<string, NodeCheck> = {
  maxmemory: maxMemory,
  'eviction policy': evictionPolicy,
  evictions,
  expiries,
  connections,
  'idle clients': idleClients,
  'slow log': slowLog,
  'big keys': bigKeys,
  replication,
};

const CLUSTER_CHECKS = { 'cluster state': clusterState, 'cluster balance': clusterBalance };

interface Finding extends Verdict {
  node: string;
  check: string;
}

/** `breakwater doctor`: checks how Redis is set up. It changes nothing. */
export const doctor: Command = {
  flags: ['strict'],
  worksWithoutPrefix: true,
  prepare(args) {
    expectAtMost(0, args);
    const failing: Level[] = args.flags.strict
      ? ['problem', 'warning', 'not checked']
      : ['problem'];
    return async (context) => {
      const findings = await examine(context);
      const failed = findings.filter(({ level }) => failing.includes(level)).length;
      const failure = failed === 0 ? undefined : `${failed} check(s) did not pass.`;
      return { data: findings, lines: linesOf(findings), failure };
    };
  },
};

async function examine(context: Context): Promise<Finding[]> {
  const nodes = context.deployment.nodes();
  const findings: Finding[] = [];
  for (const node of nodes) {
    for (const [check, run] of Object.entries(NODE_CHECKS)) {
      findings.push({ node: node.address, check, ...(await verdictOf(run(node, context))) });
    }
  }
  if (!context.deployment.isCluster) return findings;
  for (const [check, run] of Object.entries(CLUSTER_CHECKS)) {
    findings.push({ node: 'cluster', check, ...(await verdictOf(run(nodes))) });
  }
  return findings;
}

/** Managed Redis denies or renames many commands. That is no fault, and no pass either. */
async function verdictOf(checking: Promise<Verdict>): Promise<Verdict> {
  try {
    return await checking;
  } catch (error) {
    const reason = messageOf(error);
    if (isRefusal(error)) {
      const remedy = "Run it as a user who may send that command, or see your provider's console.";
      return { level: 'not checked', message: `Redis refused: ${reason}`, remedy };
    }
    const remedy = 'See whether the server is running, and can be reached from here.';
    return { level: 'problem', message: `No answer: ${reason}`, remedy };
  }
}

function linesOf(findings: readonly Finding[]): string[] {
  return findings.flatMap(({ node, check, level, message, remedy }, i) => [
    ...(findings[i - 1]?.node === node ? [] : i === 0 ? [node] : ['', node]),
    `  ${level.padEnd(12)} ${check.padEnd(16)} ${message}`,
    ...(remedy === undefined ? [] : [`${' '.repeat(32)}Remedy: ${remedy}`]),
  ]);
}
