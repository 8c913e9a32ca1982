//! The `browser-mcp` command.

mod launch;

use clap::Parser;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(flatten)]
    launch: launch::Options,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let cli = Cli::parse();
    let pairing = launch::Pairing { state_dir: ".".into(), local_url: String::new(), secret: String::new() };
    if let Some(mut browser) = launch::start(&cli.launch, pairing).await? {
        browser.exited().await;
        browser.stop().await;
    }
    Ok(())
}
