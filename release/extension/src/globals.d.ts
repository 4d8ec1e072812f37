/** A digest of the source, which build.mjs fills in. */
declare const BUILD: string;

/** The character maps of pdf.js in base64, by file name, which build.mjs fills in. */
declare const CHARACTER_MAPS: Record<string, string>;

/** Only Firefox has it. */
declare const browser: { sidebarAction: { open(): Promise<void> } };

declare module "*.css";
declare module "pdfjs-dist/legacy/build/pdf.worker.mjs";
