//! Embeds the built extension in a release binary. A dev binary goes without, so that a change to the extension does
//! not relink it.

use std::{
    collections::HashMap,
    env, fs, io,
    path::{Path, PathBuf},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let dist = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../dist/extension");
    let mut files = Vec::new();
    if env::var("PROFILE")? == "release" {
        println!("cargo::rerun-if-changed={}", dist.display());
        if dist.is_dir() {
            list(&dist, &mut files)?;
        }
    }
    files.sort();

    // The builds share nearly every file, so each content is included once.
    let (mut contents, mut table) = (String::new(), String::new());
    let mut known = HashMap::new();
    for file in &files {
        let next = known.len();
        let index = *known.entry(fs::read(file)?).or_insert(next);
        if index == next {
            contents += &format!("static CONTENT_{index}: &[u8] = include_bytes!({file:?});\n");
        }
        table += &format!("({:?}, CONTENT_{index}),", file.strip_prefix(&dist)?);
    }
    let source = format!("{contents}static EMBEDDED: &[(&str, &[u8])] = &[{table}];\n");
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("extension.rs"), source)?)
}

fn list(dir: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_dir() { list(&path, files)? } else { files.push(path) }
    }
    Ok(())
}
