// How programs say that they could not reach something.

export const NETWORK_PATTERNS = [
  /connection ?refused|\bECONNREFUSED\b/i,
  /network (is )?unreachable|\bENETUNREACH\b/i,
  /name resolution|\bEAI_AGAIN\b|UnknownHostException|bad address/i,
  /(could ?n[o']t|can't|failed to|unable to) (connect|resolve|translate host)/i,
  /\bdial (tcp|udp|unix) /,
];

/** The trial's own address of the API server, as Go and as other languages write it. */
export const API_SERVER = /127\.0\.0\.1\W{1,3}(port\W)?443\b|kubernetes\.default/;

/** Other indented lines are help texts or source code, which may mention anything. */
export function isAboutNetwork(line: string): boolean {
  return (
    NETWORK_PATTERNS.some((each) => each.test(line)) && (!/^\s/.test(line) || /(error|exception)\b.*: /i.test(line))
  );
}
