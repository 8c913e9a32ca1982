//! Requests in flight, as the debugger sees them. The page's own watch misses those made through a saved `fetch`.

use std::collections::HashMap;

const MAX_TRACKED: usize = 500;

struct Request {
    number: u64,
    path: String,
    /// Whether it looks like the page's own polling rather than something that an action set off.
    routine: bool,
}

#[derive(Default)]
pub struct Requests {
    /// How many have started; actions note it as they begin.
    pub started: u64,
    open: HashMap<String, Request>,
    /// How often each path was asked for while no action ran.
    unprompted: HashMap<String, u32>,
}

impl Requests {
    pub fn start(&mut self, id: &str, url: &str, during_action: bool) {
        if self.open.len() >= MAX_TRACKED || self.unprompted.len() >= MAX_TRACKED {
            self.clear();
        }
        let path = url.split(['?', '#']).next().unwrap_or_default().to_owned();
        let routine = self.unprompted.get(&path).is_some_and(|count| *count >= 2);
        if !during_action {
            *self.unprompted.entry(path.clone()).or_default() += 1;
        }
        self.started += 1;
        self.open.insert(id.to_owned(), Request { number: self.started, path, routine });
    }

    pub fn finish(&mut self, id: &str) {
        self.open.remove(id);
    }

    pub fn clear(&mut self) {
        self.open.clear();
        self.unprompted.clear();
    }

    /// The address of an unfinished request that started after `mark`.
    pub fn open_since(&self, mark: u64) -> Option<&str> {
        self.open
            .values()
            .find(|request| request.number > mark && !request.routine)
            .map(|request| request.path.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_waits_for_its_own_requests_and_not_for_polling() {
        let mut requests = Requests::default();
        requests.start("1", "http://a/poll?1", false);
        requests.start("2", "http://a/poll?2", false);
        let mark = requests.started;
        requests.start("3", "http://a/poll?3", true);
        assert_eq!(requests.open_since(mark), None);
        requests.start("4", "http://a/save", true);
        assert_eq!(requests.open_since(mark), Some("http://a/save"));
        requests.finish("4");
        assert_eq!(requests.open_since(mark), None);
    }
}
