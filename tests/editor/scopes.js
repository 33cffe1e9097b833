// Prints each line's tokens as VS Code's own tokenizer finds them: node scopes.js GRAMMAR < TEXT
const fs = require("fs");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

async function main() {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => JSON.parse(fs.readFileSync(process.argv[2], "utf8")),
  });
  const grammar = await registry.loadGrammar("source.audit");
  const found = [];
  let state = textmate.INITIAL;
  for (const line of fs.readFileSync(0, "utf8").split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    found.push(...tokens.map((token) => [line.slice(token.startIndex, token.endIndex), token.scopes.slice(1)]));
    state = ruleStack;
  }
  console.log(JSON.stringify(found));
}

main();
