//! Seeded runs of random events, checked against what must always hold.

use crate::random::Random;
use crate::rig::{Rig, cancellation, head, request, stateless_call};
use browser_mcp_protocol::relay::{ClientEvent, ExchangeId, Limits};
use browser_mcp_protocol::tunnel::{DeviceFrame, RelayFrame};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const UNTIL_ALL_HAS_EXPIRED_MS: u64 = 200_000;

/// Each call carries a unique mark, which the device echoes. A client answers a question with its call's mark.
#[derive(Default)]
struct Device {
    running: BTreeMap<String, u64>,
    finished: BTreeMap<String, u64>,
    ever_ran: BTreeSet<u64>,
    answers_heard: usize,
}

impl Device {
    fn read(&mut self, rig: &mut Rig, random: &mut Random) {
        for frame in std::mem::take(&mut rig.frames) {
            match frame {
                RelayFrame::Call(call) => {
                    if let Some(mark) = call.request["params"]["arguments"]["mark"].as_u64() {
                        assert!(self.ever_ran.insert(mark), "call {mark} ran twice");
                        self.running.insert(call.id, mark);
                    }
                }
                RelayFrame::Query { id } if self.finished.contains_key(&id) => self.reply(rig, random, &id),
                RelayFrame::Query { id } => {
                    let state = if self.running.contains_key(&id) { "running" } else { "unknown" };
                    rig.device_sends(&json!({"type": "outcome", "id": id, "state": state}).to_string());
                }
                RelayFrame::Ack { id } => drop(self.finished.remove(&id)),
                RelayFrame::Elicited { id, response, .. } => {
                    if let Some((mark, answer)) = self.running.get(&id).zip(response.get("result")) {
                        assert_eq!(answer["content"], *mark, "an answer reached the wrong call");
                        self.answers_heard += 1;
                    }
                }
                _ => {}
            }
        }
    }

    fn pick(&self, random: &mut Random) -> Option<String> {
        self.running.keys().nth(random.below(self.running.len().max(1))).cloned()
    }

    fn ask(&self, rig: &mut Rig, random: &mut Random) {
        if let Some(id) = self.pick(random) {
            rig.device_asks(&id, &random.below(3).to_string(), json!({}));
        }
    }

    fn finish_one(&mut self, rig: &mut Rig, random: &mut Random) {
        if let Some((id, mark)) = self.pick(random).and_then(|id| self.running.remove_entry(&id)) {
            self.finished.insert(id.clone(), mark);
            self.reply(rig, random, &id);
        }
    }

    /// In two pieces, and some replies are lost on the way, wholly or in part.
    fn reply(&self, rig: &mut Rig, random: &mut Random, id: &str) {
        let text = json!({"result": {"mark": self.finished[id]}}).to_string();
        let (start, end) = text.split_at(random.below(text.len()));
        for (index, data) in (0..).zip([start, end]).take(random.below(8)) {
            rig.device_sends(
                &DeviceFrame::Piece { id: id.into(), index, data: data.into(), last: index == 1 }.to_text(),
            );
        }
    }
}

struct Call {
    exchange: ExchangeId,
    id: usize,
    mark: u64,
}

/// Repeats one stateless call that was sent away with questions, sometimes without the answers.
fn return_with_answers(rig: &mut Rig, random: &mut Random, calls: &mut [Call]) {
    let mut asked = calls.iter_mut().rev().filter_map(|call| Some((rig.answer(call.exchange)?, call)));
    let Some((reply, call)) = asked.find(|(reply, _)| reply["result"]["resultType"] == "input_required") else {
        return;
    };
    let names = reply["result"]["inputRequests"].as_object().unwrap().keys().take(random.below(4));
    let answers: Value = names.map(|name| (name.clone(), json!({"action": "accept", "content": call.mark}))).collect();
    call.id = random.below(3);
    let more = json!({"requestState": reply["result"]["requestState"], "inputResponses": answers});
    let (head, body) = stateless_call(call.id, json!({"mark": call.mark}), more);
    call.exchange = rig.post(&head, &body);
}

/// What the client was told, which must be true.
fn judge(rig: &Rig, device: &Device, Call { exchange, id, mark }: &Call) -> Result<&'static str, String> {
    if !rig.events.get(exchange).and_then(|events| events.last()).is_some_and(ClientEvent::is_last) {
        return Err(format!("call {mark} hangs"));
    }
    let Some(answer) = rig.answer(*exchange) else { return Ok("cancelled") };
    match answer["result"]["content"][0]["text"].as_str() {
        _ if answer["id"] != *id => None,
        None if answer["result"]["resultType"] == "input_required" => Some("asked"),
        None if answer["error"]["code"] == -32602 => Some("expired"),
        None => (answer["result"]["mark"] == *mark).then_some("answered"),
        Some(text) if text.contains("was not run") => (!device.ever_ran.contains(mark)).then_some("not run"),
        Some(text) => text.contains("outcome is unknown").then_some("unknown"),
    }
    .ok_or_else(|| format!("call {mark} got the untrue answer {answer}"))
}

#[test]
fn under_faults_no_call_hangs_runs_twice_or_gets_anothers_reply() {
    let mut outcomes = BTreeMap::<&str, usize>::new();
    for seed in 0..100 {
        let mut random = Random(seed);
        let limits = Limits { max_pending: 8, timeout_ms: 90_000, ..Limits::default() };
        let (mut rig, mut device, mut calls) = (Rig::online(limits), Device::default(), Vec::new());
        for mark in 0..300 {
            match random.below(36) {
                kind @ 0..=7 => {
                    let (id, arguments) = (random.below(3), json!({"mark": mark}));
                    let (head, body) = match kind {
                        0..=3 => (head(), request(id, "tools/call", json!({"arguments": arguments}))),
                        _ => stateless_call(id, arguments, json!({})),
                    };
                    calls.push(Call { exchange: rig.post(&head, &body), id, mark });
                }
                8..=14 => device.read(&mut rig, &mut random),
                15..=18 => device.finish_one(&mut rig, &mut random),
                19..=22 => device.ask(&mut rig, &mut random),
                23..=25 => return_with_answers(&mut rig, &mut random, &mut calls),
                26 => rig.cut(),
                27 | 28 => rig.connect(true),
                29 => {
                    (device.running, device.finished) = Default::default();
                    rig.connect(true);
                }
                30 => drop(rig.post(&head(), &cancellation(random.below(3)))),
                31 => {
                    if let Some(call) = calls.last() {
                        rig.run(|relay, now| relay.hang_up(call.exchange, now));
                    }
                }
                32 if random.below(4) == 0 => {
                    // The clients' connections die with the relay, but the device keeps its calls and replies.
                    calls.clear();
                    rig.frames.clear();
                    rig.restart(false);
                }
                32..=34 => rig.advance(random.below(3000) as u64),
                _ => rig.advance(random.below(60_000) as u64),
            }
        }
        rig.advance(UNTIL_ALL_HAS_EXPIRED_MS);
        assert_eq!(rig.relay.next_deadline(), None, "seed {seed}: an idle relay must be able to hibernate");
        device.read(&mut rig, &mut random);
        *outcomes.entry("answers heard").or_default() += device.answers_heard;
        for call in calls {
            let outcome = judge(&rig, &device, &call).unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
            *outcomes.entry(outcome).or_default() += 1;
        }
    }
    let usual = ["answered", "answers heard", "cancelled", "not run", "unknown"];
    assert!(usual.iter().all(|outcome| outcomes[outcome] > 50), "too tame: {outcomes:?}");
}
