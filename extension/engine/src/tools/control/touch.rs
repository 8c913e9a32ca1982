//! Gestures with one or two fingers, as trusted touch input.

use crate::driver::cdp;
use crate::page::action::Action;
use crate::page::aim::{Place, Purpose};
use crate::page::types::Point;
use crate::tools::prelude::*;

const MAX_DURATION_MS: u64 = 10_000;
const MOVE_EVERY_MS: u64 = 25;
const MIN_MOVES: u64 = 5;
/// Fingers rest before they lift. Otherwise the page would fling on, and the next tap would only stop it.
const REST_MS: u64 = 120;
/// Half the distance between the fingers at the wide end of a pinch, in pixels of the screen.
const PINCH_REACH: f64 = 150.0;

choice!(
    enum Gesture {
        Tap = "tap",
        Swipe = "swipe",
        LongPress = "long-press" | "long_press" | "longpress",
        Pinch = "pinch",
    }
);
args!(
    struct TouchArgs {
        action: Gesture,
        r#ref: Option<String>,
        selector: Option<String>,
        x: Option<f64>,
        y: Option<f64>,
        end_x: Option<f64>,
        end_y: Option<f64>,
        /// Above 1 zooms in
        scale: f64 = 0.5,
        duration: u64 = 500,
    }
);

pub const TOUCH: Tool = tool! {
    name: "touch",
    about: "Tap, swipe (to end_x,end_y), long-press or pinch at an element or point, and report what changed.",
    details: "`duration` is in ms, at most 10,000, and does not apply to a tap. A swipe keeps the coordinate that is left out, and ends without a \
              fling. `scale` is 0.1 to 10. Pages that look for a touch screen first need emulate with `has_touch`.",
    effect: Acts, on: Tab, needs: ["debugger"], run: touch(TouchArgs),
};

/// Where a finger comes down and where it lifts.
type Stroke = (Point, Point);

async fn touch(call: &Call, args: TouchArgs) -> Result<Output> {
    let place = Place::required(Target::given(args.r#ref, args.selector), args.x, args.y)?;
    match args.action {
        _ if args.duration > MAX_DURATION_MS => refuse!("duration must be at most {MAX_DURATION_MS} ms."),
        Gesture::Swipe if args.end_x.or(args.end_y).is_none() => refuse!("A swipe needs end_x, end_y or both."),
        Gesture::Pinch if !(0.1..=10.0).contains(&args.scale) => refuse!("scale must be from 0.1 to 10."),
        _ => {}
    }
    let tab = call.tab().await?;
    tab.require_debugger()?;
    let mut action = Action::begin(&tab).await?;
    action.arm().await;
    cdp::expect_zoom(&tab.state);
    let purpose = if args.action == Gesture::Tap { Purpose::Click } else { Purpose::Point };
    let at = action.aim(&place, purpose).await?.top;
    let view = cdp::View::of(&tab).await?;
    let whole = |point: Point| json!({"x": point.x.round() as i64, "y": point.y.round() as i64});
    let said = if let Place::At(given) = place { given } else { at };
    let (x, y) = (said.x.round() as i64, said.y.round() as i64);
    let (strokes, duration, fields) = match args.action {
        Gesture::Tap => (vec![(at, at)], 0, json!({"action": args.action, "x": x, "y": y})),
        Gesture::LongPress => {
            (vec![(at, at)], args.duration, json!({"action": args.action, "x": x, "y": y, "duration": args.duration}))
        }
        Gesture::Swipe => {
            let to = Point { x: args.end_x.unwrap_or(said.x), y: args.end_y.unwrap_or(said.y) };
            let Point { x, y } = tab.unscaled(to);
            let end = Point { x: args.end_x.map_or(at.x, |_| x), y: args.end_y.map_or(at.y, |_| y) };
            (vec![(at, end)], args.duration, json!({"action": args.action, "from": whole(said), "to": whole(to)}))
        }
        Gesture::Pinch => {
            let fields = json!({"action": args.action, "center": whole(said), "scale": args.scale});
            (pinch(at, args.scale, &view)?, args.duration, fields)
        }
    };
    for (from, _) in &strokes {
        tab.check_point(*from).await?;
    }
    let on_screen: Vec<_> = strokes.iter().map(|(from, to)| (view.place(*from), view.place(*to))).collect();
    action.dispatch(perform(&tab, &on_screen, duration)).await?;
    action.settle(false).await?;
    if let Some(cover) = &action.outcome.missed {
        refuse!("The element moved or was covered, so no tap was made. In the way: {cover}.");
    }
    if action.outcome.unpressed {
        refuse!("The tap was sent, but the element's page never received it. Look at the page before you try again.");
    }
    let mut fields = if let Value::Object(fields) = fields { fields } else { Object::new() };
    fields.insert("tabId".into(), tab.id.into());
    action.report(&mut fields).await;
    Ok(Output::json(fields.into()))
}

/// Two fingers either side of `centre`, along the axis that has more room.
fn pinch(centre: Point, scale: f64, view: &cdp::View) -> Result<Vec<Stroke>> {
    let Point { x, y } = view.place(centre);
    let (across, down) = (x.min(view.width - x), y.min(view.height - y));
    let wide = (across.max(down) - 1.0).min(PINCH_REACH / view.scale);
    if wide * view.scale < 20.0 {
        refuse!("That point is too near a corner of the viewport for two fingers.");
    }
    let (from, to) = if scale > 1.0 { (wide / scale, wide) } else { (wide, wide * scale) };
    let away = |by: f64| match across > wide {
        true => Point { x: centre.x + by, ..centre },
        false => Point { y: centre.y + by, ..centre },
    };
    Ok(vec![(away(-from), away(-to)), (away(from), away(to))])
}

async fn perform(tab: &Tab<'_>, strokes: &[Stroke], duration: u64) -> Result<()> {
    let send = async |kind: &str, points: Vec<Value>| {
        tab.cdp("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": points})).await.map(drop)
    };
    let first_scale = cdp::View::of(tab).await?.scale;
    // The protocol takes CSS pixels, whose size a pinch changes under the fingers.
    let fingers = |share: f64, scale: f64| {
        let along = |from: f64, to: f64| (from + (to - from) * share) * first_scale / scale;
        let finger =
            |(id, (from, to)): (usize, &Stroke)| json!({"id": id, "x": along(from.x, to.x), "y": along(from.y, to.y)});
        strokes.iter().enumerate().map(finger).collect()
    };
    if duration == 0 && strokes.iter().all(|(from, to)| from == to) {
        // Sent together, so that a busy page cannot stretch a tap into a long press.
        let (down, up) = futures::join!(send("touchStart", fingers(0.0, first_scale)), send("touchEnd", Vec::new()));
        return down.and(up);
    }
    let travel = async {
        send("touchStart", fingers(0.0, first_scale)).await?;
        if strokes.iter().all(|(from, to)| from == to) {
            // Held a little longer than asked, so that a timer of just that length has fired.
            tab.browser.sleep(duration + REST_MS).await;
            return Ok(());
        }
        let (moves, began) = ((duration / MOVE_EVERY_MS).max(MIN_MOVES), tab.browser.now());
        for step in 1..=moves {
            let scale = if strokes.len() > 1 { cdp::View::of(tab).await?.scale } else { first_scale };
            send("touchMove", fingers(step as f64 / moves as f64, scale)).await?;
            tab.browser.sleep((began + duration * step / moves).saturating_sub(tab.browser.now())).await;
        }
        tab.browser.sleep(REST_MS).await;
        Ok(())
    };
    let travelled: Result<()> = travel.await;
    if travelled.is_err() {
        // A finger left down would spoil every later gesture.
        let cancel = json!({"type": "touchCancel", "touchPoints": []});
        tab.browser.within(200, cdp::send(tab.browser, tab.id, None, "Input.dispatchTouchEvent", cancel)).await;
    }
    travelled?;
    send("touchEnd", Vec::new()).await
}
