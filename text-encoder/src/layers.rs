//! Each layer takes a text's states: one row of numbers for each token.

use anyhow::{Result, ensure};
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::weights::Weights;

pub struct Linear {
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

impl Linear {
    pub fn load(weights: &Weights, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let weight = weights.get(&format!("{name}.weight"), inputs)?;
        ensure!(weight.len() == inputs * outputs, "its `{name}` does not fit its config.json");
        let transposed = Matrix::from_slice_with_strides([inputs, outputs], &weight, [1, inputs])?;
        let weight = GemmExecutor::<f32>::new().prepack_b(transposed);
        Ok(Self { weight, bias: weights.get(&format!("{name}.bias"), outputs)?, inputs })
    }

    pub fn apply(&self, states: &[f32]) -> Result<Vec<f32>> {
        let rows = states.len() / self.inputs;
        let states =
            Matrix::from_slice_with_strides([rows, self.inputs], states, [self.inputs, 1])?;
        let mut output = vec![0.0; rows * self.bias.len()];
        let options =
            GemmOptions { bias: Some(BiasVector::Row(&self.bias)), ..GemmOptions::default() };
        GemmExecutor::<f32>::new().gemm(
            &mut output,
            GemmInputA::Unpacked(states),
            GemmInputB::Packed(&self.weight),
            options,
        )?;
        Ok(output)
    }
}

pub struct LayerNorm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    pub fn load(weights: &Weights, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        let get = |part| weights.get(&format!("{name}.LayerNorm.{part}"), width);
        Ok(Self { weight: get("weight")?, bias: get("bias")?, epsilon })
    }

    /// Adds `residual` to the states, and normalizes each row.
    pub fn apply(&self, states: &mut [f32], residual: &[f32]) {
        add(states, residual);
        for row in states.chunks_exact_mut(self.weight.len()) {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.weight),
                element_bias: Some(&self.bias),
                bias: 0.0,
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

pub fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
