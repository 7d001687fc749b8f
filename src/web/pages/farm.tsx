import { Heading, type Page } from "../components/layout.tsx";
import { QueryResult } from "../components/states.tsx";
import { Farm } from "../farm/farm.tsx";
import { useQuery } from "../query.ts";
import type { Params } from "../route.ts";

const View = ({ as_of }: Params) => (
  <>
    <Heading title="Farm" description='Play with "harbor farm", or ask an agent to open the card.' />
    <QueryResult query={useQuery("farm", { as_of })}>
      {({ data: [status] }) => status && <Farm farm={status} />}
    </QueryResult>
  </>
);

export const farmPage: Page = {
  path: "farm",
  title: "Farm",
  icon: "M10 17v-7M10 12C6 12 4 10 4 6c4 0 6 2 6 6zM10 10c0-4 2-6 6-6 0 4-2 6-6 6zM5 17h10",
  View,
};
