/** A page that hosts an MCP Apps card on the official bridge. The test provides `window.callTool`. */
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.host = async (html, result, theme) => {
  const frame = Object.assign(document.createElement("iframe"), {
    sandbox: "allow-scripts",
    style: "width:100%;height:760px;border:0",
  });
  document.body.append(frame);
  const bridge = new AppBridge(
    null,
    { name: "test", version: "1" },
    { serverTools: {} },
    { hostContext: { theme } },
  );
  bridge.oncalltool = (params) => window.callTool(params);
  bridge.oninitialized = () => bridge.sendToolResult(result);
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
};
