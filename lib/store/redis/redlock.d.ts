// redlock's `exports` hide its types. This is the part of it that the locks use.
declare module 'redlock' {
  export interface Voter {
    evalsha(hash: string, keyCount: number, values: (string | number)[]): Promise<unknown>;
    eval(source: string, keyCount: number, values: (string | number)[]): Promise<unknown>;
  }

  export interface Votes {
    quorumSize: number;
    votesAgainst: Map<Voter, Error>;
  }

  export class ResourceLockedError extends Error {}

  export class ExecutionError extends Error {
    attempts: Promise<Votes>[];
  }

  export class Lock {
    value: string;
    extend(durationMs: number): Promise<Lock>;
    release(): Promise<unknown>;
  }

  export default class Redlock {
    constructor(voters: Voter[], settings: { retryCount: number });
    acquire(resources: string[], durationMs: number): Promise<Lock>;
  }
}
