import type { Container } from "../../domain/container.ts";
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
    const workingDirectory = { path: container.workingDir, content: "made", label: "the runtime" } as const;
    const view = this.views.get(container) ?? this.bare.with([...container.mounts, workingDirectory]);
    this.views.set(container, view);
    return view;
  }
}
