import type { Container, Mount } from "../../domain/container.ts";
import type { FileTree } from "../../filesystem/tree.ts";
import { View } from "../../filesystem/view.ts";
import type { PlatformImage } from "../../image/model.ts";

/** One platform of the image, ready to be checked. */
export class Subject {
  /** The image as it is stored, with nothing mounted. */
  readonly bare: View;
  private readonly views = new WeakMap<Container, View>();

  constructor(
    readonly image: PlatformImage,
    readonly tree: FileTree,
  ) {
    this.bare = new View(tree);
  }

  viewOf(container: Container): View {
    const made = (path: string): Mount => ({ path, content: "made", label: "the runtime" });
    const view =
      this.views.get(container) ??
      this.bare.with([...container.mounts, ...[container.workingDir, ...this.image.config.volumes].map(made)]);
    this.views.set(container, view);
    return view;
  }
}
