import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";

export interface KeyPair {
  certificate: string;
  key: string;
}

/** One DER value: its tag, its length and its content. */
function der(tag: number, ...parts: (Buffer | number[])[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = content;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const identifier = (hex: string): Buffer => der(0x06, Buffer.from(hex, "hex"));

/** A self-signed certificate that nothing trusts. Node can read certificates, but has no call that makes one. */
export function makeKeyPair(): KeyPair {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ecdsaWithSha256 = sequence(identifier("2a8648ce3d040302"));
  const commonName = sequence(
    der(0x31, sequence(identifier("550403"), der(0x0c, Buffer.from("imagegate-placeholder")))),
  );
  const isAuthority = sequence(identifier("551d13"), der(0x04, sequence(der(0x01, [0xff]))));
  const [version3, serialNumber] = [der(0xa0, der(0x02, [2])), der(0x02, [1])];
  const body = sequence(
    version3,
    serialNumber,
    ecdsaWithSha256,
    commonName,
    sequence(der(0x17, Buffer.from("200101000000Z")), der(0x18, Buffer.from("21000101000000Z"))),
    commonName,
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(isAuthority)),
  );
  const signed = sequence(body, ecdsaWithSha256, der(0x03, [0], sign("sha256", body, privateKey)));
  return {
    certificate: new X509Certificate(signed).toString(),
    key: privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}
