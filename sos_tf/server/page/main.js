// Puts the page together: the list of photos, the buttons and the keys.

import { post } from "./api.js";
import { Editor } from "./editor.js";
import { byDoubt, folder, followSurvey } from "./folder.js";
import { Photo } from "./photo.js";
import { renderStrip, revealTile } from "./strip.js";
import * as style from "./style.js";
import { acceptFiles, uploads } from "./uploads.js";

const $ = (selector) => document.querySelector(selector);
const settings = await (await post("settings")).json();
const isFolder = Boolean(settings.photos), home = isFolder ? folder : uploads;
const photos = (settings.photos ?? []).map((known) => new Photo(known));
const editor = new Editor(isFolder, render);
let progress = {}, toastTimer, adding = Promise.resolve();

function toast(text) {
  Object.assign($("#toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => { $("#toast").hidden = true; }, 4000 + 40 * text.length);
}

function render() {
  const { photo } = editor, doubtful = photos.filter((x) => x.doubtful && !x.steps.length && !x.corrected).length;
  const waiting = photos.filter((x) => !x.thumbnail && !x.error).length, focused = document.activeElement;
  $("#welcome").hidden = photos.length > 0;
  $("main").hidden = !photos.length;
  $("#summary").textContent = [
    photos.length && `${photos.length} photo${photos.length > 1 ? "s" : ""}`,
    doubtful && `${doubtful} to check`,
    waiting && `${waiting} to go…`,
  ].filter(Boolean).join(" · ");
  $("#all").disabled = !photos.length;
  $("#all span").textContent = progress.text ?? `${home.verb} all`;
  renderStrip(photos, photo, open);
  if (isFolder && photo) {
    Object.assign($("#saved"), { textContent: folder.status(photo), className: photo.problem ? "problem" : "" });
    $("#replace").hidden = !(photo.problem && photo.isBlocked);
  }
  // The control that had the focus may have gone.
  if (!focused.checkVisibility()) $(photos.length ? "#one" : "#choose").focus({ preventScroll: true });
}

function open(photo) {
  if (photo === editor.photo) return;
  editor.open(photo);
  if (photo) revealTile(photo);
}

function add(files) {
  const error = `Over the limit of ${settings.max_upload / 1e6} MB.`;
  const added = files.map((file) => new Photo({ name: file.name, file, error: file.size > settings.max_upload ? error : null }));
  photos.push(...added);
  if (added.length) open(added[0]);
  // One at a time, which leaves the server room for the open photo.
  for (const photo of added) adding = adding.then(() => photos.includes(photo) && photo.open()).catch(() => {}).then(render);
}

function remove() {
  const place = photos.indexOf(editor.photo);
  if (editor.photo.isPending && !confirm("Remove this photo? Its corrections are not downloaded yet.")) return;
  photos.splice(place, 1)[0].forget();
  open(photos[place] ?? photos.at(-1));
}

/** A second press stops it. */
async function deliverAll() {
  if (progress.text) return progress.isStopped = true;
  const failed = [], all = [...photos];
  let done = 0;
  await home.all(async (deliver) => {
    for (const [number, photo] of all.entries()) {
      if (progress.isStopped) break;
      progress.text = `Stop (${number + 1} of ${all.length})`;
      render();
      await deliver(photo).then(() => done++, (error) => failed.push(`${photo.name}: ${error.message}`));
    }
  });
  progress = {};
  render();
  const more = failed.length > 3 ? [`and ${failed.length - 3} more`] : [];
  toast([`${isFolder ? "Saved" : "Downloaded"} ${done} of ${all.length}.`, ...failed.slice(0, 3), ...more].join("\n"));
}

const deliver = (action) => action(editor.photo, editor.result).catch((error) => isFolder || toast(error.message)).finally(render);
const step = (by) => open(photos[photos.indexOf(editor.photo) + by] ?? editor.photo);
const press = (selector) => () => $(selector).click();
const useTool = (tool) => () => {
  press(`[name=tool][value=${tool}]`)();
  $("#stage").focus({ preventScroll: true });
};

const BUTTONS = {
  undo: () => editor.correct((photo) => photo.undo()),
  redo: () => editor.correct((photo) => photo.redo()),
  reset: () => editor.correct((photo) => photo.change([])),
  "zoom-in": () => editor.stage.zoom(1.5),
  "zoom-out": () => editor.stage.zoom(1 / 1.5),
  "zoom-fit": () => editor.stage.fit(),
  preview: () => {
    editor.toggleResult();
    $("#stage").scrollIntoView({ block: "nearest" });
  },
  one: () => deliver(home.one),
  replace: () => deliver(folder.replace),
  all: deliverAll,
  remove,
};
const KEYS = {
  k: useTool("keep"), d: useTool("drop"), b: useTool("box"),
  z: ({ shiftKey }) => press(shiftKey ? "#redo" : "#undo")(),
  "+": press("#zoom-in"), "=": press("#zoom-in"), "-": press("#zoom-out"), 0: press("#zoom-fit"),
  c: () => editor.compare(true), r: () => editor.toggleResult(),
  n: () => step(1), p: () => step(-1), s: press("#one"),
};

// A button that its own press can turn off is only `aria-disabled`, so that it keeps the focus.
for (const [id, action] of Object.entries(BUTTONS)) $(`#${id}`).onclick = () => $(`#${id}`).ariaDisabled === "true" || action();
addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase(), isTyping = event.target.matches("select, [type=number], [type=password]");
  if (!editor.photo || isTyping || event.altKey || ((event.ctrlKey || event.metaKey) && !"zs".includes(key))) return;
  if (!Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  KEYS[key](event);
});
addEventListener("keyup", ({ key }) => key?.toLowerCase() === "c" && editor.compare(false));
addEventListener("blur", () => editor.compare(false));
$("#strip").onkeydown = (event) => {
  const by = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
  if (!by) return;
  event.preventDefault();
  step(by);
};

style.start(settings.style, isFolder ? sessionStorage : localStorage, () => editor.restyle());
document.body.classList.toggle("folder", isFolder);
$("#one span").textContent = home.verb;
$("#limits").textContent = `JPEG, PNG, WebP, HEIC and more, up to ${settings.max_upload / 1e6} MB each`;
addEventListener("beforeunload", (event) => {
  if (photos.some((photo) => photo.isPending && (!isFolder || photo.problem))) event.preventDefault();
});
render();

if (isFolder) {
  addEventListener("pagehide", () => photos.filter((photo) => photo.isPending).forEach((photo) => photo.saveInParting(style.fields())));
  addEventListener("visibilitychange", () => document.hidden && editor.photo && editor.restyle());
  await followSurvey(photos, (seen, isTouched) => {
    photos.sort(byDoubt);
    if (!editor.photo || (!isTouched && seen === photos.length)) open(photos[0]);
    render();
  }).catch((error) => toast(error.message));
} else {
  acceptFiles(add);
  addEventListener("pagehide", () => photos.forEach((photo) => photo.forget()));
}
