//! NumPy's element types, and which of the kernel's each can stand for.

use std::fmt;

use anyhow::{Result, ensure};

use crate::target::Scalar;

#[derive(Clone, Copy)]
pub struct Dtype {
    /// NumPy's letter: `f`, `i`, `u`, `b`, `c`, or `V` for what it has no type of its own for.
    pub kind: char,
    pub bytes: usize,
}

/// How a `.npy` header names an array of the kernel's type. A float that NumPy lacks is given as its bits.
pub fn numpy_type(scalar: Scalar) -> String {
    let kind = match scalar {
        Scalar::I1 => 'b',
        Scalar::F16 | Scalar::F32 | Scalar::F64 => 'f',
        _ if scalar.is_integer() => 'i',
        _ => 'u',
    };
    format!("{}{kind}{}", if scalar.bytes() == 1 { '|' } else { '<' }, scalar.bytes())
}

impl Dtype {
    /// Refuses an array whose bytes the kernel would read as other numbers than it holds.
    pub fn check_holds(self, element: Scalar, file: &str) -> Result<()> {
        ensure!(
            self.holds(element),
            "{file} holds {self}, but the kernel reads {element} there. Convert it with `.astype({})`, or save \
             `.view(np.uint{})` if its bits are meant as they are",
            python_name(element),
            8 * self.bytes.clamp(1, 8)
        );
        Ok(())
    }

    /// The kernel's type that such an array holds if nothing else is said. What NumPy lacks is taken as bits.
    pub fn scalar(self) -> Scalar {
        match (self.kind, self.bytes) {
            ('f', 1) => Scalar::F8E5M2,
            ('f', 2) => Scalar::F16,
            ('f', 4) | ('c', 8) => Scalar::F32,
            ('f', 8) | ('c', 16) => Scalar::F64,
            (_, 2) => Scalar::I16,
            (_, 4) => Scalar::I32,
            (_, 8) => Scalar::I64,
            _ => Scalar::I8,
        }
    }

    fn holds(self, element: Scalar) -> bool {
        use Scalar::*;
        let same_size = self.bytes == element.bytes();
        let numpy_lacks_it = element == Bf16 || element.is_fp8();
        match self.kind {
            // Raw bits, in units of any size.
            'u' => true,
            // PyTorch hands over what NumPy lacks as `view(torch.int16)`.
            'i' => same_size && (element.is_integer() || numpy_lacks_it),
            'b' => matches!(element, I1 | I8),
            // A scaled dot takes fp8 operands and their scales as bytes.
            'f' if self.bytes == 1 => matches!(element, F8E5M2 | I8),
            'f' => same_size && matches!(element, F16 | F32 | F64),
            'c' => self.bytes == 2 * element.bytes() && matches!(element, F32 | F64),
            // ml_dtypes saves all its types but float8_e5m2 so, which leaves only their size.
            'V' => same_size && (element.is_integer() || numpy_lacks_it),
            _ => false,
        }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bits = 8 * self.bytes;
        match (self.kind, bits) {
            ('f', 8) => f.write_str("float8_e5m2"),
            ('f', _) => write!(f, "float{bits}"),
            ('i', _) => write!(f, "int{bits}"),
            ('u', _) => write!(f, "uint{bits}"),
            ('c', _) => write!(f, "complex{bits}"),
            ('b', _) => f.write_str("bool"),
            ('V', 8) => f.write_str("an 8-bit type of ml_dtypes"),
            ('V', 16) => f.write_str("bfloat16"),
            _ => f.write_str("no numbers"),
        }
    }
}

fn python_name(element: Scalar) -> &'static str {
    match element {
        Scalar::I1 => "bool",
        Scalar::I8 => "np.int8",
        Scalar::I16 => "np.int16",
        Scalar::I32 => "np.int32",
        Scalar::I64 => "np.int64",
        Scalar::F8E4M3Fn => "ml_dtypes.float8_e4m3fn",
        Scalar::F8E5M2 => "ml_dtypes.float8_e5m2",
        Scalar::F8E4M3Fnuz => "ml_dtypes.float8_e4m3fnuz",
        Scalar::F8E5M2Fnuz => "ml_dtypes.float8_e5m2fnuz",
        Scalar::F16 => "np.float16",
        Scalar::Bf16 => "ml_dtypes.bfloat16",
        Scalar::F32 => "np.float32",
        Scalar::F64 => "np.float64",
    }
}
