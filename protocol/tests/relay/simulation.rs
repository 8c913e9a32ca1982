//! Seeded runs of random events, checked against what must always hold.

use crate::rig::{Rig, cancellation, head, request};
use browser_mcp_protocol::relay::{ClientEvent, Limits};
use browser_mcp_protocol::tunnel::{DeviceFrame, RelayFrame};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// Each call carries a unique mark, which the device echoes.
#[derive(Default)]
struct Device {
    running: BTreeMap<String, u64>,
    finished: BTreeMap<String, u64>,
    ever_ran: BTreeSet<u64>,
}

impl Device {
    fn read(&mut self, rig: &mut Rig) {
        for frame in std::mem::take(&mut rig.frames) {
            match frame {
                RelayFrame::Call(call) => {
                    if let Some(mark) = call.request["params"]["mark"].as_u64() {
                        assert!(self.ever_ran.insert(mark), "call {mark} ran twice");
                        self.running.insert(call.id, mark);
                    }
                }
                RelayFrame::Query { id } if self.finished.contains_key(&id) => {
                    rig.device_replies(&id, json!({"mark": self.finished[&id]}));
                }
                RelayFrame::Query { id } => {
                    let state = if self.running.contains_key(&id) { "running" } else { "unknown" };
                    rig.device_sends(&json!({"type": "outcome", "id": id, "state": state}).to_string());
                }
                RelayFrame::Ack { id } => drop(self.finished.remove(&id)),
                _ => {}
            }
        }
    }

    fn finish_one(&mut self, rig: &mut Rig, random: &mut Random) {
        let chosen = self.running.keys().nth(random.below(self.running.len().max(1))).cloned();
        if let Some((id, mark)) = chosen.and_then(|id| self.running.remove_entry(&id)) {
            // Some replies are lost on the way.
            if random.below(4) > 0 {
                rig.device_replies(&id, json!({"mark": mark}));
            }
            self.finished.insert(id, mark);
        }
    }
}

#[test]
fn under_faults_no_call_hangs_runs_twice_or_gets_anothers_reply() {
    let mut outcomes = BTreeMap::<&str, usize>::new();
    for seed in 0..100 {
        let mut random = Random(seed);
        let limits = Limits { max_pending: 8, timeout_ms: 90_000, ..Limits::default() };
        let (mut rig, mut device, mut calls) = (Rig::online(limits), Device::default(), Vec::new());
        for mark in 0..300 {
            match random.below(22) {
                0..=5 => {
                    let id = random.below(3);
                    calls.push((rig.post(&head(), &request(id, "tools/call", json!({"mark": mark}))), id, mark));
                }
                6..=10 => device.read(&mut rig),
                11..=14 => device.finish_one(&mut rig, &mut random),
                15 => rig.cut(),
                16 | 17 => rig.connect(true),
                18 => {
                    device = Device { ever_ran: device.ever_ran, ..Device::default() };
                    rig.connect(true);
                }
                19 => drop(rig.post(&head(), &cancellation(random.below(3)))),
                20 => rig.advance(random.below(3000) as u64),
                _ => rig.advance(random.below(60_000) as u64),
            }
        }
        rig.advance(limits.timeout_ms);
        assert_eq!(rig.relay.next_deadline(), None, "seed {seed}");
        device.read(&mut rig);

        for (exchange, id, mark) in calls {
            assert!(!rig.is_waiting(exchange), "seed {seed}: call {mark} hangs");
            let outcome = if rig.events[&exchange] == [ClientEvent::Open, ClientEvent::End] {
                "cancelled"
            } else {
                let answer = rig.json(exchange);
                assert_eq!(answer["id"], id, "seed {seed}");
                match answer["result"]["content"][0]["text"].as_str() {
                    None => (answer["result"]["mark"] == mark).then_some("answered"),
                    Some(text) if text.contains("was not run") => {
                        (!device.ever_ran.contains(&mark)).then_some("not run")
                    }
                    Some(text) => text.contains("outcome is unknown").then_some("unknown"),
                }
                .unwrap_or_else(|| panic!("seed {seed}: call {mark} got the untrue answer {answer}"))
            };
            *outcomes.entry(outcome).or_default() += 1;
        }
    }
    assert!(outcomes.len() == 4 && outcomes.values().all(|count| *count > 100), "too tame: {outcomes:?}");
}

#[test]
fn mangled_input_always_gets_one_well_formed_answer() {
    let single = request("a", "initialize", json!({"protocolVersion": "2025-03-26", "clientInfo": {"name": "é"}}));
    let samples = [single.to_string(), json!([request(1, "ping", json!({})), cancellation(1)]).to_string()];
    let frame = DeviceFrame::Piece { id: "1".into(), index: 0, data: "{}".into(), last: true }.to_text();
    let mut random = Random(1);
    let mut mangle = |text: &str| {
        let mut bytes = text.as_bytes().to_vec();
        for _ in 0..=random.below(3) {
            let at = random.below(bytes.len());
            bytes.splice(at..=at, b"{}[]\",:0n\\\xff".get(random.below(14)).copied());
        }
        bytes
    };
    let (mut away, mut online) = (Rig::new(Limits::default()), Rig::online(Limits::default()));
    for sample in samples.iter().cycle().take(3000) {
        let body = mangle(sample);
        let exchange = away.run(|relay, now| relay.request(&head(), &body, now));
        let response = away.response(exchange);
        let is_json = serde_json::from_str::<Value>(&response.body).is_ok();
        assert!(matches!((response.status, is_json), (200 | 400, true) | (202, false)), "{response:?}");
        online.device_sends(&String::from_utf8_lossy(&mangle(&frame)));
    }
    assert!(online.relay.is_online());
}
