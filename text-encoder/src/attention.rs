use anyhow::{Context, Result};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::Softmax;

use crate::layers::Linear;

pub const DISTANCE_BUCKETS: usize = 32;

pub struct SelfAttention {
    /// For queries, keys, values and the output.
    pub projections: [Linear; 4],
    pub heads: usize,
    pub width: usize,
}

impl SelfAttention {
    /// `biases` is empty, or has a number for each head in each bucket of distance, as MPNet does.
    pub fn apply(&self, states: &[f32], biases: &[f32]) -> Result<Vec<f32>> {
        let Self { projections: [query, key, value, output], heads, width } = self;
        let (tokens, size, gemm) =
            (states.len() / width, width / heads, GemmExecutor::<f32>::new());
        let (queries, keys, values) =
            (query.apply(states)?, key.apply(states)?, value.apply(states)?);
        let (mut scores, mut mixed) = (vec![0.0; tokens * tokens], vec![0.0; tokens * size]);
        let mut joined = vec![0.0; states.len()];
        for head in 0..*heads {
            let part = |all, shape, strides| -> Result<Matrix<f32>> {
                let own = <[f32]>::get(all, head * size..).context("the text has no tokens")?;
                Ok(Matrix::from_slice_with_strides(shape, own, strides)?)
            };
            let mut options =
                GemmOptions { alpha: (size as f32).sqrt().recip(), ..GemmOptions::default() };
            if !biases.is_empty() {
                fill_with_biases(&mut scores, tokens, |bucket| {
                    biases.get(bucket * heads + head).copied()
                });
                options.beta = 1.0;
            }
            let (queries, keys) = (
                part(&queries, [tokens, size], [*width, 1])?,
                part(&keys, [size, tokens], [1, *width])?,
            );
            gemm.gemm(
                &mut scores,
                GemmInputA::Unpacked(queries),
                GemmInputB::Unpacked(keys),
                options,
            )?;
            for row in scores.chunks_exact_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            let shares = Matrix::from_slice_with_strides([tokens, tokens], &scores, [tokens, 1])?;
            let values = part(&values, [tokens, size], [*width, 1])?;
            gemm.gemm(
                &mut mixed,
                GemmInputA::Unpacked(shares),
                GemmInputB::Unpacked(values),
                GemmOptions::default(),
            )?;
            let places = joined.chunks_exact_mut(size).skip(head).step_by(*heads);
            places
                .zip(mixed.chunks_exact(size))
                .for_each(|(place, row)| place.copy_from_slice(row));
        }
        output.apply(&joined)
    }
}

fn fill_with_biases(scores: &mut [f32], tokens: usize, bias: impl Fn(usize) -> Option<f32>) {
    let offsets = 1 - tokens.cast_signed()..tokens.cast_signed();
    let by_offset = Vec::from_iter(offsets.map(|offset| bias(bucket(offset)).unwrap_or_default()));
    for (row, biases) in scores.chunks_exact_mut(tokens).zip(by_offset.windows(tokens).rev()) {
        row.copy_from_slice(biases);
    }
}

/// Half of the buckets look back, and half ahead. From 8 tokens on, each doubling takes two.
fn bucket(offset: isize) -> usize {
    let distance = offset.unsigned_abs();
    let near = if distance < 8 { distance } else { (distance * distance).ilog2() as usize + 2 };
    near.min(DISTANCE_BUCKETS / 2 - 1) + if offset > 0 { DISTANCE_BUCKETS / 2 } else { 0 }
}
