interface ServiceAddress {
  clusterIP?: string;
  ports?: { name?: string; port: number; protocol: string }[];
}

/** The variables by which the kubelet announces a Service. */
export function serviceLinks(service: string, { clusterIP: ip = "", ports = [] }: ServiceAddress): [string, string][] {
  const [first] = ports;
  if (!first || !/^\d/.test(ip)) return [];
  const urlOf = ({ protocol, port }: typeof first): string => `${protocol.toLowerCase()}://${ip}:${port}`;
  const links: [string, string | number][] = [
    ["SERVICE_HOST", ip],
    ["SERVICE_PORT", first.port],
    ["PORT", urlOf(first)],
  ];
  for (const each of ports) {
    const prefix = `PORT_${each.port}_${each.protocol}`;
    if (each.name) links.push([`SERVICE_PORT_${each.name}`, each.port]);
    links.push(
      [prefix, urlOf(each)],
      [`${prefix}_PROTO`, each.protocol.toLowerCase()],
      [`${prefix}_PORT`, each.port],
      [`${prefix}_ADDR`, ip],
    );
  }
  return links.map(([name, value]) => [`${service}_${name}`.toUpperCase().replaceAll("-", "_"), `${value}`]);
}
