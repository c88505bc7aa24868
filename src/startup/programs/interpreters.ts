// Interpreters of which only the main file is checked.

import { isKnown } from "../../domain/unknown.ts";
import { Arguments } from "../process/arguments.ts";
import { ran } from "../process/outcome.ts";
import { noteWrite } from "../process/writes.ts";
import { checkMain, entered } from "./main-file.ts";
import type { ProgramModel } from "./model.ts";
import { SYNTAX } from "./syntax.ts";

/** With the options of `inline`, the code is not in a file. */
function interpreter(name: "perl" | "ruby" | "php", mark: string, inline: string): ProgramModel {
  return {
    names: new RegExp(`^${name}[\\d.]*$`),
    marks: [mark],
    follow(invocation) {
      const { args, process } = invocation;
      const options = new Arguments(args, SYNTAX[name]);
      if (name === "perl" && options.has("i")) {
        for (const path of options.operands) noteWrite(path, process);
        return ran();
      }
      const named = name === "php" ? options.get("f file") : undefined;
      // An option that is not listed may change what is run.
      const operands = options.has(inline) ? undefined : options.sureOperands;
      const [main, ...rest] = operands && named ? [named, ...operands] : (operands ?? []);
      if (main === undefined || main === "-" || !isKnown(main)) return entered(invocation, undefined, args);
      return entered(invocation, checkMain(main, process), rest);
    },
  };
}

export const INTERPRETERS: ProgramModel[] = [
  interpreter("perl", "\0perl_run", "e E"),
  interpreter("ruby", "\0ruby_run_node", "e"),
  interpreter("php", "\0zend_", "run server process-code process-file"),
];
