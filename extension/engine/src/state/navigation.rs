//! A tab's top-level navigation, followed through `webNavigation` events.

use crate::policy::BLANK;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    Started,
    /// Reported as aborted: a download, an empty reply, or only the end of the load before it.
    Aborted,
    Failed(String),
    Committed,
    Parsed,
    #[default]
    Loaded,
}

#[derive(Clone, Debug, Default)]
pub struct Navigation {
    pub phase: Phase,
    /// Where the latest navigation is going, or went.
    pub url: String,
    /// The address of the latest document, which a download does not replace.
    pub page: String,
    pub starts: u64,
    pub commits: u64,
    /// Changes of address within one document, and the latest such address.
    pub moves: u64,
    pub moved_to: String,
}

/// Firefox gives its errors as numbers.
fn error_name(error: &str) -> &str {
    match error.strip_prefix("Error code ").and_then(|code| code.parse::<u32>().ok()) {
        Some(0x804B_0002 | 0x805D_0020 | 0x805D_0021 | 0x8000_4004) => "NS_BINDING_ABORTED",
        Some(0x804B_000D) => "NS_ERROR_CONNECTION_REFUSED",
        Some(0x804B_000E) => "NS_ERROR_NET_TIMEOUT",
        Some(0x804B_0010) => "NS_ERROR_OFFLINE",
        Some(0x804B_0013) => "NS_ERROR_PORT_ACCESS_NOT_ALLOWED",
        Some(0x804B_0014) => "NS_ERROR_NET_RESET",
        Some(0x804B_001E) => "NS_ERROR_UNKNOWN_HOST",
        Some(0x804B_001F) => "NS_ERROR_REDIRECT_LOOP",
        Some(0x804B_0047) => "NS_ERROR_NET_INTERRUPT",
        _ if error.is_empty() => "the browser gave no reason",
        _ => error,
    }
}

impl Navigation {
    pub fn is_pending(&self) -> bool {
        matches!(self.phase, Phase::Started | Phase::Aborted)
    }

    pub fn apply(&mut self, event: &str, url: &str, error: &str) {
        // A browser's own error page is the same failure over again, and may come late.
        if ["about:neterror", "about:certerror", "chrome-error:"].iter().any(|page| url.starts_with(page)) {
            return;
        }
        let error = error_name(error);
        match (event, &self.phase) {
            ("onBeforeNavigate", _) => {
                (self.starts, self.phase, self.url) = (self.starts + 1, Phase::Started, url.into())
            }
            ("onCommitted", Phase::Failed(_)) if url == self.url => {}
            ("onCommitted", _) => {
                (self.commits, self.phase, self.url) = (self.commits + 1, Phase::Committed, url.into());
                self.page = url.into();
            }
            // In Firefox, the blank document of a new tab may finish after the next one has come.
            ("onDOMContentLoaded" | "onCompleted", _) if url == BLANK && self.url != BLANK => {}
            ("onDOMContentLoaded", Phase::Committed) => self.phase = Phase::Parsed,
            ("onCompleted", Phase::Committed | Phase::Parsed) => self.phase = Phase::Loaded,
            ("onErrorOccurred", Phase::Started) if error.contains("ABORTED") => self.phase = Phase::Aborted,
            ("onErrorOccurred", Phase::Started | Phase::Aborted) if !error.contains("ABORTED") => {
                self.phase = Phase::Failed(error.to_owned());
            }
            ("onHistoryStateUpdated" | "onReferenceFragmentUpdated", _) => {
                (self.moves, self.moved_to) = (self.moves + 1, url.into());
                if self.is_pending() && url == self.url {
                    self.phase = Phase::Loaded;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(events: &[(&str, &str, &str)]) -> Phase {
        let mut navigation = Navigation::default();
        events.iter().for_each(|(event, url, error)| navigation.apply(event, url, error));
        navigation.phase
    }

    #[test]
    fn the_old_pages_late_events_do_not_finish_the_new_one() {
        let start = ("onBeforeNavigate", "http://b/", "");
        assert_eq!(after(&[start, ("onCompleted", "http://a/", "")]), Phase::Started);
        let aborted = ("onErrorOccurred", "http://a/", "net::ERR_ABORTED");
        assert_eq!(after(&[start, aborted, ("onCommitted", "http://b/", "")]), Phase::Committed);
        assert_eq!(after(&[start, ("onCommitted", "http://b/", ""), ("onCompleted", BLANK, "")]), Phase::Committed);
    }

    #[test]
    fn an_error_page_does_not_turn_a_failure_into_a_load() {
        let events = [
            ("onBeforeNavigate", "http://a/", ""),
            ("onErrorOccurred", "http://a/", "Error code 2152398861"),
            ("onBeforeNavigate", "about:neterror?e=x", ""),
            ("onCommitted", "http://a/", ""),
            ("onCompleted", "http://a/", ""),
        ];
        assert_eq!(after(&events), Phase::Failed("NS_ERROR_CONNECTION_REFUSED".into()));
    }
}
