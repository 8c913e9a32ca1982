//! How much of each style sheet a page uses.

use super::css::{self, Css};
use super::listing::{items_at, number_at};
use super::mask::Mask;
use super::sessions::{Session, send_to_all};
use crate::driver::cdp::Event;
use crate::tools::prelude::*;
use std::collections::BTreeSet;

const MAX_WAIT_MS: u64 = 10_000;
const MOST_LISTED: usize = 100;

pub struct Sheet {
    pub session: Session,
    id: String,
    url: String,
    is_inline: bool,
    length: u64,
    /// Where each rule that has applied starts and ends.
    used: BTreeSet<(u64, u64)>,
}

impl Sheet {
    /// The page's own sheets only.
    pub fn read(event: &Event) -> Option<Self> {
        let header = event.params.get("header").filter(|header| text_at(header, "/origin") == "regular")?;
        let url = clip(text_at(header, "/sourceURL"), 2000);
        Some(Self {
            session: event.session.map(str::to_owned),
            id: text_at(header, "/styleSheetId").to_owned(),
            is_inline: url.is_empty() || header.get("isInline").is_some_and(|flag| flag == true),
            url,
            length: number_at(header, "/length").unwrap_or_default() as u64,
            used: BTreeSet::new(),
        })
    }

    pub fn is(&self, session: Option<&str>, id: &str) -> bool {
        self.id == id && self.session.as_deref() == session
    }

    /// Nested rules overlap, and count once.
    fn used_characters(&self) -> u64 {
        let add = |(total, reached): (u64, u64), &(start, end): &(u64, u64)| {
            (total + end.saturating_sub(start.max(reached)), reached.max(end))
        };
        self.used.iter().fold((0, 0), add).0.min(self.length)
    }
}

fn percent(used: u64, total: u64) -> f64 {
    (used as f64 * 1000.0 / total.max(1) as f64).round() / 10.0
}

choice!(
    enum CoverageAction {
        Start = "start",
        Stop = "stop",
        Report = "report",
    }
);
args!(
    struct CoverageArgs { action: CoverageAction = CoverageAction::Report, wait_ms: u64 = 1000 }
);

pub const COVERAGE: Tool = tool! {
    name: "coverage",
    about: "Measure how much of each CSS sheet is used: report for the page as it is, or start, interact, then stop.",
    details: "CSS only, in every frame of the current page. `report` first watches for `wait_ms` (at most 10,000), and leaves a started \
              measurement running. The 100 sheets with the most unused text are listed; the overall figure covers all.",
    effect: Adjusts, on: Tab, needs: ["debugger"], run: coverage(CoverageArgs),
};

async fn start(tab: &Tab<'_>) -> Result<()> {
    for command in css::enabling().into_iter().chain([("CSS.startRuleUsageTracking", json!({}))]) {
        send_to_all(tab, command).await?;
    }
    let css = tab.state.debugger_slots.get::<Css>();
    css.borrow_mut().sheets.iter_mut().for_each(|sheet| sheet.used.clear());
    css.borrow_mut().is_tracking = true;
    css.borrow().update_holds(&tab.state);
    Ok(())
}

async fn report(tab: &Tab<'_>, stops: bool) -> Result<Value> {
    let (method, list) =
        if stops { ("CSS.stopRuleUsageTracking", "/ruleUsage") } else { ("CSS.takeCoverageDelta", "/coverage") };
    let replies = send_to_all(tab, (method, json!({}))).await?;
    let css = tab.state.debugger_slots.get::<Css>();
    let mut css = css.borrow_mut();
    css.is_tracking &= !stops;
    for (session, reply) in &replies {
        for rule in items_at(reply, list).iter().filter(|rule| rule.get("used").is_some_and(|used| used == true)) {
            let [start, end] = ["/startOffset", "/endOffset"].map(|at| number_at(rule, at).unwrap_or_default() as u64);
            let id = text_at(rule, "/styleSheetId");
            if let Some(sheet) = css.sheets.iter_mut().find(|sheet| sheet.is(session.as_deref(), id)) {
                sheet.used.insert((start, end));
            }
        }
    }
    let mut sheets: Vec<_> = css
        .sheets
        .iter()
        .filter(|sheet| sheet.length > 0 && tab.call.may_see(&sheet.url))
        .map(|sheet| (sheet, sheet.used_characters()))
        .collect();
    sheets.sort_by_key(|(sheet, used)| std::cmp::Reverse(sheet.length - used));
    let overall =
        percent(sheets.iter().map(|(_, used)| used).sum(), sheets.iter().map(|(sheet, _)| sheet.length).sum());
    if sheets.len() > MOST_LISTED {
        tab.call.note(format!("These are the {MOST_LISTED} of {} sheets with the most unused text.", sheets.len()));
    }
    let row = |&(sheet, used): &(&Sheet, u64)| {
        let url = clip(&Mask::default().url(&sheet.url), 200);
        let url = if sheet.is_inline { format!("{url} (inline)").trim_start().to_owned() } else { url };
        json!({"url": url, "used_chars": used, "total_chars": sheet.length, "used_pct": percent(used, sheet.length)})
    };
    let rows: Vec<_> = sheets.iter().take(MOST_LISTED).map(row).collect();
    Ok(json!({"tab_id": tab.id, "sheets": rows, "overall_used_pct": overall}))
}

async fn coverage(call: &Call, args: CoverageArgs) -> Result<Output> {
    let tab = call.tab().await?;
    tab.require_debugger()?;
    let was_tracking = tab.state.debugger_slots.get::<Css>().borrow().is_tracking;
    let outcome = async {
        match args.action {
            CoverageAction::Start => start(&tab).await.map(|()| json!({"tab_id": tab.id, "tracking": true})),
            CoverageAction::Stop if was_tracking => report(&tab, true).await,
            CoverageAction::Stop => refuse!("Coverage has not been started in this tab. Use action=start, or report."),
            CoverageAction::Report => {
                if !was_tracking {
                    start(&tab).await?;
                }
                tab.browser.sleep(args.wait_ms.min(MAX_WAIT_MS)).await;
                report(&tab, !was_tracking).await
            }
        }
    };
    let outcome = outcome.await;
    css::release(&tab).await;
    outcome.map(Output::json)
}
