//! Two rules for the source of every crate: its top-level modules import each other in no circle,
//! and a `match` on a GPU family has no wildcard.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proc_macro2::{TokenStream, TokenTree};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ExprLit, Lit, Pat, UseTree};

/// What the rules need of one crate's source.
#[derive(Default)]
struct Source {
    /// For each top-level module, the names in the crate's root that it uses.
    uses: BTreeMap<String, BTreeSet<String>>,
    /// For each name that the root imports, the first segment of its path.
    imports: BTreeMap<String, String>,
    /// The modules of which the root imports everything.
    globs: BTreeSet<String>,
    /// The items of each top-level module, as the module and the item's name.
    items: BTreeSet<(String, String)>,
    /// The file and line of each wildcard that stands for families.
    wildcards: Vec<String>,
}

impl Source {
    fn read(root: &Path) -> Self {
        let mut reader = Reader::default();
        reader.read_file(root, root.parent().unwrap());
        reader.source
    }

    /// The top-level modules that a name in the root stands for. The root's own items are in none.
    fn homes<'a>(&'a self, name: &'a String) -> Vec<&'a String> {
        let name = self.imports.get(name).unwrap_or(name);
        let is_home = |module: &&String| {
            name == "*"
                || *module == name
                || self.globs.contains(*module)
                    && self.items.contains(&(module.to_string(), name.clone()))
        };
        self.uses.keys().filter(is_home).collect()
    }

    /// The modules that `start` uses, directly or through others.
    fn reach<'a>(&'a self, start: &'a String) -> BTreeSet<&'a String> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(module) = pending.pop() {
            let used = self.uses[module].iter().flat_map(|name| self.homes(name));
            pending.extend(used.filter(|next| reached.insert(*next)));
        }
        reached
    }

    /// Each largest set of modules that all reach each other.
    fn circles(&self) -> Vec<String> {
        let reach: BTreeMap<_, _> = self.uses.keys().map(|name| (name, self.reach(name))).collect();
        let circles = reach.iter().filter_map(|(module, reached)| {
            let members = reached.iter().filter(|other| reach[*other].contains(module));
            let members: Vec<&str> = members.map(|name| name.as_str()).collect();
            (members.len() > 1).then(|| members.join(" "))
        });
        circles.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

#[derive(Default)]
struct Reader {
    source: Source,
    file: PathBuf,
    /// Where the files of the current module's children are.
    folder: PathBuf,
    /// The path of the current module.
    module: Vec<String>,
    /// Whether `Self` is a `Family` here.
    self_is_family: bool,
}

impl Reader {
    fn read_file(&mut self, file: &Path, folder: &Path) {
        let fail = |error: &dyn std::error::Error| -> ! { panic!("{}: {error}", file.display()) };
        let text = fs::read_to_string(file).unwrap_or_else(|error| fail(&error));
        let syntax = syn::parse_file(&text).unwrap_or_else(|error| fail(&error));
        let outer = (self.file.clone(), self.folder.clone());
        (self.file, self.folder) = (file.into(), folder.into());
        self.visit_file(&syntax);
        (self.file, self.folder) = outer;
    }

    /// Notes a path if it goes through the crate's root, by `crate` or by enough `super`.
    fn note_path(&mut self, path: &[String]) {
        let Some(top) = self.module.first() else { return };
        let supers = path.iter().take_while(|segment| *segment == "super").count();
        let name = match path {
            [first, name, ..] if first == "crate" => Some(name),
            _ => path.get(supers).filter(|_| supers == self.module.len()),
        };
        self.source.uses.get_mut(top).unwrap().extend(name.cloned());
    }

    fn note_use(&mut self, tree: &UseTree, prefix: &[String]) {
        let extended = |segment: &dyn ToString| [prefix, &[segment.to_string()]].concat();
        let (path, name) = match tree {
            UseTree::Path(step) => return self.note_use(&step.tree, &extended(&step.ident)),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.note_use(tree, prefix));
            }
            UseTree::Name(item) => (extended(&item.ident), item.ident.to_string()),
            UseTree::Rename(item) => (extended(&item.ident), item.rename.to_string()),
            UseTree::Glob(_) => (extended(&"*"), "*".into()),
        };
        self.note_path(&path);
        let first = path.into_iter().find(|segment| segment != "self" && segment != "crate");
        match (self.module.is_empty(), first) {
            (true, Some(first)) if name == "*" => drop(self.source.globs.insert(first)),
            (true, Some(first)) => drop(self.source.imports.insert(name, first)),
            _ => self.note_item(&name),
        }
    }

    fn note_item(&mut self, name: &dyn ToString) {
        self.source.items.extend(self.module.first().map(|top| (top.clone(), name.to_string())));
    }

    /// Finds the paths in a macro's input, which has no syntax tree.
    fn note_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => colons += 1,
                TokenTree::Ident(segment) => {
                    if std::mem::take(&mut colons) != 2 {
                        path.clear();
                    }
                    path.push(segment.to_string());
                    self.note_path(&path);
                }
                TokenTree::Group(group) => self.note_tokens(group.stream()),
                TokenTree::Punct(_) | TokenTree::Literal(_) => path.clear(),
            }
        }
    }

    /// Collects the places in `pattern` that name a family, and those that take any value. A place
    /// is a list of indices into nested tuples.
    fn find_places(&self, pattern: &Pat, place: &[usize], found: &mut Places) {
        let mut fields = |fields: Vec<&Pat>| {
            for (index, field) in fields.into_iter().enumerate() {
                self.find_places(field, &[place, &[index]].concat(), found);
            }
        };
        match pattern {
            Pat::Tuple(tuple) => fields(tuple.elems.iter().collect()),
            Pat::TupleStruct(tuple) => fields(tuple.elems.iter().collect()),
            Pat::Or(or) => or.cases.iter().for_each(|case| self.find_places(case, place, found)),
            Pat::Paren(inner) => self.find_places(&inner.pat, place, found),
            Pat::Reference(inner) => self.find_places(&inner.pat, place, found),
            Pat::Ident(binding) => match &binding.subpat {
                Some((_, inner)) => self.find_places(inner, place, found),
                None if binding.ident.to_string().starts_with(char::is_uppercase) => {}
                None => found.wildcards.push(place.into()),
            },
            Pat::Wild(_) => found.wildcards.push(place.into()),
            Pat::Path(variant) => {
                let owner = variant.path.segments.iter().nth_back(1).map(|segment| &segment.ident);
                if owner.is_some_and(|it| it == "Family" || self.self_is_family && it == "Self") {
                    found.families.push(place.into());
                }
            }
            _ => {}
        }
    }
}

#[derive(Default)]
struct Places {
    families: Vec<Vec<usize>>,
    wildcards: Vec<Vec<usize>>,
}

fn path_attribute(module: &syn::ItemMod) -> Option<String> {
    let attribute = module.attrs.iter().find(|attribute| attribute.path().is_ident("path"))?;
    match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) => Some(path.value()),
        _ => None,
    }
}

impl Visit<'_> for Reader {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let name = module.ident.to_string();
        let folder = self.folder.join(&name);
        self.note_item(&name);
        self.module.push(name);
        self.source.uses.entry(self.module[0].clone()).or_default();
        if module.content.is_some() {
            let outer = std::mem::replace(&mut self.folder, folder);
            visit::visit_item_mod(self, module);
            self.folder = outer;
        } else if let Some(path) = path_attribute(module) {
            let file = self.file.with_file_name(path);
            self.read_file(&file, file.parent().unwrap());
        } else {
            let flat = folder.with_extension("rs");
            self.read_file(&if flat.exists() { flat } else { folder.join("mod.rs") }, &folder);
        }
        self.module.pop();
    }

    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Const(item) => self.note_item(&item.ident),
            syn::Item::Enum(item) => self.note_item(&item.ident),
            syn::Item::Fn(item) => self.note_item(&item.sig.ident),
            syn::Item::Static(item) => self.note_item(&item.ident),
            syn::Item::Struct(item) => self.note_item(&item.ident),
            syn::Item::Trait(item) => self.note_item(&item.ident),
            syn::Item::Type(item) => self.note_item(&item.ident),
            syn::Item::Use(item) => self.note_use(&item.tree, &[]),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        let is_family =
            matches!(&*block.self_ty, syn::Type::Path(it) if it.path.is_ident("Family"));
        let outer = std::mem::replace(&mut self.self_is_family, is_family);
        visit::visit_item_impl(self, block);
        self.self_is_family = outer;
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|segment| segment.ident.to_string());
        self.note_path(&segments.collect::<Vec<_>>());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.note_tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    /// `pub(in path)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_expr_match(&mut self, expression: &syn::ExprMatch) {
        let mut places = Places::default();
        for arm in &expression.arms {
            let before = places.wildcards.len();
            self.find_places(&arm.pat, &[], &mut places);
            // An arm with a guard does not make a match exhaustive.
            if arm.guard.is_some() {
                places.wildcards.truncate(before);
            }
        }
        let Places { families, wildcards } = places;
        if families.iter().any(|family| wildcards.iter().any(|open| family.starts_with(open))) {
            let line = expression.match_token.span().start().line;
            self.source.wildcards.push(format!("{}:{line}", self.file.display()));
        }
        visit::visit_expr_match(self, expression);
    }
}

/// The root file of each target in the workspace, and whether it is a library or a program.
fn workspace_targets() -> Vec<(PathBuf, bool)> {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    assert!(packages.len() > 1, "this is not the workspace");
    let targets = packages.iter().flat_map(|package| package["targets"].as_array().unwrap());
    let describe = |target: &serde_json::Value| {
        let is_test = matches!(target["kind"][0].as_str(), Some("test" | "bench" | "example"));
        (target["src_path"].as_str().unwrap().into(), !is_test)
    };
    targets.map(describe).collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let mut found = Vec::new();
    for (root, _) in workspace_targets().into_iter().filter(|(_, is_product)| *is_product) {
        let circles = Source::read(&root).circles();
        found.extend(circles.iter().map(|circle| format!("{}: {circle}", root.display())));
    }
    assert!(found.is_empty(), "move what these modules share below them:\n{}", found.join("\n"));
}

#[test]
fn no_match_on_a_family_has_a_wildcard() {
    let targets = workspace_targets();
    let found: Vec<_> = targets.iter().flat_map(|(root, _)| Source::read(root).wildcards).collect();
    assert!(found.is_empty(), "name each family in these matches:\n{}", found.join("\n"));
}

fn sample(root: &str, b: &str) -> Source {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("lib.rs"), format!("mod b; {root}")).unwrap();
    fs::write(folder.path().join("b.rs"), b).unwrap();
    Source::read(&folder.path().join("lib.rs"))
}

#[test]
fn a_circle_is_found_however_its_paths_are_written() {
    let root = "mod a { use crate::b::B; pub struct A; pub fn f() {} }
                mod c { use crate::a::A; }
                pub use a::A as Renamed; pub use self::a::*;";
    for b in [
        "use crate::a::A;",
        "use crate::{b::Other, a::{self, A}};",
        "use super::a;",
        "mod inner { fn g(_: super::super::a::A) {} }",
        "use crate::Renamed;",
        "fn g() { crate::f() }",
        "fn g() { println!(\"{:?}\", [crate::a::A]) }",
    ] {
        assert_eq!(sample(root, b).circles(), ["a b"], "{b}");
    }
    for b in ["use crate::c::C;", "use super::*;"] {
        assert_eq!(sample(root, b).circles(), ["a b c"], "{b}");
    }
    for b in ["/// [`crate::a`]\nstruct B;", "mod inner { use super::a; }", "use crate::b::B;"] {
        assert!(sample(root, b).circles().is_empty(), "{b}");
    }
}

#[test]
fn a_wildcard_is_found_where_it_stands_for_families() {
    for (arms, count) in [
        ("Family::Gen9 => 1, _ => 2", 1),
        ("gpu_info::Family::Gen9 | Family::Xe2 => 1, other => 2", 1),
        ("Some(Self::Gen9) => 1, Some(_) => 2, None => 3", 1),
        ("(Family::Gen9, true) => 1, (_, _) => 2", 1),
        ("(Family::Gen9, _) => 1, (Family::Xe2, wide) => 2", 0),
        ("_ if early => 0, Family::Gen9 => 1, Family::Xe2 => 2", 0),
        ("Engine::Copy => 1, _ => 2", 0),
    ] {
        let source = sample("", &format!("impl Family {{ fn f() {{ match x {{ {arms} }} }} }}"));
        assert_eq!(source.wildcards.len(), count, "{arms}");
    }
}
