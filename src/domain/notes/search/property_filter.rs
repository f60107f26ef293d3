//! The argument `where`: conditions on properties, all of which must hold.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::Value;

use super::property_value::PropertyValue;
use crate::domain::notes::parse::{ParsedNote, Properties};
use crate::domain::primitives::{Invalid, normalize};

const MAX_CONDITIONS: usize = 20;
const MAX_OPERANDS: usize = 100;

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Properties")]
pub struct PropertyFilter(Vec<(String, PropertyTest)>);

#[derive(Clone)]
enum PropertyTest {
    AnyOf(Vec<PropertyValue>),
    NoneOf(Vec<PropertyValue>),
    Exists(bool),
    Compares(PropertyValue, fn(Ordering) -> bool),
}

impl TryFrom<Properties> for PropertyFilter {
    type Error = Invalid;

    fn try_from(asked: Properties) -> Result<Self, Invalid> {
        let mut tests = Vec::new();
        for (key, condition) in &asked {
            let own: Result<Vec<_>, _> = match condition {
                Value::Object(operators) if !operators.is_empty() => {
                    operators.iter().map(|(name, it)| PropertyTest::new(name, it)).collect()
                }
                Value::Array(all) if !all.is_empty() => {
                    all.iter().map(PropertyTest::equal).collect()
                }
                one => PropertyTest::equal(one).map(|test| vec![test]),
            };
            tests.extend(own?.into_iter().map(|test| (normalize(key), test)));
        }
        match tests.len() {
            ..=MAX_CONDITIONS => Ok(Self(tests)),
            _ => Err(Invalid(format!("give at most {MAX_CONDITIONS} conditions"))),
        }
    }
}

impl PropertyFilter {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn admits(&self, note: &ParsedNote) -> bool {
        self.0.iter().all(|(key, test)| {
            test.holds(&PropertyValue::all_in(&note.raw_property_values(key).into()))
        })
    }

    /// `values` gives those of a folded key, or `None` if only the note can tell.
    pub fn may_admit<'a>(&self, values: impl Fn(&str) -> Option<&'a [PropertyValue]>) -> bool {
        self.0.iter().all(|(key, test)| values(key).is_none_or(|values| test.holds(values)))
    }
}

impl ParsedNote<'_> {
    /// `key` is folded. Tags may also be written as one text, with commas or spaces.
    pub(super) fn raw_property_values(&self, key: &str) -> Vec<Value> {
        match key {
            "tags" => self.listed_tags().into_iter().map(Value::from).collect(),
            _ => self.front_matter.values(key).cloned().collect(),
        }
    }
}

impl PropertyTest {
    fn equal(operand: &Value) -> Result<Self, Invalid> {
        let values = operands(operand)?;
        Ok(if values.is_empty() { Self::Exists(false) } else { Self::AnyOf(values) })
    }

    fn new(operator: &str, operand: &Value) -> Result<Self, Invalid> {
        let values = operands(operand)?;
        let compares = |holds| match values.as_slice() {
            [one] if !operand.is_array() => Ok(Self::Compares(one.clone(), holds)),
            _ => Err(Invalid(format!("`{operator}` takes one number, date or text"))),
        };
        match (operator, operand) {
            ("lt", _) => compares(Ordering::is_lt),
            ("lte", _) => compares(Ordering::is_le),
            ("gt", _) => compares(Ordering::is_gt),
            ("gte", _) => compares(Ordering::is_ge),
            ("in", _) => Ok(Self::AnyOf(values)),
            ("not", Value::Null) => Ok(Self::Exists(true)),
            ("not", _) => Ok(Self::NoneOf(values)),
            ("exists", Value::Bool(wanted)) => Ok(Self::Exists(*wanted)),
            ("exists", _) => Err(Invalid::new("`exists` takes true or false")),
            _ => Err(Invalid::new("the operators are lt, lte, gt, gte, in, not and exists")),
        }
    }

    fn holds(&self, values: &[PropertyValue]) -> bool {
        let has_any = |wanted: &[_]| values.iter().any(|own| wanted.iter().any(|it| own.is(it)));
        match self {
            Self::AnyOf(wanted) => has_any(wanted),
            Self::NoneOf(unwanted) => !has_any(unwanted),
            Self::Exists(wanted) => values.is_empty() != *wanted,
            Self::Compares(bound, holds) => {
                values.iter().any(|own| own.compare(bound).is_some_and(holds))
            }
        }
    }
}

fn operands(operand: &Value) -> Result<Vec<PropertyValue>, Invalid> {
    let items = operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice);
    if items.len() > MAX_OPERANDS || items.iter().any(|it| it.is_object() || it.is_array()) {
        return Err(Invalid(format!(
            "compare with a text, number, date or checkbox, or with a list of up to {MAX_OPERANDS}"
        )));
    }
    Ok(PropertyValue::all_in(operand))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn properties_compare_by_their_types() {
        let text = "---\nStatus: Open\nrank: 10\nquoted: '9'\nzip: '007'\ndue: 2027-01-05\n\
            at: 2027-01-05T09:30\ndone: false\nempty:\ntags: work, Home\n\
            with: ['[[People/Ada|her]]', Bo]\nday: '[[2027-01-05]]'\n---\n";
        let path = "a.md".parse().unwrap();
        let admits = |asked: &Value| {
            from_value::<PropertyFilter>(asked.clone())
                .unwrap()
                .admits(&ParsedNote::new(&path, text))
        };
        let holding = json!([
            {"status": "OPEN", "done": false}, {"rank": {"gt": 9, "lte": "10"}}, {"rank": 10.0},
            {"quoted": {"lt": "10"}}, {"due": {"lt": "2027-01-06", "gte": "2027-01-05T23:00"}},
            {"at": "2027-01-05"}, {"at": {"lt": "2027-01-05 10:00:00"}}, {"day": {"gt": "2026-12-31"}},
            {"tags": ["#home", "work"]}, {"with": "ada"}, {"with": "[[Ada]]"},
            {"status": {"in": ["a", "open"]}}, {"absent": {"not": "x"}, "empty": {"exists": false}},
            {"absent": null, "rank": {"exists": true}},
        ]);
        let failing = json!([
            {"status": "open", "rank": 9}, {"rank": {"lt": "9"}}, {"zip": "7"}, {"status": {"lt": 5}},
            {"status": {"gt": "2027-01-01"}}, {"due": {"lt": "2027-01-05"}}, {"absent": {"lt": 1}},
            {"with": {"not": "bo"}}, {"tags": ["work", "play"]}, {"status": {"in": []}}, {"done": true},
        ]);
        for (all, expected) in [(holding, true), (failing, false)] {
            all.as_array().unwrap().iter().for_each(|it| assert_eq!(admits(it), expected, "{it}"));
        }
    }

    #[test]
    fn a_condition_that_makes_no_sense_is_refused() {
        for asked in [
            json!({"before": 1}),
            json!({"lt": [1]}),
            json!({"exists": 1}),
            json!({}),
            json!({"not": {"in": []}}),
        ] {
            assert!(from_value::<PropertyFilter>(json!({"a": asked})).is_err(), "{asked}");
        }
    }
}
