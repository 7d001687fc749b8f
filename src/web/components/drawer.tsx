import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./controls.tsx";

/** A modal `<dialog>`, so the browser traps focus, closes it on Escape and then restores focus. */
export function Drawer({
  label,
  onClose,
  children,
}: {
  label: string;
  onClose(): void;
  children: ComponentChildren;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      class="drawer"
      aria-label={label}
      onCancel={onClose}
      onPointerDown={(event) => event.target === dialog.current && onClose()}
    >
      <div class="drawer-head">
        <span class="eyebrow">{label}</span>
        <IconButton icon="close" label="Close" onClick={onClose} />
      </div>
      <div class="drawer-body">{children}</div>
    </dialog>
  );
}
