// Interpreters of which only the main file is checked.

import { isKnown } from "../../domain/unknown.ts";
import { Arguments, type Syntax } from "../process/arguments.ts";
import { ran } from "../process/outcome.ts";
import { noteWrite } from "../process/writes.ts";
import { checkMain, entered } from "./main-file.ts";
import type { ProgramModel } from "./model.ts";

function interpreter(names: RegExp, mark: string, syntax: Syntax): ProgramModel {
  return {
    names,
    marks: [mark],
    follow(invocation) {
      const { name, args, process } = invocation;
      if (name.startsWith("perl") && args.some((arg) => /^-\w*i/.test(arg))) {
        for (const path of args.slice(-1)) noteWrite(path, process);
        return ran();
      }
      // An option that is not listed may change what is run.
      const [main, ...rest] = new Arguments(args, { ...syntax, inOrder: true }).sureOperands ?? [];
      if (main === undefined || main === "-" || !isKnown(main)) return entered(invocation, undefined, args);
      return entered(invocation, checkMain(main, process), rest);
    },
  };
}

export const INTERPRETERS: ProgramModel[] = [
  interpreter(/^perl[\d.]*$/, "\0perl_run", { flags: "w W T", valued: "I" }),
  interpreter(/^ruby[\d.]*$/, "\0ruby_run_node", { flags: "w W", valued: "I" }),
  interpreter(/^php[\d.]*$/, "\0zend_", { flags: "f n q", valued: "c d" }),
];
