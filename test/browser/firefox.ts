// Playwright drives only its own build of Firefox. Here a stock one opens a page, which asks the server for its calls.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";

/** JSON that keeps infinities and typed arrays. It is text, as both sides use it. */
const CODEC = `{
  encode: (all) => JSON.stringify(all, (_, x) =>
    ArrayBuffer.isView(x) ? { $type: x.constructor.name, $items: [...x] }
    : typeof x === "number" && !Number.isFinite(x) ? { $number: String(x) } : x),
  decode: (json) => JSON.parse(json, (_, x) => x?.$type ? globalThis[x.$type].from(x.$items) : x?.$number ? Number(x.$number) : x),
}`;
const { encode, decode } = new Function(`return ${CODEC}`)();

const DRIVER = `
const { encode, decode } = ${CODEC};
for (let reply = {}; reply; ) {
  const { path, name, values } = decode(await (await fetch("/next", { method: "POST", body: encode(reply) })).text());
  if (path) [location.href, reply] = [path];
  else reply = await import("/bundle.js").then((all) => all[name](...values)).then((result) => ({ result }), (error) => ({ error: String(error) }));
}`;

/** One tab, so opening a page closes the one before. `serve` answers the driver's requests, and says whether it did. */
export function firefoxDriver(program) {
  const profile = mkdtempSync(join(tmpdir(), "tempograd-firefox-"));
  // Without names to look up, Firefox's own updates and reports reach nothing.
  writeFileSync(
    join(profile, "user.js"),
    'user_pref("network.dns.disabled", true);\nuser_pref("dom.max_script_run_time", 0);\n',
  );
  const replies = new EventEmitter();
  let waiting: import("node:http").ServerResponse;
  let child: ReturnType<typeof spawn>;
  const reply = async () => {
    const [{ result, error }] = await once(replies, "reply");
    if (error) throw new Error(error);
    return result;
  };
  const send = (command) => {
    waiting.end(encode(command));
    return reply();
  };
  return {
    html: '<script type="module" src="/driver.js"></script>',
    serve(request, response) {
      if (request.url === "/driver.js")
        return response.writeHead(200, { "content-type": "text/javascript" }).end(DRIVER);
      if (request.url !== "/next") return false;
      waiting = response;
      return text(request).then((body) => replies.emit("reply", decode(body)));
    },
    async openPage(url) {
      if (child) await send({ path: url });
      else {
        child = spawn(program, ["--headless", "--no-remote", "--profile", profile, url], { stdio: "ignore" });
        await reply();
      }
      return { call: (name, ...values) => send({ name, values }) };
    },
    async close() {
      if (child?.kill()) await once(child, "exit");
      waiting?.destroy();
      rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
