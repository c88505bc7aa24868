import type { Item } from "../../../documents/item.ts";
import type { Mount, MountedFile } from "../../../domain/container.ts";
import { isKnown, UNKNOWN } from "../../../domain/unknown.ts";
import type { TrialVolume } from "../../trial.ts";
import type { ConfigMaps } from "./config-maps.ts";
import { downwardValue } from "./downward.ts";
import type { Environment } from "./environment.ts";
import { injectedMounts } from "./injected.ts";
import { isOpen, type Pod, type PodContainer, textOf, volumeNamed } from "./pods.ts";
import { filesBeneath, mountsOf, otherWriters, type VolumeMount, volumeMountsOf } from "./volumes.ts";

const TLS_FILES = ["tls.crt", "tls.key", "ca.crt"];
const FROM_THE_API = ["configMap", "secret", "downwardAPI", "projected"];

const madeUp = (path: string, text = UNKNOWN): MountedFile => ({ path, text, mode: 0o644, gid: 0 });

/** `tried` are the pod's containers that the trial starts. */
export function trialVolumes(
  container: PodContainer,
  environment: Environment,
  configMaps: ConfigMaps,
  tried: PodContainer[],
): TrialVolume[] {
  const { pod } = container;
  const injected = injectedMounts(pod).map(
    ({ path, label, isReadOnly = false }): TrialVolume => ({
      path,
      label,
      isReadOnly,
      files: /cert/.test(path) ? TLS_FILES.map((name) => madeUp(name)) : [],
      content: "faked",
    }),
  );
  const mounts = mountsOf(container, environment, configMaps);
  const own = volumeMountsOf(container, environment).map((entry, index): TrialVolume => {
    const { name, path, subPath, type, isReadOnly } = entry;
    const { label, files } = mounts[index] as Mount;
    const common = { path, label, isReadOnly };
    if (files) return { ...common, files, content: files.every(({ text }) => isKnown(text)) ? "known" : "faked" };
    if (FROM_THE_API.includes(type ?? ""))
      return { ...common, files: guessFiles(pod, entry), content: type === "configMap" ? "withheld" : "faked" };
    if (type === "emptyDir" && isKnown(subPath)) {
      const content = isFilledByOthers(container, name, tried) ? "withheld" : "known";
      return { ...common, files: [], content, emptyDir: { name, subPath } };
    }
    const isFile = /File|Socket|Device/.test(textOf(volumeNamed(pod, name)?.get("hostPath", "type")) ?? "");
    return { ...common, files: isFile ? [madeUp("", "")] : [], content: "withheld" };
  });
  return [...injected, ...own];
}

/** Only this image's init containers have certainly finished when a container starts. */
function isFilledByOthers(container: PodContainer, volume: string, tried: PodContainer[]): boolean {
  const isTried = (other: PodContainer): boolean => tried.some((each) => each.item === other.item);
  return (
    ["initContainers", "containers"].some((key) => isOpen(container.pod.spec.get(key))) ||
    otherWriters(container, volume).some((other) => !(other.role === "init" && isTried(other)))
  );
}

/** The files that the manifest names. A Secret that names none and seems to be for TLS gets the usual three. */
function guessFiles(pod: Pod, { name, type = "", path, subPath }: VolumeMount): MountedFile[] {
  const volume = volumeNamed(pod, name)?.get(type);
  const sources = volume?.get("sources")?.list?.flatMap((source) => [...(source.map?.values() ?? [])]) ?? [volume];
  const entriesOf = (source: Item | undefined): readonly Item[] =>
    source?.get("path") ? [source] : (source?.get("items")?.list ?? []);
  const named = sources
    .flatMap(entriesOf)
    .map((entry) => madeUp(textOf(entry.get("path")) ?? UNKNOWN, downwardValue(pod, entry)))
    .filter((file) => isKnown(file.path));
  const isForTls = type === "secret" && /tls|cert/i.test([name, path, textOf(volume?.get("secretName"))].join());
  const files = named.length === 0 && isForTls ? TLS_FILES.map((each) => madeUp(each)) : named;
  const mounted = filesBeneath(subPath, files);
  return subPath && mounted.length === 0 ? [madeUp("")] : mounted;
}
