import { existsSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { expect } from "chai";
import fc from "fast-check";
import { readEntries } from "../../src/io/annotations/manifest.ts";
import { loadDataset } from "../../src/io/dataset.ts";
import { RecordingReader } from "../../src/io/recordings.ts";
import { AnswerFile } from "../../src/review/answers.ts";
import { Clock } from "../../src/review/page/clock.ts";
import { Recording } from "../../src/review/recording.ts";
import { serve } from "../../src/review/server.ts";
import { Session } from "../../src/review/session.ts";
import { expectRefusal, scratchFolder, wav } from "../io/scratch.ts";

const vocabulary = { exclusive: ["a", "=b, c", "d"] };
const NAMES = vocabulary.exclusive;
const ROWS = 20;
const lines = (header, count, line) => [header, ...Array.from({ length: count }, (_, i) => line(i))].join("\n");

describe("a review", () => {
  const { write, path } = scratchFolder();
  let serial = 0;

  function read(paths, options = {}) {
    const reader = new RecordingReader({ vocabulary, ...options });
    return loadDataset(
      paths.flatMap((one) => readEntries(one, reader)),
      reader,
    ).recordings;
  }
  function open(manifest, options = {}, file = path(`answers-${serial++}.csv`)) {
    const recordings = read([manifest], options);
    const series = recordings.map(({ excerpt }) => excerpt.series);
    return { recordings, file, answers: new AnswerFile(file, series, vocabulary, options.trajectory) };
  }
  function rowLabels(runs) {
    const labels = Array(ROWS).fill(null);
    for (const { start, end, names } of runs) labels.fill(names?.[0] ?? null, start, end);
    return labels;
  }
  before(() => {
    for (const name of ["one", "two"])
      write(
        `data/${name}.csv`,
        lines("x", ROWS, (i) => Math.sin(i)),
      );
    write("data/one.webm", "0123456789");
    write("claims.csv", "file,satisfies,video\ndata/one.csv,F a,data/one.webm\ndata/two.csv,F d,");
  });

  describe("file of answers", () => {
    it("gives train the last answer for each row, and undoes each edit exactly", () => {
      const row = fc.integer({ min: 0, max: ROWS - 1 });
      const edit = fc.tuple(row, row, fc.constantFrom(undefined, null, ...NAMES));
      const property = fc.property(fc.array(edit, { maxLength: 5 }), (edits) => {
        const { answers, file } = open(path("claims.csv"));
        const trained = () => rowLabels(existsSync(file) ? read([path("claims.csv"), file])[1].labels : []);
        const truth = Array(ROWS).fill(null);
        const history = edits.map(([a, b, name]) => {
          const [start, end, before] = [Math.min(a, b), Math.max(a, b) + 1, [...truth]];
          const made = answers.put({ recording: 1, start, end, names: name && [name] });
          expect(trained()).to.eql(truth.fill(name ?? null, start, end));
          return { made, before };
        });
        for (const { made, before } of history.reverse()) {
          // By another server, which knows only the file.
          open(path("claims.csv"), {}, file).answers.undo(made);
          expect(rowLabels(answers.barsOf(1))).to.eql(before);
        }
        expect(existsSync(file)).to.equal(false);
      });
      fc.assert(property, { seed: 1, numRuns: 20 });
    });

    it("corrects a column of labels and keeps the rest, in a long table", () => {
      const log = write(
        "log.csv",
        lines("subject,x,act", 2 * ROWS, (i) => `s${Math.floor(i / ROWS)},${Math.sin(i)},a`),
      );
      const options = { trajectory: "subject", labels: "act" };
      const { answers, file } = open(log, options);
      answers.put({ recording: 1, start: 3, end: 6, names: ["d"] });
      const all = Array(ROWS).fill("a");
      expect(read([log, file], options).map(({ labels }) => rowLabels(labels))).to.eql([all, [...all].fill("d", 3, 6)]);
    });

    it("neither renames an answer by the map of labels, nor gives the rows around it to the background", () => {
      const { answers, file } = open(path("claims.csv"));
      answers.put({ recording: 0, start: 3, end: 6, names: ["d"] });
      expect(read([path("claims.csv"), file], { background: "a", labelMap: { d: "a" } })[0].labels).to.eql([
        { start: 3, end: 6, names: ["d"] },
      ]);
    });

    it("keeps what other programs write, and refuses a table that is not its own", () => {
      const { answers, file } = open(path("claims.csv"), {}, path("edited.csv"));
      write(
        "edited.csv",
        "\ufeffFile;start_row;end_row;label;answered;note\r\ndata/one.csv;1;2;A;;mine\r\nz.csv;1;2;d;;\r\n",
      );
      const edit = answers.put({ recording: 0, start: 5, end: 6, names: ["d"] });
      expect(answers.barsOf(0).map(({ names }) => names)).to.eql([["a"], ["d"]]);
      expect(readFileSync(file, "utf8")).to.include("mine").and.include("z.csv");
      answers.put({ recording: 0, start: 4, end: 8, names: ["a"] });
      expectRefusal(() => answers.undo(edit), /labelled again/);
      const asked = write("asked.csv", "recording,row,guess,label\ndata/one.csv,3,a,d");
      expectRefusal(() => open(path("claims.csv"), {}, asked), /not a file of this page's answers/);
    });
  });

  it("gives the page a clock that is within a row of a log's own times, across gaps", () => {
    const times = Array.from({ length: 300 }, (_, i) => 7 + i / 10 + 0.03 * Math.sin(i / 20) + (i >= 120 ? 600 : 0));
    write(
      "timed.csv",
      lines("time,x", 300, (i) => `${times[i].toFixed(4)},${Math.sin(i)}`),
    );
    const { clock, gaps } = new Recording(read([write("timed-claims.csv", "file,satisfies\ntimed.csv,F a")])[0], false)
      .details;
    expect(gaps).to.eql([120]);
    const ticks = new Clock({ clock, gaps, rows: 300 }).ticks(0, 300, 600);
    expect(ticks.map(({ text }) => text)).to.eql(["0 s", "5 s", "10 s", "10:15", "10:20", "10:25", "10:30"]);
    expect(clock.length).to.be.below(10);
    for (const [row, time] of times.entries()) {
      const next = clock.findIndex(([at]) => at > row);
      const [[a, from], [b, to]] = clock.slice(next - 1);
      expect(from + ((to - from) * (row - a)) / (b - a)).to.be.closeTo(time - 7, 0.101);
    }
  });

  it("resamples sound that a browser could not play", () => {
    write(
      "slow.wav",
      wav(
        Float32Array.from({ length: 2000 }, (_, i) => 0.1 * Math.sin(i / 5)),
        2000,
      ),
    );
    const recording = new Recording(read([write("slow.jsonl", '{"file":"slow.wav","satisfies":"F a"}')])[0], true);
    const samples = recording.sound(0, 1000);
    expect([recording.details.soundRate, samples.length]).to.eql([8000, 4000]);
    expect(samples[2000]).to.be.closeTo(Math.sin(100), 0.01);
  });

  describe("server", () => {
    let [server, jobs] = [undefined, []];
    const call = (name, { method = "GET", headers = {}, body, base = server.address } = {}) =>
      new Promise((resolve, reject) => {
        const own = method === "POST" && !("origin" in headers) ? { origin: new URL(base).origin } : {};
        const given = Object.fromEntries(Object.entries({ ...own, ...headers }).filter(([, value]) => value));
        const sent = request(base + name, { method, headers: given }, async (response) => {
          const text = (await response.toArray()).join("");
          resolve({ status: response.statusCode, headers: response.headers, text });
        });
        sent.on("error", reject).end(body && JSON.stringify(body));
      });
    const get = async (name) => JSON.parse((await call(name)).text);
    const post = (name, body = {}) => call(name, { method: "POST", body });
    const finish = (job) => {
      const readingOf = (name, gain) => ({
        name,
        gain,
        claims: [],
        predicted: [{ start: 0, end: ROWS, names: ["d"] }],
      });
      const readings = [readingOf(path("data/one.csv"), 5), readingOf(path("data/two.csv"), -Infinity)];
      job.listen({ kind: "outcome", model: new Uint8Array(1), report: { verdict: "unchecked" }, readings });
      job.listen({ kind: "questions", moments: [4, 9].map((row) => ({ name: path("data/two.csv"), row })) });
    };

    beforeEach(async () => {
      jobs = [];
      const start = (job, listen) => {
        const own = { job, listen, isStopped: false };
        jobs.push(own);
        return () => (own.isStopped = true);
      };
      server = await serve(new Session({ title: "t", vocabulary, audio: false, ...open(path("claims.csv")), start }));
    });
    afterEach(() => server.close());

    it("needs its token, its host and its origin", async () => {
      const { origin, hostname } = new URL(server.address);
      expect(hostname).to.equal("127.0.0.1");
      expect((await call("")).headers["content-security-policy"]).to.include("default-src 'none'");
      const body = { recording: 0, start: 0, end: 1, names: ["a"] };
      const refused = [
        await call("status", { base: `${origin}/` }),
        await call("status", { base: `${origin}/${"0".repeat(32)}/` }),
        await call("status", { headers: { host: "site.invalid" } }),
        await call("status", { headers: { origin: "http://site.invalid" } }),
        await call("label", { method: "POST", body, headers: { origin: "null" } }),
        await call("label", { method: "POST", body, headers: { origin: undefined } }),
      ];
      expect(refused.map(({ status }) => status)).to.eql(Array(6).fill(403));
      expect((await get("status")).answers).to.equal(0);
    });

    it("serves no file but a listed video, of which it serves ranges", async () => {
      for (const name of ["claims.csv", "..%2Fclaims.csv", "data/one.csv", "video?recording=1", "label"])
        expect((await call(name)).status, name).to.equal(404);
      const part = await call("video?recording=0", { headers: { range: "bytes=2-4" } });
      expect([part.status, part.text, part.headers["content-range"]]).to.eql([206, "234", "bytes 2-4/10"]);
      expect((await call("video?recording=0", { headers: { range: "bytes=10-" } })).status).to.equal(416);
    });

    it("refuses rows and names that do not exist", async () => {
      const answer = { recording: 0, start: 0, end: 1, names: ["a"] };
      for (const slip of [
        { recording: 2 },
        { end: ROWS + 1 },
        { end: 0 },
        { names: ["z"] },
        { names: ["a", "d"] },
        { names: "a" },
      ])
        expect((await post("label", { ...answer, ...slip })).status, JSON.stringify(slip)).to.equal(400);
      expect((await post("undo", { added: [1], removed: [] })).status).to.equal(400);
      expect((await post("save", { what: "model" })).text).to.match(/no model yet/);
    });

    it("lists the worst fit first, keeps the guess until the answer, and asks for more questions", async () => {
      finish(jobs[0]);
      expect((await get("results")).fits.map(({ recording }) => recording)).to.eql([1, 0]);
      expect((await get("status")).question).to.eql({ recording: 1, row: 4 });
      const kinds = async (blind) =>
        (await get(`timeline?recording=1&start=0&end=${ROWS}&columns=99&blind=${blind}`)).tracks.map(
          ({ kind }) => kind,
        );
      expect([await kinds(0), await kinds(1)]).to.eql([["predicted", "answers"], ["answers"]]);
      expect(JSON.parse((await post("label", { recording: 1, start: 4, end: 5, names: null })).text).guess).to.eql([
        "d",
      ]);
      expect(await get("status")).to.deep.include({ question: { recording: 1, row: 9 }, isStale: true, answers: 1 });
      expect(jobs[1].job).to.include({ surveys: false });
    });

    it("puts a short recording that agrees with its claim after a long one that does not", async () => {
      const readingOf = (name, gain, withClaims) => ({ name: path(name), gain, withClaims, claims: [], predicted: [] });
      jobs[0].listen({
        kind: "outcome",
        readings: [readingOf("data/one.csv", 5, 1), readingOf("data/two.csv", 90, 0.7)],
      });
      expect((await get("results")).fits.map(({ recording }) => recording)).to.eql([1, 0]);
    });

    it("keeps the old model when training is stopped or fails", async () => {
      finish(jobs[0]);
      await post("train");
      await post("stop");
      expect(jobs[1].isStopped).to.equal(true);
      finish(jobs[1]);
      await post("train");
      jobs[2].listen({ kind: "error", message: "No." });
      expect(await get("status"))
        .to.include({ modelVersion: 1, error: "No." })
        .and.not.have.property("activity");
    });
  });
});
