// One photo with its corrections. The server may forget an upload, so the truth is kept here.

import { post } from "./api.js";

const asFields = (steps) => steps.map((step) => ["step", step]);

export class Photo {
  steps = []; // In the commands' words, oldest first: "box=1,2,30,40", "keep=5,6", "drop=7,8".
  delivered = ""; // The steps of the file that was last downloaded or saved.
  #past = [];
  #future = [];
  #opening;
  #saving = Promise.resolve();

  /** `known` has a `name`, and a `file` to upload or the `id` of a photo in the server's folder. */
  constructor(known) {
    Object.assign(this, known);
  }

  get key() { return this.steps.join(" "); }
  get canUndo() { return this.#past.length + this.steps.length > 0; }
  get canRedo() { return this.#future.length > 0; }
  get isPending() { return this.key !== this.delivered; }

  change(steps) {
    this.#past.push(this.steps);
    this.#future = [];
    this.steps = steps;
  }

  /** Steps from an earlier visit have no history, and go one at a time. */
  undo() {
    if (!this.canUndo) return;
    this.#future.push(this.steps);
    this.steps = this.#past.pop() ?? this.steps.slice(0, -1);
  }

  redo() {
    if (!this.canRedo) return;
    this.#past.push(this.steps);
    this.steps = this.#future.pop();
  }

  /** Takes in what the server says, less what the page has since drawn or saved itself. */
  learn({ thumbnail, corrected, ...facts }) {
    Object.assign(this, facts);
    this.thumbnail ??= thumbnail;
    this.corrected ??= corrected;
    this.wasCorrected ??= corrected;
  }

  /** Learns the photo's size, quality and thumbnail, uploading it if need be. */
  open() {
    return this.#opening ??= this.#describe().catch((error) => {
      this.#opening = null;
      throw error;
    });
  }

  async #describe() {
    if (this.error) throw new Error(this.error);
    try {
      const response = await (this.file ? post("photos", [["file", this.file]]) : post(`photos/${this.id}/facts`));
      this.learn(await response.json());
      if (!this.file) this.delivered = this.key;
    } catch (error) {
      if (error.status < 500) this.error = error.message;
      throw error;
    }
  }

  /** Asks for something about the photo as it is corrected now. */
  async ask(what, fields = [], steps = this.steps) {
    const send = () => post(`photos/${this.id}/${what}`, [...asFields(steps), ...fields]);
    const opening = this.open();
    await opening;
    try {
      return await send();
    } catch (error) {
      if (error.status !== 404 || !this.file) throw error;
      if (this.#opening === opening) this.#opening = null;
      await this.open();
      return send();
    }
  }

  /** Saves into the server's folder, after any earlier save. Gives the response with the file. */
  async save(fields) {
    await this.open(); // It may bring steps from an earlier visit.
    const { steps, key } = this;
    const saving = this.#saving.then(async () => {
      try {
        const response = await this.ask("save", [...fields, ["seen", this.delivered]], steps);
        const saved = decodeURIComponent(response.headers.get("X-Saved"));
        Object.assign(this, { delivered: key, saved, corrected: steps.length > 0, problem: null });
        return response;
      } catch (error) {
        Object.assign(this, { problem: error.message, isBlocked: error.status === 409 });
        throw error;
      }
    });
    this.#saving = saving.catch(() => {});
    return saving;
  }

  /** A save that outlives the page. */
  saveInParting(fields) {
    post(`photos/${this.id}/save`, [...asFields(this.steps), ...fields, ["seen", this.delivered]], { keepalive: true });
  }

  /** Has the server drop its copy of an upload. */
  forget() {
    if (this.id) post(`photos/${this.id}/forget`, [], { keepalive: true }).catch(() => {});
  }
}

export function parseStep(step) {
  const [kind, numbers] = step.split("=");
  return { kind, at: numbers.split(",").map(Number) };
}
