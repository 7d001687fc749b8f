/** A dense array of document scores, with a list of the nonzero ones. Reused across searches. */
export class Scores {
  values = new Float32Array(0);
  /** The first `size` elements are the documents with a positive score. */
  docs = new Uint32Array(0);
  size = 0;

  reset(capacity: number): void {
    if (this.values.length < capacity) {
      this.values = new Float32Array(capacity);
      this.docs = new Uint32Array(capacity);
    } else if (this.size > capacity >> 4) this.values.fill(0);
    else for (let index = 0; index < this.size; index++) this.values[this.docs[index] ?? 0] = 0;
    this.size = 0;
  }

  get(doc: number): number {
    return this.values[doc] ?? 0;
  }

  add(doc: number, amount: number): void {
    const previousScore = this.get(doc);
    this.values[doc] = previousScore + amount;
    if (previousScore === 0 && this.get(doc) > 0) this.docs[this.size++] = doc;
  }

  retainMatching(accepts: (doc: number) => boolean): void {
    let keptCount = 0;
    for (let index = 0; index < this.size; index++) {
      const doc = this.docs[index] ?? 0;
      if (accepts(doc)) this.docs[keptCount++] = doc;
      else this.values[doc] = 0;
    }
    this.size = keptCount;
  }
}
