//! Reading a stored file.

use super::store::{self, Stored};
use super::text::{Encoding, WINDOW_BYTES, fits};
use crate::driver::image::{MAX_BASE64, MAX_SIDE};
use crate::tools::prelude::*;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use imagesize::ImageType;

const MAX_IMAGE_BYTES: u64 = 16 << 20;
/// Decoding takes four bytes a pixel.
const MAX_IMAGE_PIXELS: f64 = 100e6;

args!(
    struct ReadArgs { file_id: String, offset: u64 = 0 }
);

pub const FILE_READ: Tool = tool! {
    name: "file_read",
    about: "Read a stored file by file_id: text (go on from next_offset) or an image. Other files are only described.",
    details: "Reads the local server's files and this device's on the gateway. Text may be UTF-8, UTF-16 or Windows-1252; `offset` counts bytes. PNG, \
              JPEG, GIF and WebP images of up to 16 MiB are shown, scaled down where clients need it. Any other file that fits in a result \
              comes as base64.",
    effect: Reads, on: Browser, needs: [], run: file_read(ReadArgs),
};

async fn file_read(call: &Call, ReadArgs { file_id, offset }: ReadArgs) -> Result<Output> {
    let (file, head) = store::read(call, &file_id, 0, WINDOW_BYTES).await?;
    if offset > file.size {
        refuse!("`offset` is past the end of the file, which has {} bytes.", file.size);
    }
    let describe = |more: Value| {
        let facts = json!({"file_id": file.id, "name": file.name, "mimetype": file.mimetype, "size": file.size});
        Value::Object(
            [facts, more].iter().filter_map(Value::as_object).flatten().map(|(k, v)| (k.clone(), v.clone())).collect(),
        )
    };
    if let Some((encoding, mark)) = Encoding::of(&head, &file.mimetype) {
        let start = offset.max(mark as u64);
        let bytes = if start == 0 { head } else { store::read(call, &file.id, start, WINDOW_BYTES).await?.1 };
        let (body, length) = encoding.page(&bytes, start + bytes.len() as u64 >= file.size);
        let mut more = Object::new();
        more.extend((encoding != Encoding::Utf8).then(|| ("encoding".into(), encoding.name().into())));
        let next = start + length as u64;
        more.extend((next < file.size).then(|| ("next_offset".into(), next.into())));
        more.insert("body".into(), body.into());
        return Ok(Output::json(describe(more.into())));
    }
    if let Some((mime, base64)) = image(call, &file, &head).await? {
        return Ok(Output::image(mime, base64, &describe(Value::Null)));
    }
    let base64 = BASE64_STANDARD.encode(&head);
    Ok(Output::json(describe(if head.len() as u64 == file.size && fits(&base64) {
        json!({"encoding": "base64", "body": base64})
    } else {
        let message =
            format!("It cannot be shown as text or an image. Give its file_id to upload, or {}.", file.how_to_fetch());
        json!({"sha256": file.sha256, "message": message})
    })))
}

/// The file as an image that clients take. Its bytes decide, since a wrong type can fail a model's whole request.
async fn image(call: &Call, file: &Stored, head: &[u8]) -> Result<Option<(&'static str, String)>> {
    let mime = match imagesize::image_type(head) {
        _ if file.size > MAX_IMAGE_BYTES => return Ok(None),
        Ok(ImageType::Png) => "image/png",
        Ok(ImageType::Jpeg) => "image/jpeg",
        Ok(ImageType::Gif) => "image/gif",
        Ok(ImageType::Webp) => "image/webp",
        _ => return Ok(None),
    };
    let (_, bytes) = store::read(call, &file.id, 0, file.size).await?;
    let Ok(size) = imagesize::blob_size(&bytes) else { return Ok(None) };
    let (width, height, base64) = (size.width as f64, size.height as f64, BASE64_STANDARD.encode(bytes));
    if !(1.0..=MAX_IMAGE_PIXELS).contains(&(width * height)) {
        return Ok(None);
    }
    if width.max(height) <= MAX_SIDE && base64.len() <= MAX_BASE64 {
        return Ok(Some((mime, base64)));
    }
    let mut scale = (MAX_SIDE / width.max(height)).min(1.0);
    loop {
        let [across, down] = [width, height].map(|side| (side * scale).floor().max(1.0));
        let fit = json!({"part": [0, 0, 1, 1], "width": across, "height": down, "quality": 75});
        let Ok(Value::String(smaller)) = call.browser.call("image.fit", json!([base64, fit])).await else {
            return Ok(None);
        };
        if smaller.len() <= MAX_BASE64 {
            call.note(format!("The image has {width}x{height} pixels, and is shown as a JPEG of {across}x{down}."));
            return Ok(Some(("image/jpeg", smaller)));
        }
        scale *= 0.6;
    }
}
