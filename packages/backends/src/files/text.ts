import { bytesOf, type FileContent, FileError } from "./backend.js";

/** A file's text, and the way back to bytes that leaves all else as it was. */
export interface Decoded {
  /** With its byte order mark, if it has one. */
  text: string;
  encode(text: string): FileContent;
}

/** Decodes a whole file, as UTF-8 unless told otherwise. Refuses bytes that would not come back the same. */
export async function decodeFile(path: string, content: FileContent, encoding?: string): Promise<Decoded> {
  if (!encoding || isUtf8(encoding)) {
    const text = typeof content === "string" ? content : strictDecoder(path, content)(content, false);
    return { text, encode: (changed) => changed };
  }
  const bytes = bytesOf(content);
  const { iconv, name } = await codecFor(encoding, bytes);
  const decode = (from: Buffer) => iconv.decode(from, name, { stripBOM: false });
  const encode = (from: string) => iconv.encode(from, name, { addBOM: false });
  const text = decode(bytes);
  if (!encode(text).equals(bytes)) {
    throw new FileError("FILE_ENCODING", `${path} has bytes that are not ${encoding}. Pass its true encoding.`);
  }
  return {
    text,
    encode(changed) {
      const encoded = encode(changed);
      if (decode(encoded) === changed) return encoded;
      const culprit = [...changed].find((character) => decode(encode(character)) !== character);
      throw new FileError("FILE_ENCODING", `${encoding} cannot hold "${culprit}". ${path} was not changed.`);
    },
  };
}

/** Decodes a file piece by piece, without its byte order mark. A binary file gives `BinaryFileError`. */
export async function* decodeStream(
  path: string,
  chunks: AsyncIterable<FileContent>,
  encoding?: string | typeof LENIENT,
): AsyncGenerator<string> {
  let decode: Decoder | undefined;
  for await (const chunk of chunks) {
    const first = !decode;
    decode ??= await decoderFor(path, chunk, encoding);
    const text = decode(chunk, true);
    yield first ? withoutBom(text) : text;
  }
  if (decode) yield decode("", false);
}

/** As an encoding: UTF-16 where a byte order mark says so, and else UTF-8, with U+FFFD for whatever is not. */
export const LENIENT = Symbol("lenient");

export class BinaryFileError extends FileError {
  constructor(path: string) {
    super("FILE_ENCODING", `${path} is a binary file. If it is text in an encoding such as UTF-16, pass encoding.`);
  }
}

export const withoutBom = (text: string) => (text.startsWith("\uFEFF") ? text.slice(1) : text);

type Decoder = (chunk: FileContent, more: boolean) => string;

async function decoderFor(path: string, head: FileContent, encoding?: string | typeof LENIENT): Promise<Decoder> {
  const mark = typeof head === "string" ? undefined : utf16Mark(head);
  const named = encoding === LENIENT ? mark : encoding;
  if (named && !isUtf8(named)) {
    const { iconv, name } = await codecFor(named, bytesOf(head));
    const decoder = iconv.getDecoder(name);
    return (chunk, more) => (more ? decoder.write(bytesOf(chunk)) : (decoder.end() ?? ""));
  }
  if (typeof head === "string") return (chunk) => String(chunk);
  // A UTF-16 mark fails the strict decoder, which names it. And whoever names UTF-8 gets it, NUL or not.
  if (!mark && !named && head.subarray(0, 8000).includes(0)) throw new BinaryFileError(path);
  if (encoding !== LENIENT) return strictDecoder(path, head);
  const decoder = new TextDecoder();
  return (chunk, stream) => decoder.decode(bytesOf(chunk), { stream });
}

function strictDecoder(path: string, head: Uint8Array): Decoder {
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  return (chunk, stream) => {
    try {
      return decoder.decode(bytesOf(chunk), { stream });
    } catch {
      const mark = utf16Mark(head);
      const fix = mark
        ? `It starts with a UTF-16 byte order mark: pass encoding "${mark}".`
        : 'If it is text, pass its encoding, such as "windows-1252", "gbk" or "shift_jis".';
      throw new FileError("FILE_ENCODING", `${path} is not valid UTF-8. ${fix}`);
    }
  };
}

const isUtf8 = (encoding: string) => /^utf-?8(-sig)?$/i.test(encoding);

function utf16Mark([first, second]: Uint8Array): string | undefined {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : undefined;
}

async function codecFor(encoding: string, head: Uint8Array) {
  const { default: iconv } = await import("iconv-lite");
  const name = /^utf-?16$/i.test(encoding) ? (utf16Mark(head) ?? "utf-16le") : encoding;
  if (iconv.encodingExists(name)) return { iconv, name };
  throw new FileError("FILE_ENCODING", `There is no encoding "${encoding}". Try "latin1", "gbk" or "utf-16le".`);
}
