// A supervisor stays up when its services are dead, so its process tree is watched.

import type { RunningProcess } from "../../containers/processes.ts";

/** Each of these keeps one service running, and starts it again when it ends. */
const KEEPS_ONE = /^(runsv|s6-supervise)$/;
const SUPERVISOR = /^(runsv(dir)?|s6-supervise|s6-svscan|supervisord)$/;
const ITS_OWN = /^(runsv|svlogd|s6-.*)$/;

/** supervisord also runs programs that are meant to end, so only its log can tell. It leaves out what is expected. */
export const SUPERVISORD_EXIT = /\bexited: \S+ \((?:exit status (\d+)|terminated by [^;]+); not expected/;
export const SUPERVISORD_GAVE_UP = /\bspawnerr: |\bgave up: \S+ entered FATAL/;

/** A service that failed once or twice may have found what it was waiting for by its next start. */
const MOST_DEATHS = 3;

export class Services {
  supervisor: string | undefined;
  /** Whether a service was running at the last look. */
  areRunning = false;
  /** When a service was last seen to have died, in seconds since the start. */
  lastDeath: number | undefined;
  private readonly restarts = new Map<number, { endedWork: number; times: number }>();
  private logged = 0;
  private hasGivenUp = false;

  get keepDying(): boolean {
    return (
      this.hasGivenUp ||
      Math.max(this.logged, ...Array.from(this.restarts.values(), ({ times }) => times)) >= MOST_DEATHS
    );
  }

  look(processes: RunningProcess[], lines: string[], seconds: number): void {
    const supervisors = processes.filter(({ name }) => SUPERVISOR.test(name));
    this.supervisor ??= supervisors[0]?.name;
    this.areRunning = processes.some(
      ({ name, parent }) => !ITS_OWN.test(name) && supervisors.some(({ pid }) => pid === parent),
    );
    for (const { pid, endedWork } of supervisors.filter(({ name }) => KEEPS_ONE.test(name))) {
      const before = this.restarts.get(pid) ?? { endedWork: 0, times: 0 };
      if (endedWork === before.endedWork) continue;
      this.restarts.set(pid, { endedWork, times: before.times + 1 });
      this.lastDeath = seconds;
    }
    const logged = lines.filter((line) => SUPERVISORD_EXIT.test(line)).length;
    if (logged > this.logged) [this.logged, this.lastDeath] = [logged, seconds];
    this.hasGivenUp ||= lines.some((line) => SUPERVISORD_GAVE_UP.test(line));
  }
}
