// The form for the background, canvas and format, as the options of `sos-tf cutout`.

const form = document.querySelector("#style"), controls = form.elements;
const KEPT = ["background", "colour", "canvas", "width", "height", "fill", "trim", "format"];
let givenColour; // From the command line. It may have an alpha, which the colour control lacks.

const hasSize = () => !["photo", "trim"].includes(controls.canvas.value);

function background() {
  const { value } = controls.background;
  if (value === "colour") return givenColour?.startsWith(controls.colour.value) ? givenColour : controls.colour.value;
  return value === "picture" ? controls.picture.files[0] : value;
}

/** Names with values. With no background among them, the server uses its own picture, if any. */
export function fields() {
  const { canvas, width, height, fill, trim, shadow, format } = controls;
  return Object.entries({
    background: background(),
    size: hasSize() && (canvas.value === "size" ? `${width.value}x${height.value}` : canvas.value),
    fill: hasSize() && `${fill.value}%`,
    trim: canvas.value === "trim" && `${trim.value}%`,
    shadow: shadow.checked && "true",
    format: format.value,
  }).filter(([, value]) => value);
}

/** Equal for equal styles. */
export const key = () => fields().map(([name, value]) => [name, value.name ?? value, value.lastModified]).join();

function render() {
  const behind = controls.background.value, canvas = controls.canvas.value;
  const rows = { colour: behind === "colour", picture: behind === "picture", size: canvas === "size", fill: hasSize(), trim: canvas === "trim" };
  for (const [name, isShown] of Object.entries(rows)) form.querySelector(`#${name}-row`).hidden = !isShown;
  controls.filled.value = `${controls.fill.value}%`;
  controls.margin.value = `${controls.trim.value}%`;
  document.body.style.setProperty("--behind", String(background()).startsWith("#") ? background() : "");
}

function fromOptions({ background, size, fill, trim, shadow, format }) {
  const isListed = (value) => form.querySelector(`[value="${value}"]`);
  if (!isListed(background)) givenColour = background;
  const [width, height] = size ?? [];
  const canvas = size ? (isListed(size.join("x")) ? size.join("x") : "size") : (trim === null ? "photo" : "trim");
  const percent = (share) => share && String(+(100 * share).toFixed(6));
  for (const [control, share] of [[controls.fill, fill], [controls.trim, trim]]) {
    if (!Number.isInteger(+percent(share))) control.step = "any";
    control.max = Math.max(control.max, percent(share));
  }
  const colour = givenColour?.slice(0, 7);
  return { background: colour ? "colour" : background, colour, canvas, width, height, fill: percent(fill), trim: percent(trim), shadow, format };
}

/** Starts from what is in `storage`, or else from the command line's `options`. */
export function start(options, storage, onChange) {
  const values = { ...options && fromOptions(options), ...JSON.parse(storage.style ?? "{}") };
  for (const name of KEPT) if (values[name]) controls[name].value = values[name];
  controls.shadow.checked = values.shadow;
  render();
  form.oninput = render;
  form.onsubmit = (event) => event.preventDefault();
  form.onchange = () => {
    if (!form.reportValidity()) return;
    storage.style = JSON.stringify({ ...Object.fromEntries(KEPT.map((name) => [name, controls[name].value])), shadow: controls.shadow.checked });
    onChange();
  };
}
