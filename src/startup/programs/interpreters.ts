// Interpreters of which only the main file is checked.

import { isKnown } from "../../domain/unknown.ts";
import { afterOptions } from "../process/arguments.ts";
import { ran } from "../process/outcome.ts";
import { noteWrite } from "../process/writes.ts";
import { checkCode, entered } from "./main-file.ts";
import type { ProgramModel } from "./model.ts";

function interpreter(names: RegExp, mark: string, flags: RegExp, valued: RegExp): ProgramModel {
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
      const [main, ...rest] = afterOptions(args, flags, valued) ?? [];
      if (main === undefined || main === "-" || !isKnown(main)) return entered(invocation, undefined, args);
      return entered(invocation, checkCode(main, process), rest);
    },
  };
}

export const INTERPRETERS: ProgramModel[] = [
  interpreter(/^perl[\d.]*$/, "\0perl_run", /^-[wWT]+$|^-I.+/, /^-I$/),
  interpreter(/^ruby[\d.]*$/, "\0ruby_run_node", /^-[wW]+$|^-I.+/, /^-I$/),
  interpreter(/^php[\d.]*$/, "\0zend_", /^-[fnq]$|^-d.+/, /^-[cd]$/),
];
