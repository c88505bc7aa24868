import { GateError } from "../foundation/errors.ts";

/** The PAX records that runtimes act on. Names hold one character a byte. */
export interface PaxRecords {
  path?: string;
  linkpath?: string;
  size?: number;
  uid?: number;
  gid?: number;
  /** The security.capability attribute. */
  capability?: Buffer;
  sparse?: boolean;
}

/** Reads the raw bytes: decoding the values as UTF-8 would destroy file attributes. */
export function parsePax(body: Buffer): PaxRecords {
  const malformed = (): GateError => new GateError("a PAX header is malformed");
  const records: PaxRecords = {};
  for (let at = 0; at < body.length; ) {
    const space = body.indexOf(" ", at);
    const digits = space < 0 ? "" : body.toString("latin1", at, space);
    const end = at + Number(digits);
    const equals = body.indexOf("=", space);
    if (!/^\d+$/.test(digits) || equals <= space + 1 || equals >= end || body[end - 1] !== 10) throw malformed();
    const key = body.toString("latin1", space + 1, equals);
    const value = body.toString("latin1", equals + 1, end - 1);
    at = end;

    if (!value) continue;
    if (key === "path" || key === "linkpath") {
      if (value.includes("\0")) throw malformed();
      records[key] = value;
    } else if (key === "size" || key === "uid" || key === "gid") {
      if (!/^\+?\d+$/.test(value) || !Number.isSafeInteger(Number(value))) throw malformed();
      records[key] = Number(value);
    } else if (key === "SCHILY.xattr.security.capability") {
      records.capability = Buffer.from(value, "latin1");
    } else if (key.startsWith("GNU.sparse.")) {
      records.sparse = true;
    }
  }
  return records;
}
