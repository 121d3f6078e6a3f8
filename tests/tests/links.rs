//! The relative links in the repository's Markdown files lead to a file, and to a heading in it.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

/// Leaves out hidden folders, and those that are marked as a cache, as Cargo's are.
fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if name.starts_with('.') || name == "target" || path.join("CACHEDIR.TAG").exists() {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            files.extend(markdown_files(&path));
        } else if name.ends_with(".md") {
            files.push(path);
        }
    }
    files
}

/// A file's text outside its code blocks.
fn prose(file: &Path) -> String {
    fs::read_to_string(file).unwrap().split("```").step_by(2).collect()
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
}

fn resolves(page: &Path, link: &str) -> bool {
    let (path, wanted) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.into() } else { page.with_file_name(path) };
    let has_heading =
        || prose(&target).lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
    target.exists() && (wanted.is_empty() || has_heading())
}

fn dead_links(page: &Path) -> Vec<String> {
    // A code span matches too, so that brackets in it are passed over.
    let pattern = Regex::new(r"`[^`]*`|\]\(([^)\s]+)\)").unwrap();
    let text = prose(page);
    let links = pattern.captures_iter(&text).filter_map(|found| Some(found.get(1)?.as_str()));
    // URLs, and the paths of items that rustdoc resolves, have a colon.
    links.filter(|link| !link.contains(':') && !resolves(page, link)).map(String::from).collect()
}

#[test]
fn every_relative_link_resolves() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let pages = markdown_files(root);
    assert!(pages.contains(&root.join("docs/install.md")));
    let mut dead = Vec::new();
    for page in pages {
        dead.extend(dead_links(&page).iter().map(|link| format!("{}: {link}", page.display())));
    }
    assert!(dead.is_empty(), "dead links:\n{}", dead.join("\n"));
}

#[test]
fn a_missing_file_or_heading_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.md");
    let text = "# Arc's `own` memory\n```sh\n# comment\n[a](in-code.md)\n```\n`f[0](x)`
        [a](#arcs-own-memory) [`b`](page.md) [c](page.md#comment) [`d`](gone.md)";
    fs::write(&page, text).unwrap();
    assert_eq!(dead_links(&page), ["page.md#comment", "gone.md"]);
}
