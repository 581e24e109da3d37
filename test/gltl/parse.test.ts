import { expect } from "chai";
import { compile } from "../../src/gltl/compile.ts";
import { parse } from "../../src/gltl/parse.ts";
import { refusal } from "./refusal.ts";

describe("parse", () => {
  const readings = {
    "!a U b & c ^ d | e -> f <-> g": "((((!a U b) & c) ^ d) | e) -> (f <-> g)",
    "F a U b R c": "F a U (b R c)",
    "a & b & (c & d)": "a & b & (c & d)",
    "◇_{0.01}0": "F_0.01 0",
    "\\Diamond_{0.01}(2 \\land \\diamondsuit_{ .5 }1)": "F_0.01(2 & F_0.5 1)",
    "a \\mathcal{U}_1e-3 b": "a U_0.001 b",
    "EVENTUALLY_0.5 Not a AND TRUE": "F_0.5 !a & true",
    "[]_0.1<>_0 a": "G_0.1 F a",
    "G[]a": "G G a",
    "X[!]a | next[3] a | ◇[2..5] a | always[0..3]a": "X a | X[3] a | F[2..5] a | G[0..3] a",
    "F_door & X_1 & last_2": "F_door & X_1 & last_2",
    "◇_door": "F _door",
    "f & g & u & constructor & __proto__": "f & g & u & constructor & __proto__",
    '"G" & "last" & "living room" & "plain" & "GFa" & "F_1"': '"G" & "last" & "living room" & plain & "GFa" & "F_1"',
    '"C:\\" | "say ""hi"""': '"C:\\" | "say ""hi"""',
    "\ufeff ku\u0308che\u00a0&\r\n\t厨房 & रसोई": "küche & 厨房 & रसोई",
    "PHASES (a | b, phases(c))": "phases(a | b, phases(c))",
  };
  for (const [text, printed] of Object.entries(readings)) {
    it(`reads ${text}`, () => {
      expect(String(parse(text))).to.equal(printed);
      expect(parse(printed)).to.eql(parse(text));
    });
  }

  const faults = {
    "": /found the end/,
    "a &": /found the end/,
    "a b": /Expected an operator/,
    "(a": /never closed/,
    "a)": /never opened/,
    "(a, b)": /only in phases/,
    "phases()": /Expected a proposition/,
    "phases & a": /in parentheses/,
    '"a': /never closed/,
    '""': /cannot be empty/,
    "“a b”": /straight double quotes/,
    GFa: /Write G F a/,
    X1: /Write X 1/,
    "F_1 a": /below 1/,
    "F_0.99999999999999999999 a": /below 1/,
    "F_{-0.1} a": /number from 0/,
    "F_1e-999 a": /too small/,
    "F_0,01 a": /with a point/,
    "F_0.01a": /space after an expiry/,
    "X_0.1 a": /Only F, G, U, R, W and M/,
    "F [2..5] a": /touch their operator/,
    "F_0.1[2..5] a": /take no expiry/,
    "F[2..5]_0.1 a": /takes no expiry/,
    "F[5..2] a": /lower step bound/,
    "F[3] a": /takes a range/,
    "X[1..2] a": /takes one number/,
    "\\nega": /all the letters/,
    "\\NEG a": /all the letters/,
    "a u b": /Expected an operator/,
  };
  for (const [text, message] of Object.entries(faults)) {
    it(`refuses ${JSON.stringify(text)}`, () => expect(refusal("syntax", () => parse(text))).to.match(message));
  }

  it("puts a caret under the fault", () => {
    expect(refusal("syntax", () => parse("F(厨房 & & b)"))).to.equal(
      'Expected a proposition or a formula, but found "&".\n  F(厨房 & & b)\n           ^',
    );
  });

  it("shows only the neighbourhood of a fault, and no control character", () => {
    const message = refusal("syntax", () => parse(`${"a & ".repeat(1000)}\u001b[2J`));
    expect(message).to.include("\\u001b").and.not.include("\u001b");
    expect(message.length).to.be.below(300);
  });

  it("reads names against a vocabulary", () => {
    const vocabulary = { exclusive: ["G", "GFa", "Next", "kitchen", "ku\u0308che"] };
    expect(compile('always "G" | GFa | next küche', vocabulary).names).to.eql(["G", "GFa", "ku\u0308che"]);
    expect(refusal("syntax", () => parse("F G", vocabulary))).to.match(/Write "G" in quotes/);
    expect(refusal("syntax", () => parse("Next kitchen", vocabulary))).to.match(/both a keyword and a declared name/);
    expect(refusal("unknown-name", () => parse("F kitchne", vocabulary))).to.match(/Did you mean "kitchen"/);
  });
});
