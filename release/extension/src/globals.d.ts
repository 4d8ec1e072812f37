/** A digest of the source, which build.mjs fills in. */
declare const BUILD: string;

/** Only Firefox has it. */
declare const browser: { sidebarAction: { open(): Promise<void> } };

declare module "*.css";
