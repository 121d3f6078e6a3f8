//! Which Debian mirror to fetch from, and whose signature it must have.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::{DISTRIBUTION_PACKAGES, output_of};

const VARIABLE: &str = "FERRULE_MIRROR";
const DEBIAN_KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

pub(super) struct Mirror {
    /// In the order in which to try them.
    pub(super) urls: Vec<String>,
    pub(super) keyring: PathBuf,
}

impl Mirror {
    pub(super) fn choose(url: Option<String>, keyring: Option<&Path>) -> Result<Self> {
        ensure!(
            output_of(Command::new("apt-get").arg("--version")).is_ok(),
            "there is no apt to fetch Debian's compiler with; {DISTRIBUTION_PACKAGES}"
        );
        let named = url.or_else(|| env::var(VARIABLE).ok()).filter(|url| !url.is_empty());
        let urls = match named {
            Some(url) => vec![as_one_word(&url)?],
            None => configured(),
        };
        ensure!(
            !urls.is_empty(),
            "apt uses no Debian mirror: name one with --mirror or {VARIABLE}, or \
             {DISTRIBUTION_PACKAGES}"
        );
        ensure!(
            keyring.is_some() || Path::new(DEBIAN_KEYRING).is_file(),
            "Debian's keys are missing: install the package debian-archive-keyring, or \
             {DISTRIBUTION_PACKAGES}"
        );
        Ok(Self { urls, keyring: keyring.unwrap_or(DEBIAN_KEYRING.as_ref()).into() })
    }
}

/// In a list of sources, a space would begin another URL, and a new line another field.
fn as_one_word(url: &str) -> Result<String> {
    let is_url = url.contains(':') && !url.contains(char::is_control);
    is_url.then(|| url.replace(' ', "%20")).with_context(|| format!("{url:?} is not a URL"))
}

fn configured() -> Vec<String> {
    let mut urls = sources(&["Origin: Debian", "Label: Debian"]);
    // Before the first `apt update`, only its suite tells Debian's archive from others.
    if urls.is_empty()
        && let Some(codename) = debian_codename()
    {
        let suites = [&codename, "testing", "unstable", "sid", "stable"];
        let of_suite = |suite| sources(&["--no-release-info", &format!("Release: {suite}")]);
        urls = suites.into_iter().map(of_suite).find(|urls| !urls.is_empty()).unwrap_or_default();
    }
    urls.dedup();
    urls
}

fn sources(filters: &[&str]) -> Vec<String> {
    let mut apt = Command::new("apt-get");
    apt.args(["indextargets", "--format", "$(REPO_URI)", "Component: main"]).args(filters);
    output_of(&mut apt).unwrap_or_default().lines().map(Into::into).collect()
}

fn debian_codename() -> Option<String> {
    let facts = fs::read_to_string("/etc/os-release").ok()?;
    let fact =
        |name| Some(facts.lines().find_map(|line| line.strip_prefix(name))?.trim_matches('"'));
    (fact("ID=")? == "debian").then(|| fact("VERSION_CODENAME=").unwrap_or("sid").into())
}
