// The photos of `sos-tf edit`, which the server reads and saves.

import { post, sleep } from "./api.js";
import * as style from "./style.js";

const QUIET = 2500; // Milliseconds.

/** Doubtful cut-outs come first, the worst at the head; then the rest; unreadable files last. */
export function byDoubt(a, b) {
  const rank = ({ error, doubtful, quality, wasCorrected }) => (error ? 3 : doubtful && !wasCorrected ? quality ?? 0 : 2);
  return rank(a) - rank(b) || a.id - b.id;
}

/** Has the server look through the folder. It holds back while the user works, whose clicks come first. */
export async function followSurvey(photos, onNews) {
  const byId = new Map(photos.map((photo) => [photo.id, photo]));
  let touched = -Infinity;
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => { touched = performance.now(); });
  for (let seen = 0; seen < photos.length;) {
    while (performance.now() - touched < QUIET) await sleep(QUIET / 4);
    const news = await (await post(`folder/${seen}`)).json();
    for (const facts of news) byId.get(facts.id).learn(facts);
    seen += news.length;
    onNews(seen, touched > -Infinity);
  }
}

async function save(photo, fields, styleKey) {
  await photo.save(fields);
  photo.savedKey = `${photo.delivered} ${styleKey}`;
}

export const folder = {
  verb: "Save",
  one: (photo) => save(photo, style.fields(), style.key()),
  replace: (photo) => save(photo, [...style.fields(), ["overwrite", "true"]], style.key()),

  all(each) {
    const fields = style.fields(), key = style.key();
    return each((photo) => save(photo, fields, key));
  },

  status(photo) {
    if (photo.problem) return `Not saved. ${photo.problem}`;
    if (photo.isPending) return "Saving…";
    if (!photo.saved) return "A correction is saved as you make it.";
    if (photo.corrected && !photo.steps.length) return `${photo.saved} was made with your own mask, which is not shown here.`;
    const isCurrent = !photo.savedKey || photo.savedKey === `${photo.key} ${style.key()}`;
    return `Saved as ${photo.saved}${isCurrent ? "" : ", with other settings"}`;
  },
};
