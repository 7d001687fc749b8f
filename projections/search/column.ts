import type { Db } from "../projection.ts";

export const COLUMN_TABLES = `
  CREATE TABLE doc_columns (name TEXT, block INTEGER, cells BLOB NOT NULL, PRIMARY KEY (name, block));
`;

const BLOCK_SIZE = 4096;
/** Saving a note reads at most this many blocks. Any further read loads them all, as a search requires. */
const MAX_LAZY_BLOCK_READS = 3;

type Cells = Uint32Array | Float64Array;
interface CellsType<T extends Cells> {
  new (length: number): T;
  BYTES_PER_ELEMENT: number;
}

/** One number for each document, in a typed array, so that scoring runs no SQL. Blocks are loaded lazily. */
export class Column<T extends Cells = Uint32Array> {
  readonly #db: Db;
  readonly #name: string;
  readonly #type: CellsType<T>;
  #cells: T | undefined;
  /** Equal to `#cells` once every block is loaded. */
  #loadedCells: T | undefined;
  #blocksRead = 0;
  /** The stored blocks that are not loaded into `#cells` yet. */
  readonly #unloadedBlocks = new Set<number>();
  readonly #dirtyBlocks = new Set<number>();

  constructor(db: Db, name: string, type: CellsType<T>) {
    this.#db = db;
    this.#name = name;
    this.#type = type;
  }

  /** Indexed by document number. Trailing documents that were never set may be out of range. */
  get cells(): T {
    if (!this.#loadedCells) {
      const cells = this.#getOrAllocateCells();
      for (const block of this.#unloadedBlocks) this.#readBlock(block, cells);
      this.#loadedCells = cells;
    }
    return this.#loadedCells;
  }

  get(doc: number): number {
    return (this.#loadedCells ?? this.#loadCells(doc))[doc] ?? 0;
  }

  set(doc: number, value: number): void {
    if (this.get(doc) === value) return;
    const block = Math.floor(doc / BLOCK_SIZE);
    if (doc >= this.#getOrAllocateCells().length) {
      const resized = new this.#type(Math.ceil((block + 1) * 1.25) * BLOCK_SIZE);
      resized.set(this.#getOrAllocateCells());
      this.#cells = resized;
      this.#loadedCells &&= resized;
    }
    this.#getOrAllocateCells()[doc] = value;
    this.#dirtyBlocks.add(block);
  }

  flush(): void {
    const size = BLOCK_SIZE * this.#type.BYTES_PER_ELEMENT;
    for (const block of this.#dirtyBlocks) {
      const bytes = new Uint8Array(this.#getOrAllocateCells().buffer, block * size, size);
      this.#db.run("INSERT OR REPLACE INTO doc_columns VALUES (?, ?, ?)", this.#name, block, bytes);
    }
    this.#dirtyBlocks.clear();
  }

  #loadCells(doc: number): T {
    const [cells, block] = [this.#getOrAllocateCells(), Math.floor(doc / BLOCK_SIZE)];
    if (this.#unloadedBlocks.size === 0 || this.#blocksRead >= MAX_LAZY_BLOCK_READS) return this.cells;
    if (this.#unloadedBlocks.has(block)) this.#readBlock(block, cells);
    return cells;
  }

  #getOrAllocateCells(): T {
    if (!this.#cells) {
      const blocks = this.#db.getColumn<number>(
        "SELECT block FROM doc_columns WHERE name = ? ORDER BY block",
        this.#name,
      );
      for (const block of blocks) this.#unloadedBlocks.add(block);
      this.#cells = new this.#type(((blocks.at(-1) ?? 0) + 1) * BLOCK_SIZE);
    }
    return this.#cells;
  }

  #readBlock(block: number, cells: T): void {
    const sql = "SELECT cells FROM doc_columns WHERE name = ? AND block = ?";
    const bytes = this.#db.getValue<Uint8Array>(sql, this.#name, block);
    if (bytes) new Uint8Array(cells.buffer).set(bytes, block * bytes.length);
    this.#unloadedBlocks.delete(block);
    this.#blocksRead++;
  }
}
