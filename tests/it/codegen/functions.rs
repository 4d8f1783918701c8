//! Elementary functions over the whole range of an f32, against Rust's in f64.

use std::f64::consts::FRAC_PI_2;
use std::fs;

use fastrand::Rng;

use super::differential::ttir::Ttir;
use super::launch::{Launch, Number};

const COUNT: usize = 1024;

/// Numbers of every size, the floats next to zeros of the sine and cosine, and those where `exp` leaves the range.
fn arguments() -> Vec<f32> {
    let mut random = Rng::with_seed(1);
    let mut numbers = vec![0.0, -0.0, f32::MAX, f32::MIN_POSITIVE, 1e-42, f32::INFINITY, f32::NAN, 89.2, -89.2, -100.0];
    numbers.extend((0..100).map(|_| (f64::from(random.i32(1..1 << 20)) * FRAC_PI_2) as f32));
    numbers.extend((0..300).map(|_| (random.f32() - 0.5) * 2f32.powi(random.i32(-3..9))));
    numbers.resize_with(COUNT, || f32::from_bits(random.u32(..)));
    numbers
}

#[test]
fn each_function_is_within_a_few_last_places_for_arguments_of_any_size() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, Function); 13] = [
        ("math.sin", f64::sin),
        ("math.cos", f64::cos),
        ("math.log", f64::ln),
        ("math.log2", f64::log2),
        ("math.rsqrt", |x| x.sqrt().recip()),
        ("__ocml_tan_f32", f64::tan),
        ("__ocml_exp_f32", f64::exp),
        ("__ocml_exp2_f32", f64::exp2),
        ("__ocml_expm1_f32", f64::exp_m1),
        ("__ocml_log1p_f32", f64::ln_1p),
        ("__ocml_sinh_f32", f64::sinh),
        ("__ocml_cosh_f32", f64::cosh),
        ("__ocml_tanh_f32", f64::tanh),
    ];
    let mut ttir = Ttir::default();
    let [input, output] = ["f32"; 2].map(|element| ttir.buffer(element, true));
    let (index, step) = (ttir.range(COUNT), ttir.int(COUNT as i64));
    let (input, mut output) = (ttir.add_pointer(&input, &index), ttir.add_pointer(&output, &index));
    let x = ttir.load(&input, None, None);
    for (name, _) in functions {
        let y = ttir.function(name, &x);
        ttir.store(&output, &y);
        output = ttir.add_pointer(&output, &step);
    }

    let arguments = arguments();
    let buffers = [Number::F32.buffer(arguments.iter().map(|&x| x.into())), vec![0; 4 * COUNT * functions.len()]];
    let launch = Launch::new([1; 3], &buffers, &[]);
    let source = launch.path("kernel.ttir");
    fs::write(&source, ttir.finish()).unwrap();
    let results = launch.run(&launch.compile(&[source.to_str().unwrap(), "--num-warps", "16"]));
    let mut results = results[1].chunks(4).map(|bytes| f32::from_le_bytes(bytes.try_into().unwrap()));
    for (name, function) in functions {
        for &x in &arguments {
            let (got, wanted) = (results.next().unwrap(), function(x.into()) as f32);
            let last_place = (wanted.abs() * f32::EPSILON).max(f32::from_bits(1));
            let is_close = wanted.is_finite() && (got - wanted).abs() <= 8.0 * last_place;
            assert!(
                got == wanted || is_close || got.is_nan() && wanted.is_nan(),
                "{name}({x:e}) is {wanted:e}, not {got:e}"
            );
        }
    }
}
