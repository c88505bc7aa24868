import { posix } from "node:path";
import type { Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { someOf } from "../../foundation/wording.ts";
import { zipOf } from "../files/zip.ts";
import { identify, notAProgram } from "../kernel/formats.ts";
import { failed, lost, type Outcome, ran, reached, through, uncertain } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import { textAt } from "../process/reads.ts";
import { attributeOf, findClass } from "./java-classes.ts";
import { checkCode, entered } from "./main-file.ts";
import type { Invocation, ProgramModel } from "./model.ts";

export const JAVA: ProgramModel = { names: /^java$/, marks: ["\0JLI_Launch"], follow };

const CLASS_PATH = /^(-cp|-classpath|--class-path)$/;
const VALUED =
  /^(-p|--(module-path|upgrade-module-path|add-(modules|opens|exports|reads)|limit-modules|patch-module|enable-(native-access|final-field-mutation)|source))$/;
/** With these, it prints something and exits. */
const IDLE =
  /^(--?(full-?)?version|--?help(-extra)?|-[hdX?]|-Xinternalversion|--(list-modules|describe-module|validate-modules)(=.*)?)$/;

function follow(invocation: Invocation): Outcome {
  const { process, file } = invocation;
  const refuse = (problem: Outcome): Outcome => through(file.asked, problem);
  const home = posix.dirname(posix.dirname(file.path));
  const runtime = runtimeAt(home, process);
  if (runtime && !process.view.tree.pathsNamed("libjvm.so").some((path) => process.view.file(path))) {
    const message = `${file.asked} needs libjvm.so, which is nowhere in the image`;
    return failed({
      rule: "missing-library",
      severity: "error",
      path: file.asked,
      subject: "libjvm.so",
      message,
      hint: `copy all of ${home}`,
    });
  }
  const args = invocation.args.toReversed();
  let classPath = process.env.get("CLASSPATH") || ".";
  let hasUnknown = process.env.has("JDK_JAVA_OPTIONS");
  // These options only say what the first operand is, so more options may follow them.
  let mode: "jar" | "source" | undefined;
  for (let arg = args.pop(), files = 0; arg !== undefined; arg = args.pop()) {
    if (IDLE.test(arg)) return ran();
    if (/^@[^@]/.test(arg) && isKnown(arg) && files++ < 20) {
      const problem = checkCode(arg.slice(1), process);
      if (problem) return refuse(problem);
      args.push(...wordsOf(textAt(arg.slice(1), process) ?? UNKNOWN_WORDS).reverse());
    } else if (arg.startsWith("-javaagent:")) {
      const problem = checkCode(arg.slice(11).split("=")[0] ?? "", process);
      if (problem?.faults.length) return refuse(problem);
    } else if (CLASS_PATH.test(arg)) classPath = args.pop() ?? "";
    else if (/^(--class-path|-Djava.class.path)=/.test(arg)) classPath = arg.slice(arg.indexOf("=") + 1);
    else if (/^--((upgrade-)?module-path|add-modules|patch-module)=/.test(arg)) hasUnknown = true;
    else if (/^(-m|--module)(=|$)/.test(arg)) return entered(invocation, undefined, args.reverse());
    else if (arg === "-jar") mode = "jar";
    else if (arg.startsWith("--source=")) mode = "source";
    else if (VALUED.test(arg)) {
      if (arg === "--source") mode = "source";
      hasUnknown ||= /^(-p|--.*module)/.test(arg);
      args.pop();
    } else if (mode && !arg.startsWith("-")) {
      const problem = mode === "jar" ? checkJar(arg, runtime, process) : checkCode(arg, process);
      return entered(invocation, problem, args.reverse());
    } else if (!isKnown(arg) && !arg.startsWith("-")) hasUnknown = true;
    else if (!arg.startsWith("-")) {
      // After unknown words, this one may be an option's value, or an argument of the program.
      if (hasUnknown && !/^[a-z]\w*(\.\w+)*\.[A-Z][\w$]*$/.test(arg)) continue;
      const entries = [...classPath.split(":"), ...(hasUnknown ? [UNKNOWN] : [])];
      return entered(
        invocation,
        arg.endsWith(".java") ? checkCode(arg, process) : checkClass(arg, entries, runtime, process),
        args.reverse(),
      );
    }
  }
  return hasUnknown
    ? entered(invocation, lost(file.asked, `the class or jar that ${file.asked} runs is only known at run time`), [])
    : ran();
}

/** The feature release of the runtime, from its `release` file. Java 8 keeps that above its jre/. */
function runtimeAt(home: string, process: Process): number | undefined {
  const text =
    textAt(`${home}/release`, process) ?? (home.endsWith("/jre") ? textAt(`${home}/../release`, process) : undefined);
  return Number(/^JAVA_VERSION="(?:1\.)?(\d+)/m.exec(text ?? "")?.[1]) || undefined;
}

function wordsOf(argumentFile: string): string[] {
  const words = argumentFile.match(/#.*|(?:[^\s"'#]|"[^"]*"|'[^']*')+/g) ?? [];
  return words
    .filter((word) => !word.startsWith("#"))
    .map((word) => (word.includes("\\") ? UNKNOWN : word.replace(/["']/g, "")));
}

function checkJar(path: string, runtime: number | undefined, process: Process): Outcome | undefined {
  const problem = checkCode(path, process);
  if (problem) return problem;
  const full = rooted(path, process.cwd);
  const file = process.view.file(full);
  const zip = file && zipOf(file);
  if (!zip) {
    const format = file && identify(file);
    const isOther = format?.kind === "empty" || format?.preview !== undefined;
    const what = `is not a jar: ${isOther && format.kind !== "shell-script" ? `it ${format.what.replace(", not a Linux program", "")}` : "it is not a zip archive, or is truncated"}`;
    return failed(notAProgram(path, { what, hint: "copy the whole jar that the build made" }));
  }
  const manifest = zip.read("META-INF/MANIFEST.MF");
  if (manifest === undefined) return lost(path, `the manifest of ${path} could not be read`);
  const main = attributeOf(manifest, "Main-Class");
  if (main) return checkClass(main, [full], runtime, process, path);
  return failed(
    notAProgram(path, {
      what: "has no Main-Class in its manifest, so java -jar cannot run it",
      hint: "copy the executable jar, not the plain one",
    }),
  );
}

function checkClass(
  name: string,
  entries: string[],
  runtime: number | undefined,
  process: Process,
  jar?: string,
): Outcome | undefined {
  if (/^(javax?|jdk|sun|com\.sun)\./.test(name)) return undefined;
  const { found, isOpen, missing, mayAppear } = findClass(name, entries, process);
  const warnings = (jar ? missing : []).map(
    (path): Fault => ({
      rule: "not-found",
      severity: "warning",
      path,
      message: `${path} does not exist, but the Class-Path of ${jar} names it`,
      hint: "copy it into the final stage, or remove it from the manifest",
    }),
  );
  // Class files count releases from 45.
  if (found && runtime && found.version - 44 > runtime) {
    const message = `${name} in ${found.path} is compiled for Java ${found.version - 44}, but the image has Java ${runtime}`;
    const hint = `use a newer runtime, or compile with --release ${runtime}`;
    return failed({ rule: "not-a-program", severity: "error", path: found.path, subject: name, message, hint });
  }
  if (found) return warnings.length > 0 ? reached(warnings.slice(0, 10)) : undefined;
  if (isOpen)
    return lost(name, `the main class ${name} was not found, but part of the class path is only known at run time`);
  const outcome = failed({
    rule: "not-found",
    severity: "error",
    path: name,
    message: `Java does not find the main class ${name}${jar ? ` of ${jar}` : ""}`,
    hint: "copy its jar into the final stage, or correct the class path",
    evidence: [
      { label: "looked in", text: someOf(entries, 6) },
      ...(missing.length > 0 ? [{ label: "missing", text: someOf(missing) }] : []),
    ],
  });
  return mayAppear ? uncertain(outcome) : outcome;
}
