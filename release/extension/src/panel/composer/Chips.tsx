// Attachments. Each opens to show exactly what the agent gets of it.
import { X } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Attachment } from "../../model.ts";
import { IconButton } from "../controls.tsx";
import { WithFileLinks } from "../FileLink.tsx";
import { Picture } from "../Picture.tsx";
import { spelledOut } from "../text.ts";
import { KINDS } from "./attaching.ts";

function Preview({
  attachment: { kind, label, url, text, image, isCut },
  onClose,
}: {
  attachment: Attachment;
  onClose(): void;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const shown = spelledOut(text ?? "");
  const namesFiles = kind === "errors" || kind === "element";
  return (
    <dialog ref={dialog} aria-label={label} onClose={onClose} onKeyDown={(event) => event.stopPropagation()}>
      <div class="spread">
        <h2 class="clipped">{label}</h2>
        <IconButton icon={X} label="Close" onClick={() => dialog.current?.close()} />
      </div>
      <div class="preview" tabIndex={0}>
        {url && <small>{url}</small>}
        {isCut && (
          <p class="notice warning">This was too large to send whole. The agent gets only what is shown here.</p>
        )}
        {image ? (
          <Picture image={image} alt={label} />
        ) : (
          <pre>{namesFiles ? <WithFileLinks text={shown} /> : shown}</pre>
        )}
      </div>
    </dialog>
  );
}

export function Chips({
  attachments,
  onRemove,
}: {
  attachments: Attachment[];
  onRemove?(id: string): void;
}): VNode | null {
  const [opened, setOpened] = useState<Attachment>();
  if (attachments.length === 0) return null;
  return (
    <>
      <ul class="chips" aria-label="Attachments">
        {attachments.map((attachment) => {
          const { id, kind, label, isCut } = attachment;
          const { icon: Icon } = KINDS[kind];
          return (
            <li key={id}>
              <button type="button" class="quiet" title={label} onClick={() => setOpened(attachment)}>
                <Icon size={14} />
                <span class="clipped">{label}</span>
                {isCut && <span class="tag waiting">cut</span>}
              </button>
              {onRemove && <IconButton icon={X} label={`Remove ${label}`} onClick={() => onRemove(id)} />}
            </li>
          );
        })}
      </ul>
      {opened && <Preview attachment={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
