//! Chooses which lines of a page to show.

use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Cost {
    pub tokens: usize,
    pub elements: usize,
}

#[derive(Clone, Copy)]
pub enum Start {
    /// Exactly here, for paging.
    At(usize),
    /// Here, and earlier too if the rest of the page leaves room.
    Around(usize),
}

/// The lines, of `count`, that fit `limit`. Costs are asked only for lines near the window.
pub fn choose(count: usize, start: Start, limit: Cost, cost: impl Fn(usize) -> Cost) -> Range<usize> {
    let (Start::At(first) | Start::Around(first)) = start;
    let first = first.min(count);
    let mut spent = Cost { tokens: 0, elements: 0 };
    let mut fits = |index: &usize| {
        let Cost { tokens, elements } = cost(*index);
        spent = Cost { tokens: spent.tokens + tokens, elements: spent.elements + elements };
        spent.tokens <= limit.tokens && spent.elements <= limit.elements
    };
    // At least one line, so that paging advances.
    let end = (first + (first..count).take_while(&mut fits).count().max(1)).min(count);
    let earlier = match start {
        Start::Around(_) if end == count => (0..first).rev().take_while(fits).count(),
        _ => 0,
    };
    first - earlier..end
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: Cost = Cost { tokens: 10, elements: 1 };

    #[test]
    fn starts_at_the_viewport_and_uses_spare_room_for_what_came_before() {
        let limit = Cost { tokens: 100, elements: usize::MAX };
        assert_eq!(choose(8, Start::Around(5), limit, |_| LINE), 0..8);
        assert_eq!(choose(100, Start::Around(40), limit, |_| LINE), 40..50);
        assert_eq!(choose(100, Start::Around(97), limit, |_| LINE), 90..100);
        assert_eq!(choose(100, Start::At(97), limit, |_| LINE), 97..100);
        assert_eq!(choose(100, Start::At(0), Cost { elements: 3, ..limit }, |_| LINE), 0..3);
    }

    #[test]
    fn paging_reaches_every_line_once() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let costs: Vec<_> =
                (0..random.usize(..80)).map(|_| Cost { tokens: random.usize(..70), elements: 1 }).collect();
            let limit = Cost { tokens: 50, elements: random.usize(..6) };
            let mut next = 0;
            while next < costs.len() {
                let shown = choose(costs.len(), Start::At(next), limit, |index| costs[index]);
                assert!(shown.start == next && shown.end > next);
                assert!(shown.len() == 1 || costs[shown.clone()].iter().map(|cost| cost.tokens).sum::<usize>() <= 50);
                next = shown.end;
            }
        }
    }
}
