// Photos that are dropped, pasted or chosen, and that leave as downloads.

import * as style from "./style.js";
import { MOST_BYTES, zip } from "./zip.js";

const $ = (selector) => document.querySelector(selector);
const EXAMPLES = ["coffee.jpg", "cat.jpg", "jaguars.jpg", "photographer.jpg"];
const SUFFIXES = { "image/jpeg": "jpg" };

async function filesOf(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader(), entries = [];
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;) entries.push(...batch);
  const files = (await Promise.all(entries.map(filesOf))).flat().filter(({ name, type }) => type.startsWith("image/") || /\.hei[cf]$/i.test(name));
  return files.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
}

/** Calls `add` with each list of files that the user brings. */
export function acceptFiles(add) {
  $("#add").onclick = $("#choose").onclick = () => $("#files").click();
  $("#files").onchange = ({ target }) => {
    add([...target.files]);
    target.value = "";
  };
  $("#examples").onclick = async () => add(await Promise.all(
    EXAMPLES.map(async (name) => new File([await (await fetch(`static/examples/${name}`)).blob()], name)),
  ));
  addEventListener("paste", ({ clipboardData }) => add([...clipboardData.files]));
  addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    document.body.classList.remove("dropping");
    const found = [...event.dataTransfer.items].map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesOf(entry) : item.getAsFile() ?? [];
    });
    add((await Promise.all(found)).flat());
  });
}

function download(name, blob) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(blob) });
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

/** As the command names it: NAME_cutout.png, and for a namesake NAME-2_cutout.png. */
function nameOf(photo, blob, taken = new Set()) {
  const stem = photo.name.replace(/\.[^.]*$/, "").replace(/[\\/:]/g, "_"), suffix = SUFFIXES[blob.type] ?? blob.type.split("/")[1];
  for (let number = 1; ; number++) {
    const name = `${stem}${number > 1 ? `-${number}` : ""}_cutout.${suffix}`;
    if (!taken.has(name.toLowerCase())) return taken.add(name.toLowerCase()) && name;
  }
}

async function fileOf(photo, fields) {
  return (await photo.ask("result", fields)).blob();
}

export const uploads = {
  verb: "Download",

  async one(photo, ready) {
    const { key } = photo, blob = ready ?? await fileOf(photo, style.fields());
    download(nameOf(photo, blob), blob);
    photo.delivered = key;
  },

  /** `each` calls its argument for one photo after another, and reports those that fail. */
  async all(each) {
    const fields = style.fields(), taken = new Set(), files = new Map();
    let bytes = 0;
    const flush = async () => {
      if (files.size) download("cutouts.zip", await zip(files));
      files.clear();
      bytes = 0;
    };
    await each(async (photo) => {
      const { key } = photo, blob = await fileOf(photo, fields);
      if (bytes + blob.size > MOST_BYTES) await flush();
      files.set(nameOf(photo, blob, taken), blob);
      bytes += blob.size;
      photo.delivered = key;
    });
    await flush();
  },
};
