use super::query::WordQuery;

const EXCERPT_BYTES: usize = 280;
/// The text is tried in steps of a quarter of an excerpt.
const STEPS_PER_EXCERPT: usize = 4;

/// The part of `passage` that holds the most of the query's terms, on one line.
pub fn excerpt(passage: &str, query: &WordQuery) -> String {
    let (steps, mut counter) = (steps(passage), query.counter());
    let mut found: Vec<u64> = Vec::new();
    let mut best = (0, 0);
    for step in &steps {
        found.push(counter.count(step).present());
        // One step of the excerpt is left for what follows the last match.
        let start = found.len().saturating_sub(STEPS_PER_EXCERPT - 1);
        let matched = found.iter().skip(start).fold(0, |all, bits| all | bits).count_ones();
        if matched > best.0 {
            best = (matched, start);
        }
        if matched as usize == query.terms.len() {
            break;
        }
    }
    let passage: String = steps.iter().skip(best.1).take(STEPS_PER_EXCERPT).copied().collect();
    let before = if best.1 > 0 { "…" } else { "" };
    let after = if best.1 + STEPS_PER_EXCERPT < steps.len() { "…" } else { "" };
    format!("{before}{}{after}", passage.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Cuts text into pieces of about equal length, at a space where there is one.
fn steps(mut text: &str) -> Vec<&str> {
    let mut steps = Vec::new();
    while !text.is_empty() {
        let (window, rest) =
            text.split_at(text.ceil_char_boundary(EXCERPT_BYTES / STEPS_PER_EXCERPT));
        let at_space = window.rfind([' ', '\n']).filter(|_| !rest.is_empty()).map(|at| at + 1);
        let (step, rest) = text.split_at(at_space.unwrap_or(window.len()));
        steps.push(step);
        text = rest;
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_excerpt_shows_where_the_terms_meet() {
        let filler = "lorem ipsum dolor ".repeat(60);
        let body = format!("tape {filler} the Backups\ngo to tape {filler}");
        let shown = excerpt(&body, &WordQuery::new("backup tape", &[]));
        assert!(shown.contains("the Backups go to tape") && shown.len() < 300, "{shown}");
    }
}
