// The suite calls tools with fixed names, so a stand-in device serves those behind the real relays.
import { textResult } from "../relay/harness.mjs";

const image = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
const resource = { type: "resource", resource: { uri: "test://a", mimeType: "text/plain", text: "a" } };
const form = (properties) => ({ message: "Please answer", requestedSchema: { type: "object", properties } });
const NAME = form({ name: { type: "string" } });
const choices = ["a", "b"];
const titled = choices.map((value) => ({ const: value, title: value.toUpperCase() }));

/** A tool that asks each question in turn, and reports the answers. */
const asking = (questions) => async ({ ask }) => {
  const answers = [];
  for (const [name, params] of Object.entries(questions)) answers.push(await ask(name, params));
  return textResult(`state-ok ${JSON.stringify(answers)}`);
};

const TOOLS = {
  test_simple_text: () => textResult("text"),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }] }),
  test_embedded_resource: () => ({ content: [resource] }),
  test_multiple_content_types: () => ({ content: [{ type: "text", text: "a" }, image, resource] }),
  test_error_handling: () => ({ ...textResult("failed"), isError: true }),
  test_tool_with_progress({ notify, params }) {
    for (const progress of [0, 50, 100]) {
      notify("notifications/progress", { progressToken: params._meta?.progressToken, progress, total: 100 });
    }
    return textResult("done");
  },
  test_elicitation: asking({ who: form({ username: { type: "string" }, email: { type: "string" } }) }),
  test_elicitation_sep1034_defaults: asking({
    defaults: form({
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  }),
  test_elicitation_sep1330_enums: asking({
    enums: form({
      untitledSingle: { type: "string", enum: choices },
      titledSingle: { type: "string", oneOf: titled },
      legacyEnum: { type: "string", enum: choices, enumNames: ["A", "B"] },
      untitledMulti: { type: "array", items: { type: "string", enum: choices } },
      titledMulti: { type: "array", items: { anyOf: titled } },
    }),
  }),
  test_input_required_result_elicitation: asking({ user_name: NAME }),
  test_input_required_result_request_state: asking({ confirm: form({ ok: { type: "boolean" } }) }),
  test_input_required_result_multi_round: asking({ step1: NAME, step2: form({ color: { type: "string" } }) }),
  test_input_required_result_tampered_state: asking({ confirm: form({ ok: { type: "boolean" } }) }),
};

export function serveFixtures(device) {
  const usual = device.answer;
  const tools = Object.keys(TOOLS).map((name) => ({ name, description: name, inputSchema: { type: "object" } }));

  async function run(call) {
    const { id, request } = call;
    const notify = (method, params) => device.send({ type: "notify", id, notification: { jsonrpc: "2.0", method, params } });
    async function ask(question, params) {
      device.send({ type: "elicit", id, question, params });
      return (await device.take((frame) => frame.type === "elicited" && frame.id === id)).response;
    }
    const tool = TOOLS[request.params.name];
    if (tool) device.reply(call, await tool({ params: request.params, notify, ask }));
    else device.send({ id, response: { jsonrpc: "2.0", id: request.id, error: { code: -32602, message: "Unknown tool" } } });
  }

  device.answer = (frame) => {
    if (frame.request?.method === "tools/list") device.reply(frame, { tools });
    else if (frame.request?.method === "tools/call") void run(frame);
    else if (frame.type === "query") device.send({ type: "outcome", id: frame.id, state: "running" });
    else return usual(frame);
    return true;
  };
}
