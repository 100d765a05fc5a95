import { directEntry } from '../address.js';
import type { Ended, Ending, Guards, GuardState, Token } from '../guards.js';
import { BEGIN, END, INSPECT_GUARD, RAISE_VERSION, RENEW_FENCE, TOKEN } from './guards.lua.js';
import type { Names } from './names.js';
import { runnerOf } from './script.js';
import type { Server } from './server.js';

type WriteKeys = [string, string, string, string, string, string, string, string, string];

/** The guards of the Redis store. */
export class RedisGuards implements Guards {
  private readonly run;
  private writers = 0;

  constructor(
    server: Server,
    private readonly names: Names,
  ) {
    this.run = {
      token: runnerOf(server, TOKEN),
      begin: runnerOf(server, BEGIN),
      renew: runnerOf(server, RENEW_FENCE),
      end: runnerOf(server, END),
      raiseVersion: runnerOf(server, RAISE_VERSION),
      inspect: runnerOf(server, INSPECT_GUARD),
    };
  }

  async token(guard: string, lifeMs: number): Promise<Token | undefined> {
    const { token, fence } = this.names.of;
    const reply = await this.run.token([token + guard, fence + guard], [lifeMs]);
    if (reply === null) return undefined;
    const [value, leftMs] = reply as [Buffer, number];
    return { value: value.toString('latin1'), lifeMs: leftMs };
  }

  async begin(guard: string, fenceMs: number, offering: boolean): Promise<string> {
    const args = [++this.writers, fenceMs, Number(offering), ''] as const;
    return String(await this.run.begin(this.writeKeys(guard), args));
  }

  async beginUnlessOlder(
    guard: string,
    fenceMs: number,
    version: string,
  ): Promise<string | undefined> {
    const args = [++this.writers, fenceMs, 1, version] as const;
    return ((await this.run.begin(this.writeKeys(guard), args)) as Buffer | null)?.toString();
  }

  async renew(guard: string, id: string, fenceMs: number): Promise<void> {
    const { fence, contest } = this.names.of;
    await this.run.renew([fence + guard, contest + guard], [id, fenceMs]);
  }

  async end(guard: string, id: string, { settleMs, forgetVersion, offer }: Ending): Promise<Ended> {
    const reply = await this.run.end(
      [...this.writeKeys(guard), this.names.of.value + (offer?.entry ?? guard)],
      [
        id,
        settleMs ?? 0,
        Number(forgetVersion ?? false),
        offer?.version ?? '',
        offer?.versionLifeMs ?? 0,
        offer?.record ?? '',
        offer?.tokenAt ?? '',
        offer?.lifeMs ?? 0,
      ],
    );
    return String(reply) as Ended;
  }

  async raiseVersion(guard: string, version: string, lifeMs: number): Promise<boolean> {
    return (await this.run.raiseVersion([this.names.of.version + guard], [version, lifeMs])) === 1;
  }

  async inspect(guard: string): Promise<GuardState> {
    const { of } = this.names;
    const [token, fenced, writtenAt, version] = (await this.run.inspect(
      [of.token + guard, of.fence + guard, of.written + guard, of.version + guard],
      [],
    )) as [Buffer | null, 1 | null, Buffer | null, Buffer | null];
    return {
      token: token?.toString(),
      fenced: fenced === 1,
      writtenAt: writtenAt ? Number(writtenAt.toString()) : undefined,
      version: version?.toString(),
    };
  }

  private writeKeys(guard: string): WriteKeys {
    const { token, fence, contest, version, written, value, lease } = this.names.of;
    const [ofNumber, ofString] = [directEntry(guard, 'number'), directEntry(guard, 'string')];
    return [
      token + guard,
      fence + guard,
      contest + guard,
      version + guard,
      written + guard,
      value + ofNumber,
      value + ofString,
      lease + ofNumber,
      lease + ofString,
    ];
  }
}
