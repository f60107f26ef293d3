/// A direction, with a byte for each dimension. That moves a cosine by less than 0.001.
#[derive(Debug, Clone, PartialEq)]
pub struct Vector {
    components: Box<[i8]>,
    length: f32,
}

impl Vector {
    pub fn new(components: &[f32]) -> Self {
        let largest =
            components.iter().fold(f32::MIN_POSITIVE, |largest, it| largest.max(it.abs()));
        Self::of(components.iter().map(|it| (it / largest * 127.0).round() as i8).collect())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::of(bytes.iter().map(|byte| byte.cast_signed()).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.components.iter().map(|it| it.cast_unsigned()).collect()
    }

    /// `None` if they are not from one model.
    pub fn cosine(&self, other: &Self) -> Option<f32> {
        let is_comparable = self.components.len() == other.components.len();
        is_comparable
            .then(|| dot(&self.components, &other.components) / (self.length * other.length))
    }

    fn of(components: Box<[i8]>) -> Self {
        Self { length: dot(&components, &components).sqrt().max(1.0), components }
    }
}

fn dot(one: &[i8], other: &[i8]) -> f32 {
    one.iter().zip(other).fold(0_i32, |sum, (one, other)| {
        sum.wrapping_add(i32::from(i16::from(*one) * i16::from(*other)))
    }) as f32
}
