use crate::domain::primitives::Time;

/// The time that every replica agrees on: the database's.
pub trait Clock: Send + Sync {
    fn now(&self) -> Time;
}
