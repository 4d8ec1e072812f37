//! Administrators' browser policies that block the host.

use dexly_base::machine::Machine;
use dexly_schema::host;
use serde_json::{Map, Value};

use super::report::{Check, Subject};
use crate::system_wide;

type Policies = Map<String, Value>;

pub fn check(machine: &Machine, checks: &mut Vec<Check>) {
    for (source, policies) in sources(machine) {
        for Blocker { policy, request } in blockers(&policies) {
            if policy == "NativeMessagingUserLevelHosts" && system_wide::is_installed(machine) {
                continue;
            }
            checks.push(Subject::Policy.problem(
                format!("The policy {policy} in {source} blocks the host"),
                format!("Ask your administrator to {request}."),
            ));
        }
    }
}

struct Blocker {
    policy: &'static str,
    /// What to ask of the administrator.
    request: String,
}

fn blockers(policies: &Policies) -> Vec<Blocker> {
    let policy = |name: &str| policies.get(name).unwrap_or(&Value::Null);
    let lists =
        |list: &Value, item: &str| list.as_array().is_some_and(|items| items.iter().any(|listed| listed == item));
    let mut blockers = Vec::new();
    if policy("NativeMessagingUserLevelHosts") == false {
        let request = "allow user-level hosts, or to run `dexly install --system`".to_owned();
        blockers.push(Blocker { policy: "NativeMessagingUserLevelHosts", request });
    }

    let blocklist = policy("NativeMessagingBlocklist");
    let is_blocked = lists(blocklist, "*") || lists(blocklist, host::NAME);
    let is_allowed = lists(policy("NativeMessagingAllowlist"), host::NAME);
    if is_blocked && !is_allowed {
        let request = format!("add {} to NativeMessagingAllowlist", host::NAME);
        blockers.push(Blocker { policy: "NativeMessagingBlocklist", request });
    }

    let extension = host::EXTENSION_IDS[0];
    let by_extension = policy("ExtensionSettings");
    // An extension's own entry takes the place of the one for all extensions.
    let settings = by_extension.get(extension).unwrap_or(&by_extension["*"]);
    if lists(&settings["blocked_permissions"], "nativeMessaging") {
        let request = format!("allow the nativeMessaging permission for the extension {extension}");
        blockers.push(Blocker { policy: "ExtensionSettings", request });
    }
    blockers
}

/// Each folder, file or registry key that has policies, and its policies.
#[cfg(target_os = "linux")]
fn sources(_machine: &Machine) -> Vec<(String, Policies)> {
    use dexly_base::machine::files;
    let read = |file: &std::path::PathBuf| {
        let text = std::fs::read_to_string(file).ok()?;
        jsonc_parser::parse_to_serde_value::<Policies>(files::without_bom(&text), &Default::default()).ok()
    };
    let mut sources = Vec::new();
    for browser in ["opt/chrome", "chromium", "chromium-browser", "opt/edge", "brave"] {
        let folder = format!("/etc/{browser}/policies/managed");
        // A browser merges all files of its folder.
        let policies = files::entries(folder.as_ref()).iter().filter_map(read).flatten().collect();
        sources.push((folder, policies));
    }
    sources
}

#[cfg(target_os = "macos")]
fn sources(machine: &Machine) -> Vec<(String, Policies)> {
    let root = std::path::Path::new("/Library/Managed Preferences");
    let folders = [root.to_owned(), root.join(machine.variable("USER").unwrap_or_default())];
    let browsers = ["com.google.Chrome", "org.chromium.Chromium", "com.microsoft.Edge", "com.brave.Browser"];
    let files = folders.iter().flat_map(|folder| browsers.map(|browser| folder.join(format!("{browser}.plist"))));
    let read = |file: std::path::PathBuf| {
        let convert = machine.launch("/usr/bin/plutil".as_ref()).args(["-convert", "json", "-o", "-"]).args([&file]);
        let json = dexly_base::process::run(&convert, std::time::Duration::from_secs(5)).ok()?.stdout;
        Some((file.display().to_string(), serde_json::from_str(&json).ok()?))
    };
    files.filter(|file| file.is_file()).filter_map(read).collect()
}

#[cfg(windows)]
fn sources(_machine: &Machine) -> Vec<(String, Policies)> {
    use windows_registry::{CURRENT_USER, Key, LOCAL_MACHINE};
    let read = |key: Key| {
        let list = |name: &str| -> Option<Value> {
            Some(key.open(name).ok()?.values().ok()?.filter_map(|(_, value)| String::try_from(value).ok()).collect())
        };
        let found = [
            (
                "NativeMessagingUserLevelHosts",
                key.get_u32("NativeMessagingUserLevelHosts").ok().map(|flag| Value::from(flag != 0)),
            ),
            ("NativeMessagingBlocklist", list("NativeMessagingBlocklist")),
            ("NativeMessagingAllowlist", list("NativeMessagingAllowlist")),
            (
                "ExtensionSettings",
                key.get_string("ExtensionSettings").ok().and_then(|json| serde_json::from_str(&json).ok()),
            ),
        ];
        found.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    };
    let mut sources = Vec::new();
    for (name, hive) in [("HKLM", LOCAL_MACHINE), ("HKCU", CURRENT_USER)] {
        for browser in [r"Google\Chrome", "Chromium", r"Microsoft\Edge", r"BraveSoftware\Brave"] {
            let path = format!(r"Software\Policies\{browser}");
            sources.extend(hive.open(&path).map(|key| (format!(r"{name}\{path}"), read(key))));
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_policies_that_block_this_host_are_named() {
        let no_messaging = json!({"blocked_permissions": ["nativeMessaging"]});
        for (policies, expected) in [
            (json!({"NativeMessagingUserLevelHosts": false}), Some("NativeMessagingUserLevelHosts")),
            (json!({"NativeMessagingUserLevelHosts": true, "NativeMessagingBlocklist": ["other"]}), None),
            (json!({"NativeMessagingBlocklist": ["*"]}), Some("NativeMessagingBlocklist")),
            (json!({"NativeMessagingBlocklist": ["*"], "NativeMessagingAllowlist": [host::NAME]}), None),
            (json!({"ExtensionSettings": {"*": no_messaging}}), Some("ExtensionSettings")),
            (json!({"ExtensionSettings": {"*": no_messaging, host::EXTENSION_IDS[0]: {}}}), None),
        ] {
            let blockers = blockers(policies.as_object().unwrap());
            assert_eq!(blockers.first().map(|blocker| blocker.policy), expected, "{policies}");
        }
    }
}
