import type { Row } from "../../api.ts";
import { Badge } from "../../components/layout.tsx";

export const NoteBadges = ({ note }: { note: Row<"recall"> }) => (
  <>
    {note.pinned && <Badge tone="amber">pinned</Badge>}
    {note.global && <Badge tone="blue">global</Badge>}
    {note.supersedes && <Badge tone="violet">correction</Badge>}
    {note.superseded_by && <Badge>superseded</Badge>}
    {note.conflicts_with && <Badge tone="red">in conflict</Badge>}
  </>
);
