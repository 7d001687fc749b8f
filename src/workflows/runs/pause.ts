/** Thrown to stop executing a run. The reason is recorded, and the run can be resumed. */
export class Pause extends Error {
  readonly kind: string;
  readonly movedTo: string | undefined;

  constructor(kind: string, reason: string, movedTo?: string) {
    super(reason);
    this.kind = kind;
    this.movedTo = movedTo;
  }

  static createInterrupted(): Pause {
    return new Pause("interrupted", "it was interrupted");
  }
}

/** Thrown to block one task while the other tasks continue. */
export class TaskBlock extends Error {
  readonly task: string;
  readonly kind: string;

  constructor(task: string, kind: string, reason: string) {
    super(reason);
    this.task = task;
    this.kind = kind;
  }
}
