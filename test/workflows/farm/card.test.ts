import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { chromiumPath, launchChromium } from "../../support/chromium.ts";
import { expectRows, openTestLibrary } from "../../support/harbor.ts";
import { connectMcpClient } from "../../support/mcp.ts";
import { isMissing } from "../../support/programs.ts";
import { enableSync, startTestRelay } from "../../support/relay.ts";

test.skipIf(isMissing("Chromium", chromiumPath))(
  "the card is playable in a host built on the ext-apps bridge",
  async () => {
    const pastClock = { now: () => Date.now() - 600_000 };
    const [owner, friend, relayServer] = [
      await openTestLibrary(pastClock),
      await openTestLibrary(pastClock),
      await startTestRelay(),
    ];
    for (const harbor of [owner, friend]) {
      await expectRows(harbor.farmPlant({ plot_index: 0, crop_type: "carrot" }));
      await enableSync(harbor, relayServer);
    }
    const [{ farm_code }] = await expectRows(friend.farmFriends({ state: "on" }));
    const { client } = await connectMcpClient(owner.home);
    const { _meta } = (await client.listTools()).tools.find(({ name }) => name === "harbor_farm_open");
    const [{ text, mimeType }] = (await client.readResource({ uri: _meta.ui.resourceUri })).contents;
    expect(mimeType).toBe("text/html;profile=mcp-app");

    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await page.exposeFunction("callTool", (params) => client.callTool(params));
    const { outputFiles } = await build({
      entryPoints: ["test/support/card-host.mjs"],
      bundle: true,
      write: false,
    });
    await page.addScriptTag({ content: outputFiles[0].text });
    await page.evaluate(
      (args) => window.host(...args),
      [text, await client.callTool({ name: "harbor_farm_open" }), "light"],
    );
    const card = page.frameLocator("iframe");
    const clickButton = (name) => card.getByRole("button", { name }).click();

    await clickButton("Plot 0: carrot, Ripe, Harvest");
    await card.getByText("44 coins").waitFor();
    await clickButton(/^Tomato/);
    await clickButton("Plot 3: Empty, Plant tomato");
    await card.getByRole("button", { name: /^Plot 3: tomato, 4:5\d/ }).waitFor();
    await card.getByLabel("A friend's code").fill("nope");
    await clickButton("Connect");
    await card.getByText("must be 8 letters and digits").waitFor();
    await card.getByLabel("A friend's code").fill(farm_code);
    await clickButton("Connect");
    await clickButton(/^Visit /);
    await clickButton("Plot 0: carrot, Ripe, Forage");
    await card.getByText("+2 coins for carrot").waitFor();
    await clickButton("Go home");
    await card.getByText("Mystery seed").waitFor();
    expect(await expectRows(owner.farmStatus())).toMatchObject([{ profile: { coins: 34 } }]);
    expect(requests).toEqual([]);
  },
);
