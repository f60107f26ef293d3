//! Following a note through its moves.

use std::{ops::RangeInclusive, time::Duration};

use crate::domain::primitives::{NotePath, Time};

/// A move's own entry is written a little after the move, and names both paths.
const MARGIN: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct NoteMove {
    pub time: Time,
    pub from: NotePath,
    pub to: NotePath,
}

/// This path at any time, and each other that a note had before it came here or after it left, with
/// when it was there. `moves` are in order.
pub fn move_trail(path: &NotePath, moves: &[NoteMove]) -> Vec<(NotePath, RangeInclusive<Time>)> {
    let (key, ever) = (path.key(), Time::default()..=Time::latest());
    let mut trail = vec![(path.clone(), ever.clone())];

    // The paths whose notes lead here, by their place in the trail.
    let mut open: Vec<(String, usize)> = Vec::new();
    for NoteMove { time, from, to } in moves.iter().rev() {
        let ended = open.extract_if(.., |(key, _)| *key == to.key()).next();
        if let Some((_, times)) = ended.as_ref().and_then(|(_, at)| trail.get_mut(*at)) {
            *times = *time..=*times.end();
        }
        if (ended.is_some() || to.key() == key) && from.key() != key {
            open.push((from.key(), trail.len()));
            trail.push((from.clone(), *ever.start()..=time.plus(MARGIN)));
        }
    }
    open.clear();
    for NoteMove { time, from, to } in moves {
        let ended = open.extract_if(.., |(key, _)| *key == from.key()).next();
        if let Some((_, times)) = ended.as_ref().and_then(|(_, at)| trail.get_mut(*at)) {
            *times = *times.start()..=time.plus(MARGIN);
        }
        if (ended.is_some() || from.key() == key) && to.key() != key {
            open.push((to.key(), trail.len()));
            trail.push((to.clone(), *time..=*ever.end()));
        }
    }
    trail
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_followed_both_ways_and_not_into_what_took_its_place() {
        let at = |seconds: i64| Time::from_millis(seconds * 1000);
        let moves =
            [(10, "a", "b"), (20, "b", "c"), (30, "x", "b"), (40, "c", "d"), (50, "d", "e")].map(
                |(time, from, to)| {
                    let [from, to] = [from, to].map(|name| format!("{name}.md").parse().unwrap());
                    NoteMove { time: at(time), from, to }
                },
            );
        let trail = move_trail(&"C.md".parse().unwrap(), &moves);
        let there_at = |time| {
            let there = trail.iter().skip(1).filter(|(_, times)| times.contains(&at(time)));
            String::from_iter(there.map(|(path, _)| path.stem()))
        };
        assert_eq!([5, 15, 35, 45, 55].map(there_at), ["a", "b", "", "d", "e"]);
    }
}
