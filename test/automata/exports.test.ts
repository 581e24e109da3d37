import { expect } from "chai";
import { toDot, toMermaid } from "../../src/automata/public.ts";
import { check } from "../../src/check.ts";
import { compile, eventually, loadPfsa } from "../../src/gltl/public.ts";
import { refusal } from "../gltl/refusal.ts";

const HOSTILE = '"]; x [label=<b>&lt;\\N`$$#35;\n%%{init}%% fa:fa-car \u001b\u202e\\';

describe("an automaton's exports", () => {
  it("include Δ^σ for every symbol, the last group changing fastest", () => {
    const pfsa = compile("F_0.5(a & y)", [{ exclusive: ["a", "b"] }, { joint: ["x", "y"] }]);
    const { symbols, matrices } = pfsa.dense();
    expect(symbols.map((symbol) => symbol.join(""))).to.eql(["a", "ay", "ax", "axy", "b", "by", "bx", "bxy"]);
    expect(matrices.shape).to.eql([8, 3, 3]);
    expect(symbols.map((_, s) => matrices.get(s, pfsa.start, pfsa.certain.indexOf(true)))).to.eql([
      0, 1, 0, 1, 0, 0, 0, 0,
    ]);
    refusal("limit", () => compile([..."abcdefghijklmnopqrst"].join(" & ")).dense());
  });

  it("draw states, weights and acceptance", () => {
    const pfsa = compile("F_0.1 a");
    expect(toDot(pfsa)).to.include('2 [label="true", peripheries=2]').and.include('0 -> 1 [label="!a : 0.1"]');
    expect(toMermaid(pfsa)).to.include('s0("F_0.1 a")').and.include('s0 -->|"!a : 0.1"| s1');
  });

  it("keep hostile names as text", () => {
    const pfsa = compile(eventually(HOSTILE));
    const plain = compile("F a");
    const dotSkeleton = (text) => text.replace(/"(?:[^"\\\n&<]|\\["\\]|&amp;|<)*"/g, '""');
    expect(dotSkeleton(toDot(pfsa))).to.equal(dotSkeleton(toDot(plain)));
    const mermaidSkeleton = (text) => text.replace(/"(?:[\w !]|#\d+;)*"/g, '""');
    expect(mermaidSkeleton(toMermaid(pfsa))).to.equal(mermaidSkeleton(toMermaid(plain)));
    expect(toDot(pfsa)).not.to.include("\u001b").and.not.include("\u202e");
    expect(check({ satisfies: loadPfsa(JSON.stringify(pfsa)) }, [[], [HOSTILE]])).to.equal(1);
  });
});
