// A tar writer that can also write what well-behaved ones refuse to. It shares no code with the reader under test.

export const file = (name, content = "", more = {}) => ({ name, type: "0", mode: 0o644, content, ...more });
export const program = (name, content, more = {}) => file(name, content, { mode: 0o755, ...more });
export const directory = (name, more = {}) => ({ name: `${name}/`, type: "5", mode: 0o755, ...more });
export const symlink = (name, target) => ({ name, type: "2", mode: 0o777, target });
export const hardlink = (name, target, more = {}) => ({ name, type: "1", mode: 0o755, target, ...more });
export const whiteout = (name) => file(name.replace(/[^/]+$/, ".wh.$&"));
export const opaque = (name) => file(`${name}/.wh..wh..opq`);

const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc((512 - (bytes.length % 512)) % 512)]);

export function header({ name, type, mode = 0, uid = 0, gid = 0, size = 0, target = "", magic = "ustar\x0000" }) {
  const block = Buffer.alloc(512);
  const octal = (value, at, length) => block.write(value.toString(8).padStart(length - 1, "0"), at, length - 1);
  Buffer.from(name).copy(block, 0, 0, 100);
  octal(mode, 100, 8);
  octal(uid > 0o7777777 ? 0 : uid, 108, 8);
  octal(gid > 0o7777777 ? 0 : gid, 116, 8);
  if (size < 8 ** 11) octal(size, 124, 12);
  else block.fill(0x80, 124, 125).writeUIntBE(size, 130, 6);
  octal(0, 136, 12);
  block.fill(" ", 148, 156).write(type, 156, "latin1");
  Buffer.from(target).copy(block, 157, 0, 100);
  block.write(magic, 257, "latin1");
  block.write(
    `${block
      .reduce((sum, byte) => sum + byte)
      .toString(8)
      .padStart(6, "0")}\0`,
    148,
  );
  return block;
}

export function paxRecords(records) {
  const record = ([key, value]) => {
    const body = Buffer.concat([Buffer.from(` ${key}=`), Buffer.from(value), Buffer.from("\n")]);
    const length = body.length + String(body.length + String(body.length).length).length;
    return Buffer.concat([Buffer.from(String(length)), body]);
  };
  return Buffer.concat(Object.entries(records).map(record));
}

/** One member, with a PAX header where its fields need one. `size` overrides what the header states. */
export function member(entry) {
  if (Buffer.isBuffer(entry)) return entry;
  const content = Buffer.from(entry.content ?? "");
  const records = { ...entry.pax };
  if (Buffer.byteLength(entry.name) > 100) records.path = entry.name;
  if (Buffer.byteLength(entry.target ?? "") > 100) records.linkpath = entry.target;
  for (const id of ["uid", "gid"]) if (entry[id] > 0o7777777) records[id] = String(entry[id]);
  const extension =
    Object.keys(records).length > 0 ? [member({ name: "pax", type: "x", content: paxRecords(records) })] : [];
  return Buffer.concat([...extension, header({ size: content.length, ...entry }), padded(content)]);
}

export const tar = (entries) => Buffer.concat([...entries.map(member), Buffer.alloc(1024)]);

/** The PAX record that `setcap NAME+ep` leaves. */
export function capability(bit, { effective = true } = {}) {
  const value = Buffer.alloc(20);
  value.writeUInt32LE(0x02000000 | Number(effective));
  value.writeUInt32LE(2 ** (bit % 32), bit < 32 ? 4 : 12);
  return { "SCHILY.xattr.security.capability": value };
}
