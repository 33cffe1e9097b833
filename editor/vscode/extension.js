const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("auditlang").get("command");
  const documentSelector = [{ scheme: "file", language: "audit" }];
  client = new LanguageClient("auditlang", "auditlang", { command, args: ["lsp"] }, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
