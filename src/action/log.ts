import * as core from "@actions/core";
import type { Log } from "../foundation/context.ts";
import { printable } from "../report/escape.ts";

const PROGRESS_EVERY_MS = 5000;

/** A folded group for each phase, and an occasional line during a long one. */
export class WorkflowLog implements Log {
  private isInGroup = false;
  private loggedAt = Date.now();

  phase(title: string): void {
    this.endGroup();
    core.startGroup(printable(title));
    this.isInGroup = true;
  }

  info(text: string): void {
    core.info(printable(text));
    this.loggedAt = Date.now();
  }

  progress(text: string): void {
    if (Date.now() - this.loggedAt >= PROGRESS_EVERY_MS) this.info(text);
  }

  secret(value: string): void {
    core.setSecret(value);
  }

  endGroup(): void {
    if (this.isInGroup) core.endGroup();
    this.isInGroup = false;
  }
}
