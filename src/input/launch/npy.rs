//! NumPy's `.npy` files, as the raw bytes that a kernel sees.

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, NpyHeader, Order};

use crate::sim::launch::Buffer;

/// Real headers have about a hundred bytes, and nest one level deep.
const MAX_HEADER_BYTES: usize = 1024;

/// The array in the contents of an `.npy` file.
pub fn decode_npy(mut file: Vec<u8>) -> Result<Buffer> {
    let (header, start) = header(&file)?;
    let DType::Plain(dtype) = header.dtype() else { bail!("arrays of records are not supported") };
    let dtype = dtype.to_string();
    ensure!(!dtype.starts_with('>'), "the array is big-endian; convert it with `astype`");
    let element = header.dtype().num_bytes().context("the array holds Python objects")?;
    let length = header.shape().iter().try_fold(element as u64, |length, &size| length.checked_mul(size));
    file.drain(..start);
    ensure!(
        length == Some(file.len() as u64),
        "its {} bytes of data do not fit shape {:?} of `{dtype}`",
        file.len(),
        header.shape()
    );
    Ok(Buffer { dtype, shape: header.shape().to_vec(), column_major: header.order() == Order::Fortran, bytes: file })
}

/// The header, and where the data start.
fn header(file: &[u8]) -> Result<(NpyHeader, usize)> {
    let (prefix, length) = match file.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, a, b, ..]) => (10, u32::from_le_bytes([a, b, 0, 0]) as usize),
        Some(&[2 | 3, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => bail!("it is not an .npy file"),
    };
    ensure!(length <= MAX_HEADER_BYTES, "its header has {length} bytes, and the limit is {MAX_HEADER_BYTES}");
    let text = file.get(prefix..prefix + length).context("its header is cut short")?;
    // The parser backtracks on nested brackets, and multiplies the sizes without a check.
    ensure!(text.iter().filter(|byte| b"([{".contains(byte)).count() <= 2, "arrays of records are not supported");
    let numbers =
        text.split(|byte| !byte.is_ascii_digit()).filter_map(|digits| str::from_utf8(digits).ok()?.parse::<f64>().ok());
    ensure!(numbers.map(|number| number.max(1.)).product::<f64>() < 1e18, "its shape is too large");
    Ok((NpyHeader::from_reader(file).context("its header is malformed")?, prefix + length))
}

/// The contents of an `.npy` file that holds the array.
pub fn encode_npy(buffer: &Buffer) -> Vec<u8> {
    let order = if buffer.column_major { "True" } else { "False" };
    let shape: String = buffer.shape.iter().map(|size| size.to_string() + ", ").collect();
    let header = format!("{{'descr': '{}', 'fortran_order': {order}, 'shape': ({shape}), }}", buffer.dtype);
    // With the ten bytes before it and a newline, the header fills a multiple of 64 bytes.
    let width = (header.len() + 11).next_multiple_of(64) - 11;
    let header = format!("{header:width$}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &buffer.bytes].concat()
}
