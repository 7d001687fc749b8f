import { expect, test } from "vitest";
import { AddressPolicy } from "../../../src/platform/http-client/index.ts";

/** Uses a stub resolver, so these tests make no connection or DNS query. */
const createAddressPolicy = (addresses = [], isTrusted = false) =>
  new AddressPolicy(
    async () => addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 })),
    async () => isTrusted,
  );
const PUBLIC_URL = new URL("https://api.example.com/");

test.each([
  ...["127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0"],
  ...[
    "::1",
    "::",
    "fe80::1%eth0",
    "fd00::1",
    "::ffff:10.0.0.1",
    "64:ff9b::a00:1",
    "2002:a00:1::",
    "::10.0.0.1",
  ],
])("a name that resolves to %s is refused unless the user allowed it", async (address) => {
  await expect(
    createAddressPolicy(["93.184.216.34", address]).resolveAddresses(PUBLIC_URL),
  ).rejects.toMatchObject({
    code: "refused",
  });
  expect(await createAddressPolicy([address], true).resolveAddresses(PUBLIC_URL)).toMatchObject([
    { address },
  ]);
});

test.each(["2130706433", "0x7f.1", "127.1", "[::ffff:7f00:1]", "012.0.0.1"])(
  "the address written as %s is refused",
  async (host) => {
    await expect(createAddressPolicy().resolveAddresses(new URL(`http://${host}/`))).rejects.toThrow(
      "private or link-local",
    );
  },
);

test("returns public addresses", async () => {
  const addresses = ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"];
  expect(
    (await createAddressPolicy(addresses).resolveAddresses(PUBLIC_URL)).map(({ address }) => address),
  ).toEqual(addresses);
});

test("requires localhost to resolve to loopback, since credentials are sent to it without TLS", async () => {
  await expect(
    createAddressPolicy(["93.184.216.34"], true).resolveAddresses(new URL("http://localhost/")),
  ).rejects.toThrow("non-loopback address");
});
