// The row of thumbnails.

const strip = document.querySelector("#strip"), tiles = new WeakMap();

function badge(photo) {
  if (photo.error) return ["failed", "Failed"];
  if (photo.problem) return ["failed", "Not saved"];
  if (photo.steps.length || photo.corrected) return ["corrected", "Corrected"];
  return photo.doubtful ? ["check", "Check"] : ["", ""];
}

function tileOf(photo, onPick) {
  if (!tiles.has(photo)) {
    const tile = Object.assign(document.createElement("button"), { title: photo.name, onclick: () => onPick(photo) });
    tile.append(Object.assign(new Image(), { alt: "", draggable: false }), document.createElement("span"));
    tiles.set(photo, tile);
  }
  return tiles.get(photo);
}

/** Changes only what differs, as a folder may hold thousands. */
export function renderStrip(photos, current, onPick) {
  const wanted = photos.map((photo) => {
    const tile = tileOf(photo, onPick), [image, label] = tile.children, [className, text] = badge(photo);
    const isCurrent = photo === current, state = String([text, isCurrent, !photo.thumbnail]);
    if (image.shown !== photo.thumbnail) image.src = image.shown = photo.thumbnail;
    if (tile.state !== state) {
      const ariaLabel = [photo.name, text].filter(Boolean).join(": ");
      Object.assign(tile, { state, className, ariaLabel, ariaCurrent: isCurrent, tabIndex: isCurrent ? 0 : -1 });
      image.hidden = !photo.thumbnail;
      label.textContent = text;
    }
    return tile;
  });
  if (wanted.length !== strip.children.length || wanted.some((tile, n) => tile !== strip.children[n])) {
    const hadFocus = strip.contains(document.activeElement);
    strip.replaceChildren(...wanted);
    if (hadFocus) tiles.get(current)?.focus({ preventScroll: true });
  }
}

export function revealTile(photo) {
  const tile = tiles.get(photo);
  tile.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (strip.contains(document.activeElement)) tile.focus();
}
