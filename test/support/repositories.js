import { cpSync } from "node:fs";
import { sh } from "./processes.js";
import { folder } from "./scratch.js";

export const git = (cwd, ...args) =>
  sh("git", ["-c", "user.name=test", "-c", "user.email=test@test.example", ...args], { cwd });

/** A git repository that has `files` at `tag`, and then `changes` in a later commit. */
export async function repository(files, tag, changes) {
  const path = folder(files);
  const commit = async () => {
    await git(path, "add", "--all");
    await git(path, "commit", "--message=release");
  };
  await git(path, "init");
  await commit();
  await git(path, "tag", tag);
  cpSync(folder(changes), path, { recursive: true });
  await commit();
  return path;
}
