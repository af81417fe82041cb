// The page: whatever it shows is of the photo that was picked last.

import { loadModel, predict } from "./model.js";
import { preview, readPhoto } from "./photo.js";
import { COLOURS, cutout, drawOverlay, maskOf } from "./pictures.js";

const PREVIEW_SIDE = 900, LABELS = ["0", "1", "2", "3", "4+"];
const [input, status, progress, main] = ["input", "[role=status]", "progress", "main"].map((x) => document.querySelector(x));
const percent = (share) => `${Math.round(100 * share)}%`;
const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
let picks = 0;

const model = loadModel("../../sos_tf/bundled/glance.tflite").catch((error) => {
  throw new Error(`The model did not load (${error.message ?? "a file is missing"}). Serve the whole checkout.`);
});
model.then(() => "Ready.", (error) => error.message).then((text) => { if (!picks) status.textContent = text; });

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A cut-out, with a button that saves it at the photo's own resolution.
function card(photo, mask, caption, name, colour) {
  const button = element("button", { ariaLabel: `Download ${name}` }, "Download PNG");
  button.onclick = async () => {
    if (button.ariaDisabled) return;  // A button that is `disabled` would lose the focus.
    Object.assign(button, { ariaDisabled: true, textContent: "Working…" });
    await painted();
    const png = await new Promise((done) => cutout(photo, mask, photo).toBlob(done)).catch(() => null);
    if (!png) { status.textContent = button.textContent = "Too large for this browser"; return; }
    const href = URL.createObjectURL(png);
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    Object.assign(button, { ariaDisabled: null, textContent: "Download PNG" });
  };
  const parts = [element("figcaption", {}, caption), cutout(photo, mask, mask.canvas), button];
  return element("figure", { style: `border-color: ${colour}` }, ...parts);
}

function results(file, photo, context, prediction) {
  const { objects } = prediction, stem = file.name.replace(/\.[^.]*$/, "");
  const all = maskOf(prediction, context.canvas);
  drawOverlay(context, all, objects);
  const cards = objects.map(({ score }, k) => {
    const mask = maskOf(prediction, context.canvas, k + 1), caption = `Object ${k + 1} (${percent(score)})`;
    return card(photo, mask, caption, `${stem}_cutout_${k + 1}.png`, `rgb(${COLOURS[k]})`);
  });
  if (objects.length) cards.unshift(card(photo, all, "Whole cut-out", `${stem}_cutout.png`, "currentcolor"));
  Object.assign(context.canvas, { id: "overlay", role: "img", ariaLabel: "The photo, with a colour for each object" });
  return [context.canvas, element("div", { id: "cutouts" }, ...cards)];
}

function display(message, children = [], working = false) {
  status.textContent = message;
  progress.hidden = !working;
  if (main.contains(document.activeElement)) input.focus();
  main.replaceChildren(...children);
}

// Shows the first of the files that its name says is a picture, or else the first.
async function show(files) {
  const pick = ++picks, file = files.find(({ type }) => type.startsWith("image/")) ?? files[0];
  const others = files.length === 2 ? "1 other file was" : `${files.length - 1} other files were`;
  const note = files.length > 1 ? `\nThe page takes one photo at a time, so ${others} left out.` : "";
  display(`Working on ${file.name}…`, [], true);
  try {
    const photo = await readPhoto(file), loaded = await model;
    await painted();  // The model holds this thread while it runs.
    if (pick !== picks) return;
    const context = preview(photo, PREVIEW_SIDE), { width, height } = context.canvas;
    const prediction = await predict(loaded, context.getImageData(0, 0, width, height));
    const { count, scores } = prediction, answer = `Count: ${LABELS[count]} (${percent(scores[count])})`;
    if (pick === picks) display(`${answer} in ${file.name}${note}`, results(file, photo, context, prediction));
  } catch (error) {
    if (pick === picks) display(`${file.name}: ${error.message}${note}`);
  }
}

input.onchange = () => {
  if (input.files[0]) show([...input.files]);
  input.value = "";  // Or picking the same file again would do nothing.
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  if (event.dataTransfer.files[0]) show([...event.dataTransfer.files]);
  else status.textContent = "That is not a file. Save the photo, and drop its file here.";
};
