// A ZIP archive without compression, which pictures do not need.

export const MOST_BYTES = 2 ** 31; // Well within the format's 32-bit offsets.

const TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

function crc32(bytes) {
  let crc = -1;
  for (let n = 0; n < bytes.length; n++) crc = TABLE[(crc ^ bytes[n]) & 255] ^ (crc >>> 8);
  return ~crc;
}

const short = (value) => [value & 255, (value >>> 8) & 255];
const long = (value) => [...short(value), ...short(value >>> 16)];

/** `files` maps names to blobs. */
export async function zip(files) {
  const parts = [], directory = [], now = new Date();
  const time = now.getHours() << 11 | now.getMinutes() << 5 | now.getSeconds() >> 1;
  const date = (now.getFullYear() - 1980) << 9 | (now.getMonth() + 1) << 5 | now.getDate();
  let offset = 0;
  for (const [text, blob] of files) {
    const name = new TextEncoder().encode(text), crc = crc32(await blob.bytes());
    // Version 2.0, a name in UTF-8, stored.
    const facts = [[20, 0x800, 0, time, date].map(short), [crc, blob.size, blob.size].map(long), [name.length, 0].map(short)].flat(2);
    const header = Uint8Array.of(...long(0x04034b50), ...facts, ...name);
    directory.push(...long(0x02014b50), ...short(20), ...facts, ...Array(10).fill(0), ...long(offset), ...name);
    parts.push(header, blob);
    offset += header.length + blob.size;
  }
  const end = [long(0x06054b50), long(0), short(files.size), short(files.size), long(directory.length), long(offset), short(0)];
  return new Blob([...parts, Uint8Array.from(directory), Uint8Array.from(end.flat())], { type: "application/zip" });
}
