//! Whether a variable, field or option holds a secret, by its name.

/// Words that mark a secret, also as the end of a longer word, as in `PGPASSWORD`.
const ENDINGS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
];
/// Short words that mark a secret in a name. They are also ordinary words, so in prose they mark nothing.
const SHORT_FORMS: &[&str] = &["pass", "pwd", "pw", "auth", "pat", "dsn"];
/// The words before `key` that make it a secret. A `sortKey` is none.
const SECRET_KEYS: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "client",
    "deploy",
    "encryption",
    "license",
    "master",
    "private",
    "secret",
    "service",
    "session",
    "shared",
    "signing",
    "ssh",
    "subscription",
];
/// The words before `token` that make it no secret.
const PLAIN_TOKENS: &[&str] = &["cancellation", "next", "page", "progress"];
/// A variable that ends so only says where a secret is, or how it is used.
const ABOUT_A_SECRET: &[&str] =
    &["dir", "enabled", "file", "helper", "method", "mode", "name", "path", "provider", "sock", "store", "type", "url"];

/// Matches within every name that `is_secret` accepts, in any case.
pub const HINT: &str = "token|secret|pass|credential|auth|cookie|key|pw|pat|dsn";

pub fn is_secret(name: &str) -> bool {
    let words = words(name);
    let is_variable = !name.contains(char::is_lowercase);
    let marks = |index: usize| {
        let word = words[index].as_str();
        let before = words[..index].last().map(String::as_str);
        match word {
            "key" => before.is_some_and(|before| is_variable || SECRET_KEYS.contains(&before)),
            "token" => before.is_none_or(|before| !PLAIN_TOKENS.contains(&before)),
            // Codex's rating of how far the user has authorised an action.
            "authorization" => before != Some("user"),
            _ => SHORT_FORMS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending)),
        }
    };
    match words.last() {
        None => false,
        Some(last) if is_variable => {
            name != "PWD" && !ABOUT_A_SECRET.contains(&last.as_str()) && (0..words.len()).any(marks)
        }
        Some(_) => marks(words.len() - 1),
    }
}

pub fn is_also_a_word(name: &str) -> bool {
    SHORT_FORMS.iter().any(|word| name.eq_ignore_ascii_case(word))
}

/// The words of a name in snake, kebab or camel case, each in lower case.
fn words(name: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    let mut previous = '_';
    for character in name.chars() {
        if character.is_ascii_alphabetic() {
            let continues =
                previous.is_ascii_uppercase() || (previous.is_ascii_lowercase() && character.is_lowercase());
            match words.last_mut() {
                Some(word) if continues => word.push(character.to_ascii_lowercase()),
                _ => words.push(character.to_ascii_lowercase().into()),
            }
        }
        previous = character;
    }
    words
}
