import { setFlagsFromString } from "node:v8";

/**
 * V8 counts the buffers that layers stream through as growth of the heap. While the heap is small, that starts a full
 * collection every few megabytes, which takes a tenth of a run. Used buffers are freed by minor collections anyway.
 */
export function allowHeapToGrow(): void {
  setFlagsFromString("--heap-growing-percent=600");
}
