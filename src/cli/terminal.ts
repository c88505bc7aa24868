import { WriteStream } from "node:tty";
import type { Log } from "../foundation/context.ts";
import { printable } from "../report/escape.ts";

/** Node reads TERM and FORCE_COLOR, but only a terminal has the method. */
export function usesColour(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR } = process.env;
  return !NO_COLOR && Boolean(stream.isTTY || FORCE_COLOR) && WriteStream.prototype.hasColors(16);
}

/** Logs to standard error. On a terminal, it also shows one line of progress that is overwritten. */
export class TerminalLog implements Log {
  private readonly isLive = Boolean(process.stderr.isTTY) && process.env.TERM !== "dumb";
  private isShowing = false;
  private shownAt = 0;

  phase(title: string): void {
    this.show(title);
  }

  info(text: string): void {
    this.clear();
    process.stderr.write(`${printable(text)}\n`);
  }

  progress(text: string): void {
    if (Date.now() - this.shownAt >= 100) this.show(text);
  }

  /** A terminal cannot mask text. The run itself keeps secrets out of its messages. */
  secret(): void {}

  clear(): void {
    if (this.isShowing) process.stderr.write("\r\x1b[K");
    this.isShowing = false;
  }

  private show(text: string): void {
    if (!this.isLive) return;
    process.stderr.write(`\r\x1b[K${printable(text).slice(0, (process.stderr.columns || 80) - 1)}`);
    this.isShowing = true;
    this.shownAt = Date.now();
  }
}
