//! Makes text safe to pass on: no secrets, and nothing that names the user or the machine.

use super::machine::Machine;
use crate::process::redact;

/// A shorter name, or one of these, would match ordinary words.
const SHORTEST_NAME: usize = 4;
const COMMON_NAMES: [&str; 9] = ["root", "user", "admin", "host", "localhost", "agent", "client", "codex", "test"];

pub struct Scrubber {
    secrets: Vec<String>,
    /// What to replace, as a whole word or path, and with what.
    names: Vec<(String, String)>,
}

impl Scrubber {
    /// `home` stands for the user's home folder.
    pub fn new(machine: &Machine, home: &str) -> Self {
        let homes = [dunce::canonicalize(&machine.user_home).ok(), Some(machine.user_home.clone())];
        let homes = homes.into_iter().flatten().filter(|path| path.parent().is_some());
        let urls = homes.clone().filter_map(|path| Some(url::Url::from_file_path(path).ok()?.path().to_owned()));
        let mut names: Vec<_> = homes
            .map(|path| path.to_string_lossy().into_owned())
            .chain(urls)
            .map(|path| (path, home.to_owned()))
            .collect();

        let variable = |name| machine.variable(name).map(|value| value.to_string_lossy().into_owned());
        #[cfg(unix)]
        let computer = Some(rustix::system::uname().nodename().to_string_lossy().into_owned());
        #[cfg(windows)]
        let computer = variable("COMPUTERNAME");
        for (name, stand_in) in [(computer, "host"), (variable("USER").or_else(|| variable("USERNAME")), "user")] {
            let distinctive = name.filter(|name| name.len() >= SHORTEST_NAME && !COMMON_NAMES.contains(&name.as_str()));
            names.extend(distinctive.map(|name| (name, stand_in.to_owned())));
        }
        Self { secrets: redact::secret_values(&machine.variables), names }
    }

    pub fn text(&self, text: &str) -> String {
        let text = redact::secrets(text, &self.secrets);
        self.names.iter().fold(text, |text, (name, stand_in)| replace_whole(&text, name, stand_in))
    }
}

fn replace_whole(text: &str, name: &str, stand_in: &str) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(name) {
        let end = start + name.len();
        let continues_a_word =
            name.starts_with(char::is_alphanumeric) && text[..start].ends_with(char::is_alphanumeric);
        if !continues_a_word && !text[end..].starts_with(char::is_alphanumeric) {
            replaced += &text[done..start];
            replaced += stand_in;
            done = end;
        }
    }
    replaced + &text[done..]
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::setup::os::Os;

    #[test]
    fn the_home_the_user_and_secrets_are_replaced_as_wholes() {
        let machine = Machine::new(Os::Linux, "/home/a b".into(), [("USER", "mate"), ("MY_TOKEN", "plain-looking")]);
        assert_eq!(
            Scrubber::new(&machine, "~")
                .text("/home/a b/x file:///home/a%20b/y /home/a bc /mnt/mate material plain-looking"),
            "~/x file://~/y /home/a bc /mnt/user material [redacted]"
        );
    }
}
