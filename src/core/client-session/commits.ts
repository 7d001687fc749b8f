/** Attributes each new commit to one of the conversations in its working tree. */
import fs from "node:fs";
import path from "node:path";
import { Conversation } from "./conversation.ts";
import { type Commit, findGitDirectory, openReflog, type Reflog } from "./reflog.ts";
import { claimStateFile, getStateDirectory, listStateFiles, readStateFile, writeStateFile } from "./state.ts";

/** How long a commit is reserved for the agent that created it, whose tool call may still be running. */
const AUTHOR_GRACE_PERIOD_MS = 120_000;

/** One conversation's cursor in the reflog of one working tree. */
export class CommitTracker {
  readonly #conversation: Conversation;
  readonly #reflog: Reflog;
  readonly #cursorFile: string;

  private constructor(conversation: Conversation, gitDirectory: string) {
    this.#conversation = conversation;
    const { dev, ino } = fs.statSync(gitDirectory);
    this.#cursorFile = path.join(
      getStateDirectory(conversation.home, "repositories"),
      `${dev}-${ino}`,
      conversation.key,
    );
    this.#reflog = openReflog(gitDirectory);
  }

  static open(directory: string, conversation: Conversation): CommitTracker | undefined {
    const gitDirectory = findGitDirectory(directory);
    return gitDirectory && fs.existsSync(gitDirectory)
      ? new CommitTracker(conversation, gitDirectory)
      : undefined;
  }

  skipToEnd(): void {
    writeStateFile(this.#cursorFile, this.#reflog.getEndCursor(readStateFile(this.#cursorFile)));
  }

  /** Claims the commits after the cursor, unless another conversation has claimed them or more likely created them. */
  claimNewCommits(isLikelyAuthor: boolean): Commit[] {
    const cursor = readStateFile(this.#cursorFile);
    const commits = cursor === undefined ? [] : this.#reflog.listCommitsAfter(cursor);
    const isRecent = commits.some(({ committedAt }) => Date.now() - committedAt < AUTHOR_GRACE_PERIOD_MS);
    if (isRecent && !isLikelyAuthor && this.#hasOtherActiveConversation()) return [];
    this.skipToEnd();
    // The newest commit is claimed first, so that concurrent hooks do not split a range.
    const claimCommit = ({ id }: Commit) =>
      claimStateFile(path.join(getStateDirectory(this.#conversation.home, "commits"), id));
    const newestCommit = commits.pop();
    return newestCommit && claimCommit(newestCommit) ? [...commits.filter(claimCommit), newestCommit] : [];
  }

  #hasOtherActiveConversation(): boolean {
    const { home, key } = this.#conversation;
    const otherKeys = listStateFiles(path.dirname(this.#cursorFile)).filter((other) => other !== key);
    return Conversation.listAll(home).some(
      (conversation) => otherKeys.includes(conversation.key) && conversation.readMetadata()?.ended === false,
    );
  }
}
