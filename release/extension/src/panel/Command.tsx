// A command for the user to copy into a terminal.
import type { VNode } from "preact";
import { Code } from "./markdown/Code.tsx";
import { spelledOut } from "./text.ts";

export function Command({ line }: { line: string }): VNode {
  return (
    <div class="markdown command-line">
      <Code text={spelledOut(line)} />
    </div>
  );
}
