//! Tells a generated word, such as a key or an id, from names and paths that people wrote.

use std::ops::Range;

/// The fewest letters and digits that can count as random.
pub const SHORTEST: usize = 20;
/// A run of one letter is padding.
const FEWEST_DIFFERENT: u32 = 8;
const LONGEST_CONSONANT_RUN: usize = 4;

/// What a piece between two separators is made of.
struct Piece {
    range: Range<usize>,
    /// How many of its characters are in runs that could be spoken.
    spoken: usize,
    /// How many are not. A number alone, as in a date, or an abbreviation such as `src`, counts as neither.
    noise: usize,
}

/// The parts of `word` that look random. It holds letters, digits and `+/=_-`.
pub fn parts(word: &[u8]) -> Vec<Range<usize>> {
    if different_characters(word) < FEWEST_DIFFERENT {
        return Vec::new();
    }
    let mut pieces = Vec::new();
    let mut start = 0;
    for text in word.split(|byte| !byte.is_ascii_alphanumeric()) {
        pieces.push(Piece::new(text, start));
        start += text.len() + 1;
    }
    // The start of a path stays, whatever its end is.
    if !word.starts_with(b"/") && is_random(&pieces) {
        return vec![Range { start: 0, end: word.len() }];
    }
    let mut parts = Vec::new();
    for stretch in pieces.split(Piece::is_a_word) {
        if is_random(stretch)
            && let Some(first) = stretch.iter().find(|piece| piece.may_start_a_random_part())
            && let Some(last) = stretch.last()
        {
            parts.push(first.range.start..last.range.end);
        }
    }
    parts
}

fn different_characters(ascii: &[u8]) -> u32 {
    let mut seen = 0_u128;
    for byte in ascii {
        seen |= 1 << byte;
    }
    seen.count_ones()
}

fn is_random(pieces: &[Piece]) -> bool {
    let length: usize = pieces.iter().map(|piece| piece.range.len()).sum();
    let noise: usize = pieces.iter().map(|piece| piece.noise).sum();
    let spoken: usize = pieces.iter().map(|piece| piece.spoken).sum();
    length >= SHORTEST && noise >= SHORTEST / 2 && noise >= spoken
}

impl Piece {
    fn is_a_word(&self) -> bool {
        self.spoken > 2 * self.noise && self.range.len() > 3
    }

    fn may_start_a_random_part(&self) -> bool {
        self.noise > 0 || (self.spoken == 0 && !self.range.is_empty())
    }

    fn new(text: &[u8], start: usize) -> Self {
        let range = start..start + text.len();
        if text.iter().all(u8::is_ascii_digit) || (text.len() <= 4 && text.iter().all(u8::is_ascii_lowercase)) {
            return Self { range, spoken: 0, noise: 0 };
        }
        // Runs of digits, or of letters up to the next capital that follows a small one.
        let runs = text.chunk_by(|a, b| {
            a.is_ascii_digit() == b.is_ascii_digit() && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
        });
        let is_hexadecimal = text.iter().all(u8::is_ascii_hexdigit) && text.iter().any(u8::is_ascii_digit);
        // Names have a number or two, as in `Sha256Base64`, among long words.
        let numbers = runs.clone().filter(|run| run[0].is_ascii_digit()).count();
        let has_many_numbers =
            text.len() >= SHORTEST && (numbers >= 3 || (numbers > 0 && !text.iter().any(u8::is_ascii_lowercase)));
        let spoken = if is_hexadecimal || has_many_numbers {
            0
        } else {
            runs.filter(|run| is_spoken(run)).map(<[u8]>::len).sum()
        };
        Self { range, spoken, noise: text.len() - spoken }
    }
}

fn is_spoken(run: &[u8]) -> bool {
    let is_vowel = |letter: &u8| b"aeiouy".contains(&letter.to_ascii_lowercase());
    let vowels = run.iter().filter(|letter| is_vowel(letter)).count();
    let capitals = run.iter().filter(|letter| letter.is_ascii_uppercase()).count();
    // `HTTPServer` has several capitals, and so has a chance mixture, which is shorter.
    let is_cased = capitals <= 1 || capitals == run.len() || run.len() - capitals > 3;
    let has_rare_letters = run.iter().filter(|letter| b"jqxz".contains(&letter.to_ascii_lowercase())).count() > 1;
    run.len() >= 3
        && is_cased
        && !has_rare_letters
        && vowels * 5 >= run.len()
        && run.split(is_vowel).all(|consonants| consonants.len() <= LONGEST_CONSONANT_RUN)
}
