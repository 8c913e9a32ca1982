//! Printing a page to a PDF.

use super::store::{self, HOW_TO_ENABLE, Writer};
use super::text::{WINDOW_BYTES, fits};
use crate::driver::cdp;
use crate::tools::prelude::*;
use base64::prelude::{BASE64_STANDARD, Engine as _};

const MARGIN_INCHES: f64 = 0.4;
const PRINT_MS: u64 = 45_000;
const CHUNK_BYTES: usize = 1 << 20;

choice!(
    enum Paper {
        Letter = "letter",
        A4 = "a4",
        A3 = "a3",
        A5 = "a5",
        Legal = "legal",
        Tabloid = "tabloid",
    }
);

impl Paper {
    fn inches(self) -> [f64; 2] {
        let metric = |millimetres: [f64; 2]| millimetres.map(|side| side / 25.4);
        match self {
            Self::Letter => [8.5, 11.0],
            Self::A4 => metric([210.0, 297.0]),
            Self::A3 => metric([297.0, 420.0]),
            Self::A5 => metric([148.0, 210.0]),
            Self::Legal => [8.5, 14.0],
            Self::Tabloid => [11.0, 17.0],
        }
    }
}

args!(
    struct PdfArgs {
    format: Paper = Paper::Letter,
    landscape: bool = false,
    print_background: bool = true,
    display_header_footer: bool = false,
    scale: f64 = 1.0,
}
);

pub const PDF: Tool = tool! {
    name: "pdf",
    about: "Print the page to a PDF, and get its file_id.",
    details: "`scale` is 0.1 to 2, and margins are 0.4 in. Without the local server, a PDF small enough for a result comes as base64.",
    effect: Reads, on: Tab, needs: ["debugger"], run: pdf(PdfArgs),
};

async fn pdf(call: &Call, args: PdfArgs) -> Result<Output> {
    if !(0.1..=2.0).contains(&args.scale) {
        refuse!("`scale` must be from 0.1 to 2, not {}.", args.scale);
    }
    let tab = call.tab().await?;
    tab.require_debugger()?;
    let [width, height] = args.format.inches();
    let options = json!({
        "paperWidth": width, "paperHeight": height, "landscape": args.landscape, "scale": args.scale,
        "printBackground": args.print_background, "displayHeaderFooter": args.display_header_footer,
        "marginTop": MARGIN_INCHES, "marginBottom": MARGIN_INCHES, "marginLeft": MARGIN_INCHES, "marginRight": MARGIN_INCHES,
        "transferMode": "ReturnAsStream",
    });
    tab.check_whole_page().await?;
    let printed = tab.guarded(PRINT_MS, cdp::send(tab.browser, tab.id, None, "Page.printToPDF", options)).await?;
    tab.check_whole_page().await?;
    tab.whereabouts().await?;
    let stream = text_at(&printed, "/stream");
    let output = if store::is_available(call) { keep(&tab, stream).await } else { inline(&tab, stream).await };
    tab.cdp("IO.close", json!({"handle": stream})).await.ok();
    output
}

/// The stream's next bytes, and whether they are its last.
async fn next(tab: &Tab<'_>, stream: &str) -> Result<(Vec<u8>, bool)> {
    let chunk = tab.cdp("IO.read", json!({"handle": stream, "size": CHUNK_BYTES})).await?;
    let (data, is) = (text_at(&chunk, "/data"), |flag| chunk.get(flag) == Some(&Value::Bool(true)));
    Ok((if is("base64Encoded") { store::decode(data)? } else { data.into() }, is("eof")))
}

async fn keep(tab: &Tab<'_>, stream: &str) -> Result<Output> {
    let mut writer = Writer::new(tab.call, &file_name(&tab.info.title), "application/pdf").await?;
    loop {
        let (bytes, is_last) = next(tab, stream).await?;
        writer.write(&bytes).await?;
        if is_last {
            break;
        }
    }
    let file = writer.finish().await?;
    let message = format!("Give the file_id to upload, or {}.", file.how_to_fetch());
    Ok(Output::json(
        json!({"file_id": file.id, "filename": file.name, "size": file.size, "tab_id": tab.id, "message": message}),
    ))
}

async fn inline(tab: &Tab<'_>, stream: &str) -> Result<Output> {
    let mut whole = Vec::new();
    while whole.len() as u64 <= WINDOW_BYTES {
        let (bytes, is_last) = next(tab, stream).await?;
        whole.extend(bytes);
        if is_last {
            let base64 = BASE64_STANDARD.encode(&whole);
            if fits(&base64) {
                return Ok(Output::text(format!("PDF (base64, {} KB):\n{base64}", whole.len().div_ceil(1024))));
            }
            break;
        }
    }
    refuse!("The PDF is too large for a result, and there is no file store. To get one, {HOW_TO_ENABLE}.")
}

fn file_name(title: &str) -> String {
    let words: Vec<_> = title.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem: String = words.join("-").chars().take(60).collect();
    format!("{}.pdf", if stem.is_empty() { "page" } else { &stem })
}
