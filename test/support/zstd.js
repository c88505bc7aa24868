// Valid zstd without a compressor: raw blocks only.

export function zstdFrame(bytes) {
  const parts = [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x38])];
  for (let at = 0, isLast = false; !isLast; at += 1000) {
    const block = bytes.subarray(at, at + 1000);
    isLast = at + 1000 >= bytes.length;
    const header = Buffer.alloc(3);
    header.writeUIntLE(block.length * 8 + Number(isLast), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}

export const skippableFrame = (size) =>
  Buffer.concat([Buffer.from([0x53, 0x2a, 0x4d, 0x18, size, 0, 0, 0]), Buffer.alloc(size, 7)]);
