import { expect } from "chai";
import { compile, TempogradError } from "../../src/index.ts";
import { drawAutomaton } from "../../src/report/automaton.ts";
import { drawChart } from "../../src/report/chart.ts";

const axes = { x: { label: "step" }, y: { label: "p" } };
const HOSTILE = "</text><script>alert('x')</script>\u001b";

describe("drawings", () => {
  it("draws every state of an automaton, and refuses one too large to read", () => {
    const svg = String(drawAutomaton(compile("F_0.01(a & F_0.01 b)")));
    expect(svg.match(/<title>/g)).to.have.length(5);
    expect(svg).not.to.match(/NaN|undefined/);
    expect(() => drawAutomaton(compile("G(a -> X[8] b)"))).to.throw(TempogradError, "DOT");
  });

  it("keeps names as text", () => {
    const chart = drawChart({ ...axes, title: HOSTILE, series: [{ name: HOSTILE, y: [1, 2], colour: '"><script>' }] });
    for (const svg of [chart, drawAutomaton(compile('F "</text><script>"'))].map(String)) {
      expect(svg).to.include("&#60;script&#62;").and.not.include("<script").and.not.include("\u001b");
    }
  });

  it("keeps a long line small without losing a spike", () => {
    const y = new Float64Array(200_000);
    y[77_777] = 1;
    const [, points] = /points="([^"]*)"/.exec(String(drawChart({ ...axes, series: [{ name: "a", y }] })));
    expect(points.length).to.be.below(15_000);
    expect(new Set(points.split(" ").map((point) => point.split(",")[1])).size).to.equal(2);
  });

  it("draws series that are empty, flat or not finite", () => {
    for (const y of [[], [3], [0, 0], [Number.NaN, -Infinity, 1]]) {
      expect(String(drawChart({ ...axes, series: [{ name: "a", y }] }))).not.to.match(/NaN|Infinity/);
    }
  });
});
