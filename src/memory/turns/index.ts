export {
  addTurn,
  clearTurns,
  conversationTool,
  getConversationContext,
  listPendingTurns,
  summarizeTurns,
} from "./turns.ts";
