// The library needs this polyfill before it is loaded.
import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import {
  BasicConstraintsExtension,
  type Extension,
  KeyUsageFlags,
  KeyUsagesExtension,
  SubjectAlternativeNameExtension,
  X509CertificateGenerator,
} from "@peculiar/x509";

/** Both in PEM. */
export interface KeyPair {
  certificate: string;
  key: string;
}

/** A certificate authority that lives as long as the run, and that nothing else trusts. */
export interface Authority extends KeyPair {
  /** A serving certificate for these host names and IP addresses. */
  issue(names: string[]): Promise<KeyPair>;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const YEAR_MS = 365 * 24 * 3600 * 1000;

export async function makeAuthority(name: string): Promise<Authority> {
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const own = await newKeys();
  const sign = async (subject: string, keys: webcrypto.CryptoKeyPair, extensions: Extension[]): Promise<KeyPair> => {
    const certificate = await X509CertificateGenerator.create({
      subject: [{ CN: [subject] }],
      issuer: [{ CN: [name] }],
      // A remote engine's clock may differ, and some programs replace a certificate that expires soon.
      notBefore: new Date(Date.now() - YEAR_MS / 365),
      notAfter: new Date(Date.now() + 10 * YEAR_MS),
      publicKey: keys.publicKey,
      signingKey: own.privateKey,
      signingAlgorithm: ALGORITHM,
      extensions,
    });
    const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
    return { certificate: `${certificate.toString("pem")}\n`, key };
  };
  const usages = KeyUsageFlags.keyCertSign | KeyUsageFlags.digitalSignature;
  return {
    ...(await sign(name, own, [
      new BasicConstraintsExtension(true, undefined, true),
      new KeyUsagesExtension(usages, true),
    ])),
    async issue(names) {
      const alternatives = names.map((value) => ({ type: isIP(value) ? ("ip" as const) : ("dns" as const), value }));
      return sign((names[0] ?? "").slice(0, 64), await newKeys(), [new SubjectAlternativeNameExtension(alternatives)]);
    },
  };
}
