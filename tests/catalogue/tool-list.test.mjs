import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { encode } from "gpt-tokenizer/encoding/o200k_base";

// A native test keeps this file equal to what the extension serves.
const { toolsets } = JSON.parse(readFileSync(new URL("../../extension/catalogue.json", import.meta.url)));

/** The part of JSON Schema that every major client takes. */
function lint(schema, where) {
  const unknown = Object.keys(schema).filter((key) => !["type", "properties", "required", "items", "enum", "description"].includes(key));
  assert.deepEqual(unknown, [], where);
  assert.ok(["object", "array", "string", "number", "boolean"].includes(schema.type), where);
  if (schema.type === "array") lint(schema.items, `${where}[]`);
  for (const name of schema.required ?? []) assert.ok(name in schema.properties, `${where} requires ${name}`);
  for (const [name, property] of Object.entries(schema.properties ?? {})) {
    assert.match(name, /^[a-z][a-z\d_]*$/, where);
    lint(property, `${where}.${name}`);
  }
}

for (const [name, budget] of [["full", 10_000], ["core", 2800]]) {
  const { tools, instructions } = toolsets[name];

  test(`tools/list for ${name} costs at most ${budget} tokens`, (t) => {
    const cost = encode(JSON.stringify({ tools })).length;
    t.diagnostic(`${tools.length} tools, ${cost} tokens`);
    assert.ok(cost <= budget, `${cost} tokens`);
  });

  test(`every tool of ${name} has a portable schema, a description and all four annotations`, () => {
    assert.equal(new Set(tools.map((tool) => tool.name)).size, tools.length);
    assert.ok(Buffer.byteLength(instructions) < 2048);
    for (const tool of tools) {
      assert.match(tool.name, /^[a-z_]{1,32}$/);
      assert.ok(tool.description.length > 10 && tool.description.length < 2048, tool.name);
      assert.deepEqual(Object.keys(tool.annotations), ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"]);
      assert.equal(tool.inputSchema.type, "object");
      lint(tool.inputSchema, tool.name);
    }
  });
}
