//! LDS layouts and accesses against worked examples and published measurements, and bad encodings.

use super::*;
use crate::target::{Direction, Family, Scalar};

fn swizzled(vec: usize, per_phase: usize, max_phase: usize, order: [usize; 2]) -> Swizzle {
    Swizzle { vec, per_phase, max_phase, order: order.into() }
}

fn rows(encoding: Encoding, sizes: [usize; 2]) -> Vec<Vec<usize>> {
    encoding.in_lds(&sizes).unwrap().elements.table().chunks(sizes[1]).map(Vec::from).collect()
}

#[test]
fn a_swizzle_xors_each_row_by_its_phase() {
    let expected = [
        [0, 1, 2, 3, 4, 5, 6, 7],
        [10, 11, 8, 9, 14, 15, 12, 13],
        [20, 21, 22, 23, 16, 17, 18, 19],
        [30, 31, 28, 29, 26, 27, 24, 25],
    ];
    assert_eq!(rows(Encoding::SwizzledShared(swizzled(2, 1, 4, [1, 0])), [4, 8]), expected);
}

#[test]
fn a_rotating_swizzle_shifts_the_phases_of_each_block() {
    let columns: Vec<_> =
        rows(Encoding::RotatingShared(swizzled(1, 1, 2, [1, 0])), [8, 4]).iter().map(|row| row[0] % 4).collect();
    assert_eq!(columns, [0, 1, 1, 0, 0, 1, 1, 0]);
}

#[test]
fn padding_follows_every_interval() {
    let padded =
        Encoding::PaddedShared(Padded { paddings: vec![(2, 1), (4, 2)], offset: vec![vec![1], vec![2], vec![4]] });
    let layout = padded.in_lds(&[8]).unwrap();
    let positions: Vec<_> = (0..13).map(|position| layout.unpadded(position)).collect();
    let [a, b, c, d, e, f, g, h] = std::array::from_fn(Some);
    assert_eq!(positions, [a, b, None, c, d, None, None, None, e, f, None, g, h]);
    assert_eq!(layout.span(), 13);
}

fn mfma(size: usize, warps: [usize; 2]) -> Encoding {
    Encoding::Mfma(Mfma {
        version: 3,
        warps: warps.into(),
        tiles_per_warp: vec![1, 1],
        m: size,
        n: size,
        k: None,
        transposed: true,
        element: Scalar::F32,
    })
}

fn plan(
    family: Family,
    direction: Direction,
    tensor: &RegisterLayout,
    buffer: &SharedLayout,
    bytes: usize,
) -> LdsAccess {
    LdsAccess::plan(family, direction, buffer.transfer(tensor).unwrap(), bytes)
}

#[test]
fn a_plan_brings_every_register_its_element() {
    let mut transposing = 0;
    for (size, index, k_width, bytes, order) in
        itertools::iproduct!([16, 32], 0..2, [4, 8, 16], [1, 2, 4], [[0, 1], [1, 0]])
    {
        let tensor = mfma(size, [2, 2]).dot_operand(index, k_width).in_registers(&[64, 64]).unwrap();
        let buffer = Encoding::SwizzledShared(swizzled(k_width, 2, 4, order)).in_lds(&[64, 64]).unwrap();
        let access = plan(Family::Cdna4, Direction::Read, &tensor, &buffer, bytes);
        let vector = access.vector;
        transposing += usize::from(access.transposing);
        assert_eq!(access.instructions() * vector, tensor.registers());
        for (instruction, lane, part) in itertools::iproduct!(0..access.instructions(), 0..64, 0..vector) {
            // Sixteen lanes give the addresses of a block of rows, and each receives a column of it.
            let (giver, step) = if access.transposing {
                (lane / 16 * 16 + (part * 16 + lane % 16) / vector, lane % vector)
            } else {
                (lane, part)
            };
            let received = buffer.elements.apply(access.offset(3, instruction, giver) + step);
            let register = access.registers.apply(instruction * vector + part);
            assert_eq!(received, tensor.element(Owner { warp: 3, lane, register }));
        }
    }
    assert_eq!(transposing, 20);
}

fn strided_read(family: Family, bytes: usize, start: usize, stride: usize) -> Service {
    Service::of(family.lane_groups(Direction::Read, bytes), bytes, |lane| Some(start + lane * stride))
}

#[test]
fn conflict_counts_are_those_measured_on_mi300x() {
    let measured: [(usize, &[usize]); 3] = [
        (4, &[0, 128, 384, 896, 1920, 3968, 3968]),
        (8, &[0, 256, 768, 1792, 3840, 3840]),
        (16, &[0, 512, 1536, 3584, 3584]),
    ];
    for (bytes, counts) in measured {
        let services = (0..counts.len()).map(|doublings| strided_read(Family::Cdna3, bytes, 0, bytes << doublings));
        let in_64_reads: Vec<_> = services.map(|service| 64 * (service.cycles - service.ideal_cycles)).collect();
        assert_eq!(in_64_reads, counts);
    }
}

#[test]
fn mean_cycles_of_a_gemms_accesses_are_those_measured_on_mi300x() {
    for (warps, per_phase, hundredths) in [([2, 2], 1, 800), ([2, 4], 1, 800), ([2, 2], 2, 1333), ([2, 4], 2, 1400)] {
        let (mut instructions, mut cycles) = (0, 0);
        for (index, sizes, order) in [(0, [256, 64], [1, 0]), (1, [64, 256], [0, 1])] {
            let buffer = Encoding::SwizzledShared(swizzled(8, per_phase, 8, order)).in_lds(&sizes).unwrap();
            let runs = if index == 0 { vec![1, 8] } else { vec![8, 1] };
            let loaded = Encoding::Blocked(Blocked::covering(&sizes, runs, order.into(), warps[0] * warps[1], 64));
            for (direction, encoding) in
                [(Direction::Write, loaded), (Direction::Read, mfma(16, warps).dot_operand(index, 8))]
            {
                let access = plan(Family::Cdna3, direction, &encoding.in_registers(&sizes).unwrap(), &buffer, 2);
                instructions += access.instructions();
                cycles += (0..access.instructions())
                    .map(|instruction| access.service(&buffer, 0, instruction).cycles)
                    .sum::<usize>();
            }
        }
        assert_eq!(100 * cycles / instructions, hundredths);
    }
}

#[test]
fn cycles_per_wide_read_are_those_measured_on_gfx950() {
    // A lone warp also waits for its port, which moves 128 bytes a cycle.
    let port = 64 * 16 / 128;
    let cycles = [(0, 16), (0, 32), (0, 64), (0, 128), (4, 16)]
        .map(|(start, stride)| strided_read(Family::Cdna4, 16, start, stride).cycles);
    assert_eq!(cycles.map(|cycles| 4 * cycles), [16, 32, 64, 128, 256]);
    assert_eq!(cycles.map(|cycles| cycles.max(port)), [8, 8, 16, 32, 64]);
}

#[test]
fn lanes_at_one_address_share_a_broadcast() {
    assert_eq!(strided_read(Family::Cdna3, 4, 64, 0), Service { cycles: 2, ideal_cycles: 2, degree: 1 });
}

#[test]
fn any_numbers_in_an_encoding_give_a_layout_or_an_error() {
    let mut random = fastrand::Rng::with_seed(3);
    let odd = [0, 1, 1, 2, 2, 3, 4, 16, 32, 64, 1 << 20, 1 << 40, 1 << 63, usize::MAX];
    let mut valid = 0;
    for _ in 0..20_000 {
        let rank = random.usize(0..4);
        let mut list = |length: usize| {
            (0..length).map(|_| odd[random.usize(..odd.len()).min(random.usize(..odd.len()))]).collect::<Vec<_>>()
        };
        let (sizes, numbers) = (list(rank), list(6));
        let order: Vec<_> = if numbers[5] == 3 { list(rank) } else { (0..rank).collect() };
        let swizzle = Swizzle { vec: numbers[0], per_phase: numbers[1], max_phase: numbers[2], order: order.clone() };
        let parents = [
            Encoding::Blocked(Blocked {
                size_per_thread: list(rank),
                threads_per_warp: list(rank),
                warps: list(rank),
                order,
            }),
            Encoding::Mfma(Mfma {
                version: 3,
                warps: list(rank),
                tiles_per_warp: list(rank),
                m: 16,
                n: numbers[0],
                k: None,
                transposed: true,
                element: Scalar::F32,
            }),
            Encoding::Wmma(Wmma { version: numbers[0], transposed: true, warps: list(rank) }),
            Encoding::NvidiaMma(NvidiaMma {
                version_major: numbers[0],
                version_minor: 0,
                warps: list(rank),
                instruction: list(3),
            }),
            Encoding::Linear { register: vec![list(rank)], lane: vec![list(rank), list(rank)], warp: vec![] },
            Encoding::RotatingShared(swizzle),
            Encoding::PaddedShared(Padded {
                paddings: vec![(numbers[0], numbers[1])],
                offset: vec![list(rank), list(rank)],
            }),
            Encoding::NvmmaShared(NvmmaShared {
                swizzle_bytes: numbers[0],
                transposed: true,
                element_bits: numbers[1],
            }),
        ];
        for encoding in parents
            .into_iter()
            .flat_map(|parent| [parent.slice(numbers[3]), parent.dot_operand(numbers[3], numbers[4]), parent])
        {
            if let Ok(layout) = encoding.in_registers(&sizes) {
                assert_eq!(layout.map().rank(), layout.shape.bits(), "{encoding:?} at {sizes:?}");
                valid += 1;
            }
            if let Ok(layout) = encoding.in_lds(&sizes) {
                assert!(layout.span() >= layout.shape.elements());
            }
        }
    }
    assert!(valid > 1000);
}
