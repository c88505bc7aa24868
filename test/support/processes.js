import { spawn } from "node:child_process";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

/** Starts a program; `done` resolves to its exit code and output. */
export function launch(command, args, { input, ...options } = {}) {
  const child = spawn(command, args, options);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const done = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => resolve({ code: code ?? signal, ...output }));
  });
  return { child, output, done };
}

/** Runs a program that must succeed, and gives its output. */
export async function sh(command, args, options) {
  const { code, stdout, stderr } = await launch(command, args, options).done;
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} ended with ${code}:\n${stdout}${stderr}`);
  return stdout.trim();
}

export async function until(condition, what, limitMs = 60_000) {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; ) {
    if (await condition()) return;
    await new Promise((resolve) => setTimeout(resolve, 25));
  }
  throw new Error(`gave up waiting for ${what}`);
}
