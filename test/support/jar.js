import { deflateRawSync } from "node:zlib";

const words = (size, ...values) =>
  Buffer.concat(
    values.map((value) => {
      const bytes = Buffer.alloc(size);
      bytes.writeUIntLE(value, 0, size);
      return bytes;
    }),
  );

/** A zip archive with no checksums, which the model does not read. */
export function jar(files) {
  const [bodies, headers] = [[], []];
  let offset = 0;
  for (const [name, content] of Object.entries(files)) {
    const [path, data] = [Buffer.from(name), deflateRawSync(content)];
    const common = Buffer.concat([
      words(2, 20, 0, 8, 0, 0),
      words(4, 0, data.length, content.length),
      words(2, path.length, 0),
    ]);
    const body = Buffer.concat([words(4, 0x04034b50), common, path, data]);
    headers.push(
      Buffer.concat([words(4, 0x02014b50), words(2, 20), common, words(2, 0, 0, 0), words(4, 0, offset), path]),
    );
    bodies.push(body);
    offset += body.length;
  }
  const directory = Buffer.concat(headers);
  const end = [
    words(4, 0x06054b50),
    words(2, 0, 0, headers.length, headers.length),
    words(4, directory.length, offset),
    words(2, 0),
  ];
  return Buffer.concat([...bodies, directory, ...end]);
}

/** The start of a class file for this Java release. */
export const classFor = (release) => Buffer.from([0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, release + 44]);
