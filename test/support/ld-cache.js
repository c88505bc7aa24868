/** An ld.so.cache for amd64 in the current format, from `{ name: path }`. */
export function ldCache(libraries) {
  const pairs = Object.entries(libraries);
  const table = Buffer.alloc(48 + 24 * pairs.length);
  table.write("glibc-ld.so.cache1.1");
  table.writeUInt32LE(pairs.length, 20);
  let strings = "";
  for (const [index, pair] of pairs.entries()) {
    table.writeUInt32LE(0x303, 48 + 24 * index);
    for (const [field, text] of pair.entries()) {
      table.writeUInt32LE(table.length + strings.length, 52 + 24 * index + 4 * field);
      strings += `${text}\0`;
    }
  }
  return Buffer.concat([table, Buffer.from(strings)]);
}
