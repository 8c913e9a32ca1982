/// A small seeded generator, so that a failure can be repeated.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    pub fn text(&mut self, most_parts: usize) -> String {
        let parts = ["a", " ", "é", "😀", "\"", "\\", "\n", "\r", "\0", "=?base64?", "?=", ":", "/", "://", "&", "80"];
        (0..self.below(most_parts + 1)).map(|_| parts[self.below(parts.len())]).collect()
    }
}
