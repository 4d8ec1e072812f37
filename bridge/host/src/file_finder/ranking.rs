//! Which paths match what was typed, and in what order. Pure.

use std::{cmp::Reverse, collections::BinaryHeap, iter};

pub struct File {
    path: String,
    /// The path as it is compared.
    folded: String,
}

impl File {
    pub fn new(path: String) -> Self {
        Self { folded: fold(&path), path }
    }
}

/// The best is first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    StartsName,
    InName,
    InPath,
    SpreadOverName,
    SpreadOverPath,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match<'a> {
    fit: Fit,
    length: usize,
    path: &'a str,
}

fn fold(text: &str) -> String {
    text.to_lowercase().replace(' ', "").replace('\\', "/")
}

/// Only as many are sorted as the caller takes.
pub fn best_first<'a>(files: &'a [File], query: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let query = fold(query);
    let query = query.trim_start_matches("./");
    let match_of = |file: &'a File| {
        let fit = fit(&file.folded, query)?;
        Some(Reverse(Match { fit, length: file.path.len(), path: &file.path }))
    };
    let mut matches: BinaryHeap<_> = files.iter().filter_map(match_of).collect();
    iter::from_fn(move || matches.pop().map(|Reverse(best)| best.path))
}

fn fit(path: &str, query: &str) -> Option<Fit> {
    if !has_in_order(path, query) {
        return None;
    }
    let name = path.rsplit('/').next().unwrap_or(path);
    Some(if name.starts_with(query) {
        Fit::StartsName
    } else if name.contains(query) {
        Fit::InName
    } else if path.contains(query) {
        Fit::InPath
    } else if has_in_order(name, query) {
        Fit::SpreadOverName
    } else {
        Fit::SpreadOverPath
    })
}

fn has_in_order(text: &str, letters: &str) -> bool {
    let mut rest = text.chars();
    letters.chars().all(|letter| rest.any(|next| next == letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(paths: &[&str], query: &str) -> Vec<String> {
        let files: Vec<_> = paths.iter().map(|path| File::new((*path).to_owned())).collect();
        best_first(&files, query).map(str::to_owned).collect()
    }

    #[test]
    fn a_name_beats_a_folder_and_a_run_of_letters_beats_spread_ones() {
        let best_to_worst = ["cart.js", "src/cart.js", "minicart.js", "cart/a.js", "chart.js", "c/a/r/t.js"];
        let mut paths = best_to_worst.to_vec();
        paths.reverse();
        assert_eq!(found(&paths, "cart"), best_to_worst);
    }

    #[test]
    fn letters_out_of_order_do_not_match() {
        assert!(found(&["cart.js"], "trac").is_empty());
    }

    #[test]
    fn case_spaces_and_the_kind_of_slash_do_not_count() {
        for query in ["ÜBERuns", "über uns", r".\docs\über"] {
            assert_eq!(found(&["docs/Über uns.md"], query), ["docs/Über uns.md"], "{query}");
        }
    }
}
