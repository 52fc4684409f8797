// A folder is sent as one tar file: its layout matters, and what is unrelated in it must be skipped.

const BLOCK = 512;
const encoder = new TextEncoder();

function header(name, size, type) {
  const block = new Uint8Array(BLOCK);
  const put = (text, at) => block.set(encoder.encode(text), at);
  put(name, 0);
  put(size.toString(8).padStart(11, "0"), 124);
  put(`        ${type}`, 148);
  put("ustar  ", 257);
  put(`${block.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`, 148);
  return block;
}

function member(name, content, type) {
  return [header(name, content.size, type), content, new Uint8Array(-content.size & (BLOCK - 1))];
}

// `files` are pairs of a path and a File. The result refers to them; nothing is read until it is sent.
export function packed(name, files) {
  // Each path travels as a GNU long name, so that none is too long.
  const parts = files.flatMap(([path, file]) => [
    ...member("././@LongLink", new Blob([`${path}\0`]), "L"),
    ...member("file", file, "0"),
  ]);
  return new File([...parts, new Uint8Array(2 * BLOCK)], `${name}.tar`, { lastModified: 0 });
}

const promised = (start) => new Promise(start);

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await promised(entry.file.bind(entry))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await promised(reader.readEntries.bind(reader))).length; ) {
    found.push(...(await Promise.all(batch.map(filesUnder))).flat());
  }
  return found;
}

export function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  return Promise.all(
    items.map(async (item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? packed(entry.name, await filesUnder(entry)) : item.getAsFile();
    }),
  );
}
