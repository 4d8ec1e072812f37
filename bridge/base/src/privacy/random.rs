//! Tells a generated word, such as a key or an id, from names and paths that people wrote.

use std::ops::Range;

/// In letters and digits.
pub const SHORTEST: usize = 20;
/// A run of one letter is padding.
const FEWEST_DIFFERENT: u32 = 8;
const LONGEST_CONSONANT_RUN: usize = 4;

/// What a piece between two separators is made of.
struct Piece {
    range: Range<usize>,
    /// Characters in what could be spoken.
    spoken: usize,
    /// The others. A number alone, as in a date, or an abbreviation such as `src`, has neither.
    noise: usize,
}

/// The parts of `word` that look random. It holds letters, digits and `+/=_-`.
pub fn parts(word: &[u8]) -> Vec<Range<usize>> {
    if word.iter().fold(0_u128, |seen, byte| seen | 1 << byte).count_ones() < FEWEST_DIFFERENT {
        return Vec::new();
    }
    let mut start = 0;
    let pieces: Vec<_> = word
        .split(|byte| !byte.is_ascii_alphanumeric())
        .map(|text| {
            let piece = Piece::new(text, start);
            start += text.len() + 1;
            piece
        })
        .collect();
    // The start of a path stays, whatever its end is.
    if !word.starts_with(b"/") && is_random(&pieces) {
        return vec![Range { start: 0, end: word.len() }];
    }
    let stretches = pieces.split(|piece| piece.spoken > 2 * piece.noise && piece.range.len() > 3);
    let found = stretches.filter(|stretch| is_random(stretch)).filter_map(|stretch| {
        let first = stretch.iter().find(|piece| piece.spoken == 0 && !piece.range.is_empty() || piece.noise > 0)?;
        Some(first.range.start..stretch.last()?.range.end)
    });
    found.collect()
}

fn is_random(pieces: &[Piece]) -> bool {
    let sum = |part: fn(&Piece) -> usize| pieces.iter().map(part).sum::<usize>();
    let (noise, spoken) = (sum(|piece| piece.noise), sum(|piece| piece.spoken));
    sum(|piece| piece.range.len()) >= SHORTEST && noise >= SHORTEST / 2 && noise >= spoken
}

impl Piece {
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
        let is_strewn =
            text.len() >= SHORTEST && (numbers >= 3 || (numbers > 0 && !text.iter().any(u8::is_ascii_lowercase)));
        let spoken = runs.filter(|run| !is_hexadecimal && !is_strewn && is_spoken(run)).map(<[u8]>::len).sum();
        Self { range, spoken, noise: text.len() - spoken }
    }
}

fn is_spoken(run: &[u8]) -> bool {
    let is_vowel = |letter: &u8| b"aeiouy".contains(&letter.to_ascii_lowercase());
    let (vowels, capitals) = (
        run.iter().filter(|letter| is_vowel(letter)).count(),
        run.iter().filter(|letter| letter.is_ascii_uppercase()).count(),
    );
    // `HTTPServer` has several capitals, and so has a chance mixture, which is shorter.
    let is_cased = capitals <= 1 || capitals == run.len() || run.len() - capitals > 3;
    let has_rare_letters = run.iter().filter(|letter| b"jqxz".contains(&letter.to_ascii_lowercase())).count() > 1;
    run.len() >= 3
        && is_cased
        && !has_rare_letters
        && vowels * 5 >= run.len()
        && run.split(is_vowel).all(|consonants| consonants.len() <= LONGEST_CONSONANT_RUN)
}
