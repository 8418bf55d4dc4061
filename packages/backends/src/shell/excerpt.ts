/** Keeps the start and the end of a stream of any length, in bounded memory. */
export class Excerpt {
  private readonly chunks: Buffer[] = [];
  private held = 0;
  private total = 0;

  constructor(private readonly limit: number) {}

  get truncated(): boolean {
    return this.total > this.limit;
  }

  add(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.held += chunk.length;
    this.total += chunk.length;
    if (this.held < 4 * this.limit) return;
    this.chunks.splice(0, Infinity, ...this.ends());
    this.held = this.limit;
  }

  text(): string {
    if (!this.truncated) return Buffer.concat(this.chunks).toString();
    const [start, end] = this.ends();
    // A cut may fall inside a character.
    return [
      start.toString().replace(/\uFFFD$/, ""),
      `[${this.total - this.limit} bytes are left out here. To read them all, send the output to a file.]`,
      end.toString().replace(/^\uFFFD{1,3}/, ""),
    ].join("\n");
  }

  private ends(): [Buffer, Buffer] {
    const all = Buffer.concat(this.chunks);
    const half = Math.floor(this.limit / 2);
    return [all.subarray(0, half), all.subarray(half - this.limit)];
  }
}
