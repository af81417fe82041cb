// The open photo. A correction shows its quick mask at once; the fine one and the file follow.

import { listen } from "./pointing.js";
import { Stage } from "./stage.js";
import * as style from "./style.js";

const $ = (selector) => document.querySelector(selector);
const PAUSE = 600; // Milliseconds with no click, before the slow work starts.
const THUMBNAIL = 192;
const HINTS = {
  keep: "Click a part that is missing. A right click drops one.",
  drop: "Click a part that should go. A right click keeps one.",
  box: "Drag a box round the thing that you want. With Shift, it adds another.",
  result: "This is the file that you get. Zoom in to check its edges.",
  original: "Hold C at any time to compare.",
};

const chosen = (name) => $(`[name=${name}]:checked`).value;
const bitmap = async (response) => createImageBitmap(await response.blob());

/** Runs `work` once more if it is called for meanwhile, and never twice at once. */
function latest(work) {
  let running, isWanted;
  return () => {
    isWanted = true;
    return running ??= (async () => {
      while (isWanted) {
        isWanted = false;
        await work();
      }
      running = null;
    })();
  };
}

export class Editor {
  #open = {}; // The photo, and what has come for it: picture, mask, result, notice.
  #timer;
  #isComparing = false;

  /** With `autosave`, corrections are saved in the server's folder. */
  constructor(autosave, onChange) {
    Object.assign(this, { autosave, onChange });
    this.stage = new Stage($("#stage"), (scale) => {
      $("#zoom-fit").textContent = scale ? `${Math.round(100 * scale)}%` : "Fit";
    });
    const tool = () => (this.#view === "select" && this.#open.picture ? chosen("tool") : null);
    listen(this.stage, tool, (step) => this.correct((photo) => photo.change([...photo.steps, step])));
    $("#views").onchange = () => this.render();
    $("#tools").onclick = () => this.choose("view", "select");
  }

  get photo() { return this.#open.photo; }
  get #view() { return this.#isComparing ? "original" : chosen("view"); }
  get #resultKey() { return `${this.photo.key} ${style.key()}`; }

  /** The finished file, if it is up to date. */
  get result() { return this.#open.result?.key === this.#resultKey ? this.#open.result.blob : null; }

  choose(name, value) {
    $(`[name=${name}][value=${value}]`).checked = true;
    this.render();
  }

  toggleResult() { this.choose("view", chosen("view") === "result" ? "select" : "result"); }

  compare(isComparing) {
    this.#isComparing = isComparing;
    this.render();
  }

  async open(photo) {
    const { photo: left, result } = this.#open, open = this.#open = { photo };
    if (this.autosave && left?.isPending) left.save(style.fields()).catch(() => {}).finally(this.onChange);
    URL.revokeObjectURL(result?.url);
    this.#timer = clearTimeout(this.#timer);
    this.stage.fit();
    this.render();
    if (!photo) return;
    await this.#attempt(open, async () => {
      await photo.open();
      const [picture] = await Promise.all([photo.ask("original").then(bitmap), this.#sketch()]);
      open.picture = picture;
    });
    if (open !== this.#open || !open.picture) return;
    await this.#attempt(open, () => photo.ask("prepare")); // For a quick first click.
    if (open === this.#open && !this.#timer) this.#finish();
  }

  /** `change` alters the photo's steps. */
  correct(change) {
    if (!this.#open.picture) return;
    change(this.photo);
    Object.assign(this.photo, { problem: null, isBlocked: false });
    this.#sketch();
    this.restyle(PAUSE);
  }

  restyle(pause = 0) {
    Object.assign(this.#open, { notice: null, failure: null });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = null;
      this.#finish();
    }, pause);
    this.render();
  }

  async #attempt(open, work) {
    try {
      await work();
    } catch (error) {
      open.notice = open.failure = error.message;
      if (this.autosave && open.photo.isPending) open.photo.problem = error.message;
    }
    this.render();
  }

  async #fetchMask(open, kind) {
    const { photo } = open, { key } = photo, response = await photo.ask(kind), image = await bitmap(response);
    if (key !== photo.key && kind === "alpha") return;
    open.mask = { image, key, kind, isEmpty: response.headers.has("X-Empty") };
  }

  #sketch = latest(async () => {
    const open = this.#open;
    if (open.photo) await this.#attempt(open, () => this.#fetchMask(open, "mask"));
  });

  #finish = latest(async () => {
    const open = this.#open, { photo } = open;
    if (!open.picture) return;
    const key = this.#resultKey, fields = style.fields(), isStale = () => open !== this.#open || key !== this.#resultKey;
    await this.#attempt(open, async () => {
      if (open.mask?.key !== photo.key || open.mask.kind !== "alpha") {
        await this.#fetchMask(open, "alpha");
        if (isStale()) return;
        photo.thumbnail = thumbnail(open);
        this.render();
      }
      const mustSave = this.autosave && photo.isPending;
      if (mustSave && open.mask.isEmpty) photo.problem = "Nothing is selected.";
      if (open.mask.isEmpty || (open.result?.key === key && !mustSave)) return;
      const saved = mustSave && await photo.save(fields).catch(() => null); // `photo.problem` tells.
      if (saved) photo.savedKey = key;
      const blob = await (saved || await photo.ask("result", fields)).blob(), image = await createImageBitmap(blob);
      if (isStale()) return;
      URL.revokeObjectURL(open.result?.url);
      open.result = { key, blob, image, url: URL.createObjectURL(blob) };
    });
  });

  render() {
    const { photo, picture, mask, result, notice, failure } = this.#open, view = this.#view;
    this.onChange();
    if (!photo) return;
    const size = picture ? [photo.width, photo.height] : [1, 1], isEmpty = mask?.isEmpty;
    const plain = { picture, size, mask: null, steps: [] };
    if (view === "select") this.stage.show({ ...plain, mask: isEmpty ? null : mask?.image, steps: photo.steps });
    else if (view === "original") this.stage.show(plain);
    else this.stage.show({ ...plain, picture: !isEmpty && result?.image, size: result ? [result.image.width, result.image.height] : size });

    const text = notice ?? (isEmpty ? "Nothing is selected. Click the subject, or drag a box round it." : "");
    const isBusy = !(this.result || failure || isEmpty);
    Object.assign($("#notice"), { textContent: text, hidden: !text });
    $("#stage").dataset.view = view;
    $("#stage").ariaBusy = view === "result" ? isBusy : !(picture || failure);
    $("#preview").ariaBusy = isBusy;
    const preview = $("#preview img");
    preview.hidden = !result || isEmpty || Boolean(failure);
    if (result && preview.src !== result.url) preview.src = result.url;
    $("#facts").textContent = this.result ? `${result.image.width} × ${result.image.height} · ${megabytes(result.blob.size)}` : "";
    $("#hint").textContent = HINTS[view === "select" ? chosen("tool") : view];
    $("#name").textContent = $("#name").title = photo.name;
    $("#undo").ariaDisabled = !photo.canUndo;
    $("#redo").ariaDisabled = !photo.canRedo;
    $("#reset").ariaDisabled = !photo.steps.length;
    $("#one").ariaDisabled = Boolean(!picture || isEmpty);
  }
}

const megabytes = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

function thumbnail({ picture, mask }) {
  const scale = THUMBNAIL / Math.max(picture.width, picture.height), canvas = document.createElement("canvas");
  const place = [0, 0, canvas.width = Math.ceil(picture.width * scale), canvas.height = Math.ceil(picture.height * scale)];
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "medium" });
  context.drawImage(picture, ...place);
  context.globalCompositeOperation = "destination-in";
  if (!mask.isEmpty) context.drawImage(mask.image, ...place);
  return canvas.toDataURL();
}
