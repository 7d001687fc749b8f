import { compareText } from "../../schemas/event.ts";
import { SCOPES, type Scope, type SkillContent, type SlotEvents, slotEvents } from "../../schemas/skills.ts";
import type { Db } from "../projection.ts";
import { containsPhrases, type Document, parseQuery, selectTopDocs, TextIndex } from "../search/index.ts";
import { StateMachine } from "../state-machine.ts";
import { applySlotEvent, type Card, type Slot } from "./slot.ts";

/** A visible version of a skill: the current one, or a proposal. */
export type Skill = Card & { slot: string; scope: Scope; owner: string; pinned: boolean; uses: number };

interface Row {
  doc: number;
  uses: number;
  card: string;
}

const buildSkillDocument = ({ name, title = "", trigger, tags, opening }: Card): Document => ({
  fields: [
    { text: name, weight: 4 },
    { text: `${title} ${trigger} ${tags.join(" ")}`, weight: 3 },
    { text: opening, weight: 1 },
  ],
});

const parseSkillRow = ({ card, uses }: Row): Skill => ({ ...JSON.parse(card), uses });

function matchesPhrases(card: Card, phrases: string[]): boolean {
  if (phrases.length === 0) return true;
  const fieldTexts = buildSkillDocument(card).fields.map((field) => field.text);
  return containsPhrases(fieldTexts.join("\n"), phrases);
}

/** Orders imported skills before generated ones, then narrower scopes first, then a session's own proposal. */
const comparePrecedence = (a: Skill, b: Skill) =>
  Number(a.origin !== "pack") - Number(b.origin !== "pack") ||
  SCOPES.indexOf(a.scope) - SCOPES.indexOf(b.scope) ||
  Number(!a.proposer) - Number(!b.proposer) ||
  b.updated_at - a.updated_at ||
  compareText(a.id, b.id);

const ORDERS = { recent: "pinned DESC, updated_at DESC, name", top: "pinned DESC, uses DESC, name" };

export class Skills {
  readonly #db: Db;
  readonly stateMachine: StateMachine<SlotEvents, Slot>;
  readonly index: TextIndex;
  #requiredTools: { owner: string; tool: string }[] | undefined;

  constructor(db: Db) {
    this.#db = db;
    this.index = new TextIndex(db);
    this.stateMachine = new StateMachine(db, {
      events: slotEvents,
      applyEvent: applySlotEvent,
      updateTables: (name, slot) => this.#updateTables(name, slot),
    });
  }

  /** Lists the skills called `name`, in order of precedence. */
  findByName(name: string): Skill[] {
    return this.#db
      .all<Row>("SELECT * FROM skills WHERE name = ?", name)
      .map(parseSkillRow)
      .sort(comparePrecedence);
  }

  /** Pinned skills first. Rows are read lazily. */
  *iterateSkills(order: keyof typeof ORDERS): Generator<Skill> {
    for (const row of this.#db.iterate<Row>(`SELECT * FROM skills ORDER BY ${ORDERS[order]}`))
      yield parseSkillRow(row);
  }

  /** Best match first. A skill whose name equals `text` ranks above all others. */
  *search(text: string): Generator<Skill & { score: number }> {
    const { terms, phrases } = parseQuery(text);
    const matches = terms.map((term) => this.index.matchTerm(term)).filter(({ forms }) => forms.length > 0);
    const scores = this.index.scoreDocuments(matches);
    const maxScore = scores.values.reduce((max, value) => Math.max(max, value), 1);
    for (const doc of this.#db.getColumn<number>("SELECT doc FROM skills WHERE name = ?", text.trim()))
      scores.add(doc, maxScore);
    const readSkillId = (doc: number) =>
      this.#db.getValue<string>("SELECT id FROM skills WHERE doc = ?", doc) ?? "";
    const ids = new Map<number, string>();
    const getCachedSkillId = (doc: number) => ids.get(doc) ?? ids.set(doc, readSkillId(doc)).get(doc) ?? "";
    for (let yieldedCount = 0, count = 32; yieldedCount < scores.size; yieldedCount = count, count *= 8) {
      for (const { doc, score } of selectTopDocs(scores, count, {
        breakTie: (a, b) => compareText(getCachedSkillId(a), getCachedSkillId(b)),
      }).slice(yieldedCount)) {
        const [skill] = this.#db.all<Row>("SELECT * FROM skills WHERE doc = ?", doc).map(parseSkillRow);
        if (skill && matchesPhrases(skill, phrases)) yield { ...skill, score };
      }
    }
  }

  getContent({ slot, id }: Skill): SkillContent | undefined {
    const entry = this.stateMachine.listEntries(slot).find(({ data }) => "skill" in data && data.id === id);
    return entry && "skill" in entry.data ? entry.data.skill : undefined;
  }

  /** Lists the ids of the events that contain the file with the digest `sha256`. */
  listAttachmentEventIds(sha256: string): string[] {
    return this.#db.getColumn<string>("SELECT event FROM attachments WHERE sha256 = ?", sha256);
  }

  /** Lists the tools required by the current skills of `owners`. */
  listRequiredTools(owners: string[]): string[] {
    this.#requiredTools ??= this.#db.all<{ owner: string; tool: string }>(
      `SELECT DISTINCT card ->> 'owner' AS owner, value AS tool FROM skills INDEXED BY requiring, json_each(tools)
        WHERE tools != '[]' AND card ->> 'proposer' IS NULL`,
    );
    return this.#requiredTools.filter(({ owner }) => owners.includes(owner)).map(({ tool }) => tool);
  }

  #updateTables(name: string, slot: Slot | undefined): void {
    const { index } = this;
    const db = this.#db;
    this.#requiredTools = undefined;
    for (const row of db.all<Row>("DELETE FROM skills WHERE slot = ? RETURNING *", name))
      index.remove(row.doc, buildSkillDocument(parseSkillRow(row)));
    if (!slot) return;
    const { current, proposals, ...slotFields } = slot;
    for (const card of [current ?? [], proposals].flat()) {
      const sql = `INSERT INTO skills VALUES (NULL,?1,?2,?3,?4,?5, coalesce((SELECT count FROM uses WHERE slot = ?1), 0), ?6,?7) RETURNING doc`;
      const values = [
        slotFields.slot,
        card.id,
        card.name,
        Number(slotFields.pinned),
        card.updated_at,
        JSON.stringify(card.required_tools),
        JSON.stringify({ ...card, ...slotFields }),
      ];
      index.add(db.getColumn<number>(sql, ...values)[0] ?? 0, buildSkillDocument(card));
    }
  }
}
