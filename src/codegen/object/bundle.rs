//! Clang's offload bundles, in which `hipcc --genco` wraps a code object for each GPU.
//!
//! The layout is that of "Bundled Binary File Layout" in Clang's documentation of its offload bundler.

use std::ops::Range;

use super::{ObjectError, damaged};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const ELF_MAGIC: &[u8] = b"\x7fELF";

/// Whether a file starts as a code object or a bundle of them does.
pub fn is_machine_code(file: &[u8]) -> bool {
    [ELF_MAGIC, MAGIC, COMPRESSED_MAGIC].iter().any(|magic| file.starts_with(magic))
}

/// Where each code object lies in a file. A file that is no bundle is its only one.
pub(super) fn code_objects(file: &[u8]) -> Result<Vec<Range<usize>>, ObjectError> {
    if file.starts_with(COMPRESSED_MAGIC) {
        return Err(ObjectError(
            "it is a compressed offload bundle: unpack it with `clang-offload-bundler --unbundle`".into(),
        ));
    }
    let Some(header) = file.strip_prefix(MAGIC) else {
        return Ok(vec![Range { start: 0, end: file.len() }]);
    };
    entries(header, file.len()).ok_or_else(|| damaged("its offload bundle is cut short"))
}

fn entries(mut header: &[u8], file_bytes: usize) -> Option<Vec<Range<usize>>> {
    let mut objects = Vec::new();
    for _ in 0..take_number(&mut header)? {
        let start = take_number(&mut header)?;
        let end = start.checked_add(take_number(&mut header)?).filter(|&end| end <= file_bytes)?;
        let id_bytes = take_number(&mut header)?;
        let id = header.split_off(..id_bytes)?;
        if !id.starts_with(b"host-") {
            objects.push(start..end);
        }
    }
    Some(objects)
}

fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let number = bytes.split_off(..8)?.try_into().ok()?;
    u64::from_le_bytes(number).try_into().ok()
}
