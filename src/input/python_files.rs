//! The Python files that a kernel's ops come from: where they are now, and whether they still match the IR.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, iter};

use indexmap::IndexSet;

use super::{Kernel, files, samples};
use crate::analysis::clusters::Activity;
use crate::ir::{Module, Position};

const MOST_BYTES: u64 = 4 << 20;
/// How many entries of a folder's tree are looked at, in the search for a file of some name.
const MOST_ENTRIES: usize = 50_000;
const TAB: &str = "    ";

/// Triton's own library is left out.
#[derive(Default)]
pub struct PythonFiles {
    pub found: Vec<PythonFile>,
    /// The recorded paths of the others.
    pub missing: Vec<Arc<str>>,
}

pub struct PythonFile {
    /// Its path in the ops' locations.
    pub recorded: Arc<str>,
    pub path: PathBuf,
    pub lines: Vec<String>,
    /// The first sign that it is not the file that the IR was made from.
    pub mismatch: Option<String>,
    /// Whether it was saved after the IR was. A change within a line may show in nothing else.
    pub is_newer: bool,
}

impl PythonFiles {
    /// Looks under `folders`, at the recorded path and beside the input. A file that matches goes before one that does not.
    pub fn of(kernel: &Kernel, folders: &[PathBuf]) -> PythonFiles {
        let mut files = PythonFiles::default();
        for recorded in recorded_paths(&kernel.module) {
            match find(&recorded, kernel, folders) {
                Some(file) => files.found.push(file),
                None => files.missing.push(recorded),
            }
        }
        files
    }

    /// The index of a file among those that were found.
    pub fn index_of(&self, recorded: &str) -> Option<usize> {
        self.found.iter().position(|file| &*file.recorded == recorded)
    }
}

fn recorded_paths(module: &Module) -> IndexSet<Arc<str>> {
    let positions = module.walk().into_iter().flat_map(|op| module[op].location.calls());
    positions.filter(|position| !position.is_in_library()).map(|position| position.file.clone()).collect()
}

fn find(recorded: &Arc<str>, kernel: &Kernel, folders: &[PathBuf]) -> Option<PythonFile> {
    if kernel.is_sample {
        let text = samples::python(recorded)?;
        return Some(PythonFile::new(PathBuf::from(&**recorded), text, recorded, kernel));
    }
    let path = Path::new(&**recorded);
    let name = path.file_name().filter(|_| files::extension(path) == "py")?;
    let parts: Vec<_> = path.iter().filter(|part| *part != "/" && *part != "..").collect();
    let endings = || (0..parts.len()).map(|start| parts[start..].iter().collect::<PathBuf>());

    let named = folders.iter().flat_map(|folder| endings().map(|ending| folder.join(ending)));
    let near = kernel.path.iter().flat_map(|input| [path.to_owned(), input.with_file_name(name)]);
    let deeper = folders.iter().flat_map(|folder| tree(folder)).filter(|found| found.file_name() == Some(name));
    let mut first = None;
    for candidate in named.chain(near).chain(deeper) {
        match PythonFile::read(candidate, recorded, kernel) {
            Some(file) if file.mismatch.is_none() => return Some(file),
            file => first = first.or(file),
        }
    }
    first
}

/// The files under a folder, the least deep first. It follows no link to a folder, and enters no hidden one.
fn tree(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut open = VecDeque::from_iter(files::listing(folder).unwrap_or_default());
    let next = move || {
        let path = open.pop_front()?;
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if !is_hidden && path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            open.extend(files::listing(&path).unwrap_or_default());
        }
        Some(path)
    };
    iter::from_fn(next).take(MOST_ENTRIES)
}

impl PythonFile {
    fn new(path: PathBuf, text: &str, recorded: &Arc<str>, kernel: &Kernel) -> PythonFile {
        let lines: Vec<String> = text.lines().map(|line| line.replace('\t', TAB)).collect();
        let mismatch = mismatch(&lines, recorded, &kernel.module);
        PythonFile { recorded: recorded.clone(), path, lines, mismatch, is_newer: false }
    }

    fn read(path: PathBuf, recorded: &Arc<str>, kernel: &Kernel) -> Option<PythonFile> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= MOST_BYTES)?;
        let source = files::source(&path, &fs::read(&path).ok()?);
        let built = kernel.path.as_ref().and_then(|input| input.metadata().and_then(|it| it.modified()).ok());
        // A copy elsewhere is newer than its original without having changed.
        let is_newer =
            path == Path::new(&**recorded) && built.zip(metadata.modified().ok()).is_some_and(|(a, b)| a < b);
        Some(PythonFile { is_newer, ..PythonFile::new(path, &source.text, recorded, kernel) })
    }

    pub fn name(&self) -> &str {
        crate::text::file_name(&self.recorded)
    }
}

/// The IR holds no hash of its source. So the text is held against what the locations say of it: where code stands, and
/// which variable each load and dot is assigned to.
fn mismatch(lines: &[String], recorded: &str, module: &Module) -> Option<String> {
    let starts = statement_starts(lines);
    for op in module.walk() {
        let location = &module[op].location;
        let mut positions = location.calls();
        for &&Position { line, column, .. } in positions.iter().filter(|it| &*it.file == recorded && it.line > 0) {
            let Some(text) = lines.get(line as usize - 1) else {
                return Some(format!("the kernel has code on line {line}, past the file's end"));
            };
            if text.trim().is_empty() || text.trim_start().starts_with('#') || column as usize > text.len() {
                return Some(format!("line {line} has no code where the kernel has"));
            }
        }
        // The variable is that of the op's own statement, or of a call on the way to it.
        positions.retain(|position| !position.is_in_library());
        let assigns = |position: &Position, variable: &str| {
            let last = position.line as usize - 1;
            let mut words = lines[starts[last]..=last].iter().flat_map(|text| text.split(is_no_part_of_a_name));
            words.any(|word| variable.split('.').any(|part| part == word))
        };
        if matches!(Activity::of(module, op), Activity::Dot | Activity::GlobalLoad)
            && let (Some(own), Some(variable)) = (positions.last(), location.variable())
            && positions.iter().all(|it| &*it.file == recorded && it.line > 0 && !assigns(it, variable))
        {
            return Some(format!("line {} does not assign `{variable}`", own.line));
        }
    }
    None
}

fn is_no_part_of_a_name(letter: char) -> bool {
    !letter.is_alphanumeric() && letter != '_'
}

/// For each line, the index of the one on which its statement begins. A bracket in a string can only make that earlier.
fn statement_starts(lines: &[String]) -> Vec<usize> {
    let mut starts = Vec::new();
    let (mut start, mut depth) = (0, 0usize);
    for (index, line) in lines.iter().enumerate() {
        starts.push(start);
        let code = line.split('#').next().unwrap_or_default().trim_end();
        depth = (depth + code.matches(['(', '[', '{']).count()).saturating_sub(code.matches([')', ']', '}']).count());
        if depth == 0 && !code.ends_with('\\') {
            start = index + 1;
        }
    }
    starts
}
