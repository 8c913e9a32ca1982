//! Seeded property tests of the parsers.

#[path = "../../fuzz/src/check.rs"]
mod check;

use crate::random::Random;
use crate::rig::{Rig, head};
use browser_mcp_protocol::relay::{ClientEvent, Limits};
use serde_json::{Value, json};

const SEEDS: [&str; 2] =
    [include_str!("../../fuzz/seeds/session.jsonl"), include_str!("../../fuzz/seeds/stateless.jsonl")];

fn mangle(random: &mut Random, text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..=random.below(3) {
        let at = random.below(bytes.len());
        bytes.splice(at..=at, b"{}[]\",:0n\\\xff".get(random.below(14)).copied());
    }
    bytes
}

/// Swaps one value for another of any type, so that the JSON stays valid and gets further.
fn retype(random: &mut Random, value: &mut Value) {
    let (descends, pick) = (random.below(4) > 0, random.below(8));
    match value {
        Value::Object(fields) if descends && !fields.is_empty() => {
            let at = pick % fields.len();
            retype(random, fields.values_mut().nth(at).unwrap());
        }
        _ => *value = json!([null, -1, 1e300, u64::MAX, random.text(4), [], {}, true])[pick].take(),
    }
}

#[test]
fn no_input_panics_or_leaves_a_request_open() {
    let mut random = Random(1);
    for seed in SEEDS.iter().cycle().take(400) {
        check::parsers(&mangle(&mut random, seed));
        let mut lines: Vec<Value> = seed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let at = random.below(lines.len());
        retype(&mut random, &mut lines[at]);
        check::parsers(lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n").as_bytes());
        check::parsers(random.text(12).as_bytes());
    }
}

#[test]
fn a_mangled_body_gets_one_well_formed_answer() {
    let (mut random, mut rig) = (Random(2), Rig::new(Limits::default()));
    for sample in SEEDS[0].lines().filter(|line| line.contains("jsonrpc")).cycle().take(3000) {
        let body = mangle(&mut random, sample);
        let exchange = rig.run(|relay, now| relay.request(&head(), &body, now));
        let response = rig.response(exchange);
        let is_json = serde_json::from_str::<Value>(&response.body).is_ok();
        assert!(matches!((response.status, is_json), (200 | 400, true) | (202, false)), "{response:?}");
    }
}

#[test]
fn any_message_is_one_event_of_one_line() {
    let mut random = Random(3);
    for _ in 0..500 {
        let message = json!({random.text(4): random.text(12)});
        let event = ClientEvent::Message(message.clone()).to_sse().unwrap();
        let data = event.strip_prefix("event: message\ndata: ").unwrap().strip_suffix("\n\n").unwrap();
        assert!(!data.contains(['\r', '\n']));
        assert_eq!(serde_json::from_str::<Value>(data).unwrap(), message);
    }
}
