// Which page this is, and where it shows secrets.
import { type Captured, captured } from "./captured.ts";
import { secretAreas } from "./secrets/areas.ts";
import { PageSecrets } from "./secrets/page.ts";

export const placeReaders = {
  screen(): Captured {
    const secrets = new PageSecrets();
    return { ...captured(secrets, "", ""), secretAreas: secretAreas(secrets) };
  },
};
