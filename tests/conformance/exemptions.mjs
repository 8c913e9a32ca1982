// What in the conformance suite does not apply, and why. A name is a scenario, or SCENARIO:CHECK. The rest must pass.
export const EXEMPTIONS = {
  "We offer tools, but no resources, prompts or completions.": [
    "resources-list",
    "resources-read-text",
    "resources-read-binary",
    "resources-templates-read",
    "resources-subscribe",
    "resources-unsubscribe",
    "sep-2164-resource-not-found",
    "prompts-list",
    "prompts-get-simple",
    "prompts-get-with-args",
    "prompts-get-embedded-resource",
    "prompts-get-with-image",
    "completion-complete",
    "input-required-result-non-tool-request",
    "caching:sep-2549-prompts-list-caching-hints",
    "caching:sep-2549-resources-list-caching-hints",
    "caching:sep-2549-resources-templates-list-caching-hints",
  ],
  "Logging, sampling and roots are deprecated, and we use none of them.": [
    "logging-set-level",
    "tools-call-with-logging",
    "tools-call-sampling",
    "input-required-result-basic-sampling",
    "input-required-result-basic-list-roots",
    "input-required-result-multiple-input-requests",
    "input-required-result-capability-check",
    "server-stateless:sep-2575-server-rejects-undeclared-capability",
    "server-stateless:sep-2575-missing-capability-http-400",
  ],
  "No tool uses x-mcp-header, or the schema keywords that the fixture must have.": [
    "http-custom-header-server-validation",
    "json-schema-2020-12",
  ],
  "Resuming a stream is optional, and replies are not kept once they are sent.": ["server-sse-polling"],
  "It answers a question that was never asked. We ask it, so that a client cannot approve something in advance.": [
    "input-required-result-ignore-extra-params",
  ],
  "These give up after a second or so, which a busy machine would miss. protocol/tests/relay/revisions.rs covers them.": [
    "server-stateless:sep-2575-http-server-no-independent-requests-on-stream",
    "server-stateless:sep-2575-server-no-log-without-loglevel",
    "server-stateless:sep-2575-server-sends-subscription-ack",
    "server-stateless:sep-2575-server-tags-subscription-id",
    "server-stateless:sep-2575-server-honors-notification-filter",
  ],
};

/** The scenario is for a server on localhost with no token. The gateway has a public name and always needs a token. */
export const GATEWAY_EXEMPTIONS = ["dns-rebinding-protection"];
