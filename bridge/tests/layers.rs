//! The folders of `src` use each other as docs/architecture.md says, and no files import each other in a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{Item, UseTree};

type Module = Vec<String>;

fn paths(tree: &UseTree, mut prefix: Module) -> Vec<Module> {
    match tree {
        UseTree::Path(path) => {
            prefix.push(path.ident.to_string());
            paths(&path.tree, prefix)
        }
        UseTree::Group(group) => group.items.iter().flat_map(|item| paths(item, prefix.clone())).collect(),
        UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
            vec![[prefix, vec![ident.to_string()]].concat()]
        }
        UseTree::Glob(_) => vec![prefix],
    }
}

/// `process/mod.rs` gives one name to the files that do the same on different systems.
fn for_each_system(path: Module) -> Vec<Module> {
    let files = match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["process", "os", ..] => ["unix", "windows"],
        ["process", "system", ..] => ["linux", "macos"],
        _ => return vec![path],
    };
    files.map(|file| vec!["process".to_owned(), file.to_owned()]).into()
}

fn is_left_out(name: &str) -> bool {
    name == "lib" || name == "fake" || name.ends_with("tests")
}

/// Adds each file's imports from this crate, as full paths. Tests may use anything.
fn read(folder: &Path, parent: &Module, imports: &mut BTreeMap<Module, Vec<Module>>) {
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_stem().unwrap().to_string_lossy().into_owned();
        let module = [parent.clone(), Vec::from_iter((name != "mod").then(|| name.clone()))].concat();
        if file.is_dir() {
            read(&file, &module, imports);
        } else if file.extension().is_some_and(|ending| ending == "rs") && !is_left_out(&name) {
            let items = syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap().items;
            let trees =
                items.iter().filter_map(|item| if let Item::Use(item) = item { Some(&item.tree) } else { None });
            let full = trees.flat_map(|tree| paths(tree, Vec::new())).filter_map(|path| {
                let ups = path.iter().take_while(|name| *name == "super").count();
                match path[0].as_str() {
                    "crate" => Some(path[1..].to_vec()),
                    "self" => Some([&module, &path[1..]].concat()),
                    "super" => Some([&module[..module.len() - ups], &path[ups..]].concat()),
                    _ => None,
                }
            });
            let full = full.flat_map(for_each_system).collect();
            imports.insert(module, full);
        }
    }
}

/// Each file, with the files that it imports from.
fn graph() -> BTreeMap<Module, BTreeSet<Module>> {
    let mut imports = BTreeMap::new();
    read(Path::new("src"), &Vec::new(), &mut imports);
    let file_of =
        |path: &Module| (1..=path.len()).rev().map(|end| path[..end].to_vec()).find(|file| imports.contains_key(file));
    let used = |module, paths: &Vec<Module>| paths.iter().filter_map(file_of).filter(|file| file != module).collect();
    imports.iter().map(|(module, paths)| (module.clone(), used(module, paths))).collect()
}

#[test]
fn each_folder_uses_what_the_docs_list_for_it() {
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for (module, used) in graph() {
        let folders = used.into_iter().map(|file| file[0].clone()).filter(|folder| *folder != module[0]);
        found.entry(module[0].clone()).or_default().extend(folders);
    }
    let (docs, mut listed) = (fs::read_to_string("../docs/architecture.md").unwrap(), BTreeMap::new());
    let rows = docs.lines().skip_while(|line| !line.starts_with("| Folder | Job")).skip(2);
    for row in rows.take_while(|line| line.starts_with('|')) {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim().trim_matches(['`', '/'])).collect();
        let used: BTreeSet<_> = cells[3].split_terminator(", ").map(str::to_owned).collect();
        assert!(used.iter().all(|folder| listed.contains_key(folder)), "{} uses a folder below it", cells[1]);
        listed.insert(cells[1].to_owned(), used);
    }
    assert_eq!(found, listed);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = graph();
    loop {
        let before = left.clone();
        left.retain(|module, used| {
            used.iter().any(|file| before.contains_key(file)) && before.values().any(|used| used.contains(module))
        });
        if left.len() == before.len() {
            break;
        }
    }
    assert_eq!(left.keys().map(|module| module.join("/")).collect::<Vec<_>>(), [""; 0]);
}
