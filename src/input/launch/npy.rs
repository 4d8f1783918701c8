//! NumPy's `.npy` files, as the raw bytes that a kernel sees.

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, NpyHeader};
use serde::Deserialize;

use super::dtype::Dtype;
use crate::sim::launch::Buffer;

/// Real headers have about a hundred bytes, and nest one level deep.
const MAX_HEADER_BYTES: usize = 1024;

/// How an array's elements lie in memory, under NumPy's names.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Order {
    #[serde(rename = "C", alias = "c")]
    Rows,
    #[serde(rename = "F", alias = "f")]
    Columns,
}

impl Order {
    pub fn of(buffer: &Buffer) -> Order {
        if buffer.column_major { Order::Columns } else { Order::Rows }
    }
}

/// The array in the contents of an `.npy` file, and the type that it was saved as.
pub fn decode_npy(mut file: Vec<u8>) -> Result<(Buffer, Dtype)> {
    let is_e5m2 = relabel_e5m2(&mut file);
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
    let kind = if is_e5m2 { 'f' } else { dtype.chars().nth(1).unwrap_or_default() };
    let column_major = header.order() == npyz::Order::Fortran;
    Ok((
        Buffer { dtype, shape: header.shape().to_vec(), column_major, bytes: file.into() },
        Dtype { kind, bytes: element },
    ))
}

/// ml_dtypes saves float8_e5m2 as `<f1`, which not even NumPy loads. Such an array is read, and written, as bytes.
fn relabel_e5m2(file: &mut [u8]) -> bool {
    const SAVED: &[u8] = b"'descr': '<f1'";
    let header_end = file.len().min(MAX_HEADER_BYTES);
    let Some(at) = file[..header_end].windows(SAVED.len()).position(|text| text == SAVED) else {
        return false;
    };
    file[at..at + SAVED.len()].copy_from_slice(b"'descr': '|u1'");
    true
}

/// The strides, in elements, of an array without gaps.
pub fn strides(shape: &[u64], order: Order) -> Vec<u64> {
    let mut strides = Vec::new();
    for axis in 0..shape.len() {
        let faster_axes = match order {
            Order::Rows => &shape[axis + 1..],
            Order::Columns => &shape[..axis],
        };
        strides.push(faster_axes.iter().fold(1, |stride: u64, &size| stride.saturating_mul(size)));
    }
    strides
}

/// Moves the array's elements into this order.
pub fn rearrange(buffer: &mut Buffer, order: Order) {
    if Order::of(buffer) == order || buffer.bytes.is_empty() {
        return;
    }
    let count: u64 = buffer.shape.iter().product();
    let size = buffer.bytes.len() / count as usize;
    let old_strides = strides(&buffer.shape, Order::of(buffer));
    let new_strides = strides(&buffer.shape, order);
    let mut bytes = Vec::with_capacity(buffer.bytes.len());
    for new in 0..count {
        let mut old = 0;
        for (axis, length) in buffer.shape.iter().enumerate() {
            old += new / new_strides[axis] % length * old_strides[axis];
        }
        bytes.extend_from_slice(&buffer.bytes[old as usize * size..][..size]);
    }
    buffer.bytes = bytes.into();
    buffer.column_major = order == Order::Columns;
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
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &buffer.bytes[..]].concat()
}
