// Reads a photo as the sos-tf command does: upright, in sRGB, and on a backdrop that shows it.

const WHITE = "white", DARK = "rgb(48 48 48)";
const PALE = 225;  // A colour with no channel below this is hard to tell from white.
// For EXIF orientations 1 to 8, the matrix that turns the stored picture upright about its centre.
const UPRIGHTING = [
  [1, 0, 0, 1], [-1, 0, 0, 1], [-1, 0, 0, -1], [1, 0, 0, -1],
  [0, 1, 1, 0], [0, 1, -1, 0], [0, -1, -1, 0], [0, -1, 1, 0],
];
const latin1 = new TextDecoder("latin1");
const text = (bytes, start, end) => latin1.decode(bytes.subarray(start, end));
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

// The chunks of a JPEG, PNG or WebP: each one's name and data, and its start and end in the file.
function* chunks(bytes) {
  const view = viewOf(bytes), signature = text(bytes, 0, 12);
  if (bytes[0] === 0xff && bytes[1] === 0xd8) {
    for (let start = 2, end; start + 8 <= bytes.length && bytes[start] === 0xff && bytes[start + 1] !== 0xda; start = end) {
      end = start + 2 + view.getUint16(start + 2);
      yield { name: text(bytes, start + 4, start + 8), data: bytes.subarray(start + 4, end), start, end };
    }
  } else if (signature.startsWith("PNG", 1)) {
    for (let start = 8, end; start + 12 <= bytes.length; start = end) {
      end = start + 12 + view.getUint32(start);
      yield { name: text(bytes, start + 4, start + 8), data: bytes.subarray(start + 8, end - 4), start, end };
    }
  } else if (signature.endsWith("WEBP")) {
    for (let start = 12, end; start + 8 <= bytes.length; start = end) {
      const length = view.getUint32(start + 4, true);
      end = start + 8 + length + length % 2;
      yield { name: text(bytes, start, start + 4), data: bytes.subarray(start + 8, end), start, end };
    }
  }
}

function exifOrientation(data) {
  const tiff = text(data, 0, 4) === "Exif" ? data.subarray(6) : data;
  const view = viewOf(tiff), little = text(tiff, 0, 2) === "II";
  try {
    const directory = view.getUint32(4, little);
    for (let n = 0; n < view.getUint16(directory, little); n++) {
      const entry = directory + 2 + 12 * n, isLong = view.getUint16(entry + 2, little) === 4;
      const value = isLong ? view.getUint32(entry + 8, little) : view.getUint16(entry + 8, little);
      if (view.getUint16(entry, little) === 0x112 && value >= 1 && value <= 8) return value;
    }
  } catch {}  // Broken EXIF is ignored.
}

// Browsers obey EXIF in some formats and XMP in none, so they are given the file without its EXIF.
function splitOrientation(bytes) {
  const all = [...chunks(bytes)], exif = all.find(({ name }) => name.toLowerCase() === "exif");
  const xmp = all.filter(({ name }) => ["http", "iTXt", "XMP "].includes(name)).map(({ data }) => text(data)).join();
  const fromXmp = Number(xmp.match(/tiff:Orientation\s*(?:=\s*["']|>)\s*([1-8])\b/)?.[1] ?? 1);
  if (!exif) return { parts: [bytes], orientation: fromXmp };
  const parts = [bytes.subarray(0, exif.start), bytes.subarray(exif.end)];
  if (exif.name === "EXIF") viewOf(bytes).setUint32(4, parts[0].length + parts[1].length - 8, true);  // WebP's length.
  return { parts, orientation: exifOrientation(exif.data) ?? fromXmp };
}

export function newContext(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
}

function whyUnreadable(bytes) {
  if (!bytes.length) return "it is empty.";
  const isKnown = /^(\xff\xd8|.PNG|GIF8|BM.{4}\0{4}|RIFF.{4}WEBP|.{4}ftypavi[fs])/s.test(text(bytes, 0, 12));
  return isKnown ? "it is damaged, or too large for this browser." : "it is not a JPEG, PNG, WebP, AVIF, GIF or BMP photo.";
}

// Gives the upright `width` and `height`, and `draw(context, width, height)` to paint it at any size.
export async function readPhoto(file) {
  const bytes = new Uint8Array(await file.arrayBuffer().catch(() => {
    throw new Error("it is a folder, or cannot be opened.");
  }));
  const { parts, orientation } = splitOrientation(bytes);
  const bitmap = await createImageBitmap(new Blob(parts, { type: file.type })).catch(() => {
    throw new Error(whyUnreadable(bytes));
  });
  const turned = (width, height) => (orientation > 4 ? [height, width] : [width, height]);
  const [width, height] = turned(bitmap.width, bitmap.height);
  function draw(context, width, height) {
    const [across, down] = turned(width, height);
    context.save();
    context.transform(...UPRIGHTING[orientation - 1], width / 2, height / 2);
    context.drawImage(bitmap, -across / 2, -down / 2, across, down);
    context.restore();
  }
  return { width, height, draw };
}

// Dark if most of the outline is pale, where the picture borders on its transparency.
function backdrop({ data, width }) {
  let outline = 0, pale = 0;
  for (let i = 3; i < data.length; i += 4) {
    if (data[i] < 128 || ![-4, 4, -4 * width, 4 * width].some((step) => data[i + step] < 128)) continue;
    outline++;
    pale += Math.min(data[i - 3], data[i - 2], data[i - 1]) >= PALE;
  }
  return 2 * pale > outline ? DARK : WHITE;
}

// A context that holds the opaque picture, with a long side of at most `side`.
export function preview(photo, side) {
  const scale = Math.min(1, side / Math.max(photo.width, photo.height));
  const [width, height] = [photo.width, photo.height].map((length) => Math.max(1, Math.round(length * scale)));
  const context = newContext(width, height);
  photo.draw(context, width, height);
  context.fillStyle = backdrop(context.getImageData(0, 0, width, height));
  context.globalCompositeOperation = "destination-over";
  context.fillRect(0, 0, width, height);
  context.globalCompositeOperation = "source-over";
  return context;
}
