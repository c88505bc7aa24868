// Signs that a program needs something from outside the image. With any of them, the release is not blocked.

import { matchLine } from "./reasons.ts";

const anyOf = (...sources: string[]): RegExp => new RegExp(sources.join("|"), "i");
const { raw } = String;

const NETWORK = anyOf(
  "connection ?(refused|reset|timed out|error|failed|failure)|connection to .* (was refused|failed)",
  raw`\bE(CONNREFUSED|CONNRESET|NETUNREACH|HOSTUNREACH|ADDRNOTAVAIL|NOTFOUND|AI_AGAIN|TIMEDOUT)\b`,
  "(Connect|UnknownHost|UnresolvedAddress|NoRouteToHost|SocketTimeout)Exception|getaddrinfo|gaierror",
  "unreachable network|(network|host) (is )?unreachable|no route to host|cannot assign requested address",
  "no such host|host not found|unknown host|name resolution|name or service not known|bad address|lookup address",
  "(could ?n[o']t|can ?not|can't|unable to|failed to|error) (connect|reach|resolve|dial|translate host|download|fetch)",
  raw`\bdial (tcp|udp|unix)|: connect: |i/o timeout|timed out|deadline exceeded|max retries exceeded|communications link`,
  "no (default route|private IP|(such |suitable )?network interface|such device)|link not found|interface .* not (found|exist)",
);

const API_SERVER = anyOf(raw`127\.0\.0\.1\W{1,3}(port\W)?443\b|kubernetes\.default|\b(kube-)?api ?server\b`);
const NO_CLUSTER = anyOf(
  "unable to load in-cluster|no configuration has been provided|failed to get server groups|invalid kube-?config",
  "service host/port is not set|(KubernetesClient|kubernetes.config.*Config)Exception",
);

const OTHERS: [says: string, pattern: RegExp][] = [
  [
    "it needs a privilege that a trial does not grant",
    anyOf(raw`operation not permitted|\bEPERM\b|function not implemented|(requires?|needs?|missing) .*\bCAP_[A-Z]`),
  ],
  [
    "it reached the trial's limit on memory or processes",
    anyOf(
      "out ?of ?memory|cannot allocate memory|resource temporarily unavailable|pthread_create|(start|create) new (OS )?thread",
    ),
  ],
  ["it needs a device that a trial does not have", anyOf("no (CUDA|GPU|NVIDIA)|NVIDIA driver|NVML")],
  [
    "it needs cloud credentials",
    anyOf("NoCredential|(locate|find|load|retrieve|refresh)[a-z ]* credentials|IMDS|metadata serv"),
  ],
  ["the emulator cannot run it", /^qemu(-\w+)?: /],
];

const ANY = [NETWORK, NO_CLUSTER, ...OTHERS.map(([, pattern]) => pattern)];

export interface Sign {
  says: string;
  line: string;
  isCluster: boolean;
}

/** The last such sign in the output. The cluster comes first: no trial gets further than that. */
export function outsideSign(lines: string[]): Sign | undefined {
  // Other indented lines are help texts or source code, which may mention anything. So may a known reason's line.
  const said = lines.filter(
    (line) =>
      ANY.some((each) => each.test(line)) &&
      (!/^\s/.test(line) || /(error|exception)\b.*: |refused/i.test(line)) &&
      !matchLine(line),
  );
  const network = said.findLast((line) => NETWORK.test(line));
  const cluster =
    said.findLast((line) => NO_CLUSTER.test(line) || (NETWORK.test(line) && API_SERVER.test(line))) ??
    (lines.some((line) => /127\.0\.0\.1\W{1,3}(port\W)?443\b/.test(line)) ? network : undefined);
  if (cluster) return { says: "it ran until it needed its cluster", line: cluster, isCluster: true };
  if (network) return { says: "it ran until it needed the network", line: network, isCluster: false };
  for (const [says, pattern] of OTHERS) {
    const line = said.findLast((each) => pattern.test(each));
    if (line) return { says, line, isCluster: false };
  }
  return undefined;
}
